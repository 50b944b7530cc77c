"""The `features` stage."""

from deadpan.data.records import write_records
from deadpan.pipeline.outputs import FeatureRecord
from deadpan.pipeline.paths import Experiment
from deadpan.pipeline.traces import read_traces
from deadpan.settings import load_settings


def compute_features(dataset: str, method: str) -> None:
    """Convert the traces of `method` on `dataset` to numeric features, and write them to data/features."""
    experiment = Experiment.from_settings(load_settings(), dataset, method)
    for name, part in experiment.parts.items():
        for repeat in experiment.repeats:
            traces = read_traces(experiment.get_output_directory("traces", name, repeat))
            records = (
                FeatureRecord(id=trace.id, features={} if trace.error else part.features(trace)) for trace in traces
            )
            write_records(experiment.get_output_directory("features", name, repeat) / "features.jsonl", records)
