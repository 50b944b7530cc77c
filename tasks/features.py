from deadpan.stages.features import compute_features
from tasks import declare_task


@declare_task("features")
def features(dataset: str, method: str) -> None:
    """Convert traces to numeric features."""
    compute_features(dataset, method)
