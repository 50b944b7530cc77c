"""Check that arbiters over traces learn only from the training labels."""

import numpy as np
import pytest
from studies import make_labelled_texts, train_methods, write_dataset

from deadpan.arbiters.world_model import compute_prediction_error
from deadpan.data.records import write_records
from deadpan.data.trace import Trace
from deadpan.evaluation.results import DatasetResults
from deadpan.pipeline.paths import get_rows_path
from deadpan.settings import Settings

ROW_COUNT = 240


def make_trace(index, method, repeat):
    """Return a trace whose intention and chain reveal the label, among noise."""
    is_sarcastic = index % 2 == 0
    generator = np.random.default_rng(index)
    literal, norm, noise = generator.uniform(-1, 1, 3).tolist()
    signals = {"literal": literal, "norm": norm, "intention": (0.75 if is_sarcastic else 0.25) + noise / 5}
    filler_words = generator.choice(["the", "analysts", "found"], 5)
    chain = " ".join([*filler_words, "mockery" if is_sarcastic else "sincerity"])
    rationales = {"intention": ".", "chain": chain, "conclusion": "."}
    return Trace(signals=signals | compute_prediction_error(literal, norm), rationales=rationales)


@pytest.mark.parametrize("method", ["wmsar", "sevade", "fusion"])
def test_shuffled_training_labels_give_chance_accuracy(method, tiny_bert):
    fast_options = {"arbiter": {"c": [1], "folds": 2}}
    by_method = {
        "wmsar": fast_options,
        "fusion": fast_options | {"members": ["tfidf", "wmsar"]},
        "sevade": {"arbiter": {"encoder": tiny_bert, "epochs": 10, "learning_rate": 5e-3}},
    }
    settings = Settings(datasets=["d"], methods=[method], by_method=by_method)
    rows = write_dataset("d", make_labelled_texts(ROW_COUNT))

    def measure_accuracy(label_indices):
        relabelled_rows = [
            row.model_copy(update={"label": rows[index].label}) for row, index in zip(rows, label_indices, strict=True)
        ]
        write_records(get_rows_path("d"), relabelled_rows)
        train_methods(settings, {"d": relabelled_rows}, make_trace)
        return DatasetResults.load("d", settings).results[0].metrics["accuracy"]

    assert measure_accuracy(range(ROW_COUNT)) > 0.95
    # A single shuffle can correlate with the informative signal, so it is averaged with its complement.
    permutation = np.random.default_rng(0).permutation(ROW_COUNT // 2)
    test_indices = range(ROW_COUNT // 2, ROW_COUNT)
    accuracies = [measure_accuracy([*indices, *test_indices]) for indices in (permutation, permutation ^ 1)]
    assert np.mean(accuracies) == pytest.approx(0.5, abs=0.1)
