"""Measures `distill` with the recorded scores of SARC as its teacher: python -m benchmarks.distill_replay

The shipped models were trained on SARC, so the starting model is a small encoder trained here without any Reddit text.
The test rows are SARC comments that have no recorded score, with their authors' labels.
"""

import time
from unittest.mock import patch

import pandas as pd

from deadpan.data.example import Example, SourceRow
from deadpan.data.trace import Case, Verdict
from deadpan.encoders.encoder import Encoder
from deadpan.encoders.training import Schedule, train_encoder
from deadpan.encoders.weights import EncoderWeights
from deadpan.evaluation.metrics import Predictions
from deadpan.evaluation.statistics import compute_paired_intervals
from deadpan.methods import build_method
from deadpan.methods.local.arbiter import LocalArbiter
from deadpan.methods.local.method import load_general_model
from deadpan.methods.local.roles import Roles
from deadpan.pipeline.distillation import TeacherVerdict, add_teacher_labels
from deadpan.pipeline.outputs import ScoredRows
from deadpan.pipeline.training import build_training_set
from recipes.general.encoders import BACKBONES
from recipes.general.mixtures import Draw, draw_rows, select_training_rows, to_training_texts
from recipes.general.pool import build_pool

SCORE_COUNTS = (250, 1000, 4000)
STARTING_DRAWS = [
    Draw("source in ('ghosh', 'cliche', 'isarcasmeval') and score >= 0", 6_000),
    Draw("source == 'support'"),
]
STARTING_SCHEDULE = Schedule(epoch_count=1, batch_size=32, learning_rate=8e-4)
TEST_ROW_COUNT = 3000
TEACHER = {"teacher_name": "replay", "teacher": {"method": "interpret"}}  # It is never called.


def train_starting_model(pool):
    texts = to_training_texts(draw_rows(select_training_rows(pool), STARTING_DRAWS))
    encoder = Encoder(train_encoder(EncoderWeights.initialize(BACKBONES["small"]), texts, STARTING_SCHEDULE))
    return LocalArbiter(Roles(("en",), (encoder,)), load_general_model({"en"}).calibration)


def build_example(row):
    return Example(id=str(row.Index), text=" ".join(row.sentences))


def replay_verdict(row):
    source_row = SourceRow(example=build_example(row), label=None, split="train", group=str(row.Index))
    return TeacherVerdict(source_row, Verdict(probability=row.score, sarcastic=row.score >= 0.5))


def predict_rows(arbiter, rows):
    verdicts = arbiter.predict_verdicts([Case(build_example(row)) for row in rows.itertuples()])
    return Predictions.from_verdicts(rows["label"] == 1, verdicts)


def measure_distillation(starting_model, rows):
    """Yield the test metrics of the starting model, and of a distilled model for each of `SCORE_COUNTS`."""
    test_rows = rows[rows["score"].isna()].sample(TEST_ROW_COUNT, random_state=0)
    verdicts = {str(row.Index): replay_verdict(row) for row in rows.dropna(subset="score").itertuples()}
    baseline = predict_rows(starting_model, test_rows)
    yield {"scores": 0} | baseline.compute_metrics()
    for score_count in SCORE_COUNTS:
        method = build_method({"method": "distill", "rows": score_count, **TEACHER})
        selected_rows = method.select_rows((verdict.row for verdict in verdicts.values()), [])
        selected_verdicts = [verdicts[row.example.id]._replace(row=row) for row in selected_rows]
        start_time = time.process_time()
        arbiter = method.fit(build_training_set(add_teacher_labels(ScoredRows([], []), selected_verdicts)))
        result = {"scores": score_count, "cpu_seconds": time.process_time() - start_time}
        predictions = predict_rows(arbiter, test_rows)
        intervals = compute_paired_intervals(predictions, baseline, list(map(str, test_rows.index)))
        yield result | predictions.compute_metrics() | dict(zip(("low", "high"), intervals["macro_f1"], strict=True))


def main():
    pool = build_pool()
    starting_model = train_starting_model(pool)
    with patch("deadpan.methods.local.method.load_cached_model", return_value=starting_model):
        results = pd.DataFrame(measure_distillation(starting_model, pool[pool["source"] == "sarc"]))
    columns = ["scores", "roc_auc", "macro_f1", "low", "high", "cpu_seconds"]
    print(results[columns].round(3).to_string(index=False))
    print("low and high bound the gain in macro-F1 (95%, paired).")


if __name__ == "__main__":
    main()
