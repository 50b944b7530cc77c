from deadpan.stages.train import train_model
from tasks import declare_task


@declare_task("train")
def train(dataset: str, method: str) -> None:
    """Fit the arbiter, predict the test rows, and save the model."""
    train_model(dataset, method)
