"""Run the stages from ingest to evaluate in this process, on synthetic rows and traces."""

import csv
import json
from pathlib import Path

from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Example, Row
from deadpan.data.records import write_records
from deadpan.data.trace import Trace
from deadpan.evaluation.report import write_report
from deadpan.evaluation.results import DatasetResults
from deadpan.models.persistence import save_model
from deadpan.pipeline.outputs import FeatureRecord, PredictionRecord, load_scored_rows
from deadpan.pipeline.paths import Experiment, get_rows_path
from deadpan.pipeline.traces import open_trace_writer
from deadpan.pipeline.training import cross_validate
from deadpan.workspace import resolve_resource_path


def make_labelled_texts(count):
    """Return texts whose wording reveals the label that `write_dataset` gives them."""
    return [f"{'yeah right' if index % 2 == 0 else 'thank you'} number {index}" for index in range(count)]


def write_dataset(dataset, texts, test_share=0.5, language="en", **info):
    """Write and return the rows of a dataset. Even rows are sarcastic, and the last rows are the test split."""
    rows = []
    for index, text in enumerate(texts):
        is_test = index >= len(texts) * (1 - test_share)
        example = Example(id=str(index), text=text, language=language)
        split, fold = ("test", 0) if is_test else ("train", None)
        rows.append(Row(example=example, label=index % 2 == 0, split=split, fold=fold, group=str(index)))
    write_records(get_rows_path(dataset), rows)
    write_records(get_rows_path(dataset).with_name("about.json"), [DatasetInfo(**{"title": dataset} | info)])
    return rows


def make_empty_trace(index, method, repeat):
    return Trace()


def write_traces(experiment, repeat, row_ids, make_trace):
    """Write the outputs of the score and features stages."""
    for part, method in experiment.parts.items():
        traces = [make_trace(int(row_id), part, repeat).model_copy(update={"id": row_id}) for row_id in row_ids]
        with open_trace_writer(experiment.get_output_directory("traces", part, repeat)) as write_trace:
            for trace in traces:
                write_trace(trace)
        records = [
            FeatureRecord(id=trace.id, features={} if trace.error else method.features(trace)) for trace in traces
        ]
        write_records(experiment.get_output_directory("features", part, repeat) / "features.jsonl", records)


def write_predictions(experiment, verdicts, repeat=0):
    """Store `verdicts`, a dictionary by row id, as the train stage does."""
    records = [PredictionRecord(id=row_id, verdict=verdict) for row_id, verdict in verdicts.items()]
    write_records(experiment.get_output_directory("predictions", repeat=repeat) / "predictions.jsonl", records)


def train_methods(settings, rows_by_dataset, make_trace=make_empty_trace):
    """Run the stages from score to train, with `make_trace(index, method, repeat)` in place of each analysis."""
    for dataset, rows in rows_by_dataset.items():
        for name in settings.methods:
            experiment = Experiment(dataset, name, settings.build_method(name))
            row_ids = [row.example.id for row in rows if experiment.method.needs_training or row.fold is not None]
            for repeat in experiment.repeats:
                write_traces(experiment, repeat, row_ids, make_trace)
                verdicts, arbiters = cross_validate(experiment.method, load_scored_rows(experiment, repeat))
                write_predictions(experiment, verdicts, repeat)
            prompt_directory = resolve_resource_path("prompts")
            save_model(experiment.model_directory, name, experiment.method, arbiters[0], prompt_directory)


def run_evaluation(settings):
    """Run the evaluate stage, and return the content of metrics.json."""
    write_report([DatasetResults.load(dataset, settings) for dataset in settings.datasets], Path("reports"))
    return json.loads(Path("reports/metrics.json").read_text())


def run_stages(settings, rows_by_dataset, make_trace=make_empty_trace):
    """Run the stages from score to evaluate, and return the content of metrics.json."""
    train_methods(settings, rows_by_dataset, make_trace)
    return run_evaluation(settings)


def read_report_table(name, directory="tables"):
    """Return the rows of an exported table, by the value of their first column."""
    with Path("reports", directory, f"{name}.csv").open(encoding="utf-8-sig", newline="") as file:
        return {next(iter(row.values())): row for row in csv.DictReader(file)}
