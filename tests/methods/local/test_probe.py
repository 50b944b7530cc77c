from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score
from tiny_encoders import save_tiny_encoder

from deadpan.arbiters.base import TrainingSet
from deadpan.data.example import Example
from deadpan.data.trace import Case
from deadpan.encoders.backbone import Backbone
from deadpan.encoders.passages import build_passages
from deadpan.encoders.weights import EncoderWeights
from deadpan.methods.local.probe import WINDOW_CHUNK_SIZE, Probe, compute_training_states, fit_probe

ROW_COUNT = WINDOW_CHUNK_SIZE + 44


@pytest.fixture(scope="module")
def probe(tmp_path_factory):
    backbone = Backbone.resolve(save_tiny_encoder(tmp_path_factory.mktemp("encoder")))
    return Probe.from_weights(EncoderWeights.initialize(backbone)).rescale(0)


@pytest.fixture(scope="module")
def rows():
    """A sentence and a context for each row."""
    generator = np.random.default_rng(0)
    sentences = [
        " ".join(generator.choice(["love", "the", "again"], generator.integers(1, 6))) for _ in range(ROW_COUNT)
    ]
    return list(zip(sentences, generator.choice(["rain", "sun"], ROW_COUNT).tolist(), strict=True))


def build_texts(rows):
    return [build_passages([sentence], context) for sentence, context in rows]


def fit_rows(probe, rows, labels):
    cases = [Case(Example(id="", text=sentence)) for sentence, _ in rows]
    return fit_probe(probe, build_texts(rows), TrainingSet(cases, labels, np.arange(len(rows))))


def test_probe_learns_from_the_context_and_is_saved_whole(probe, rows, tmp_path):
    labels = np.array([context == "rain" for _, context in rows])
    fitted, held_out_logits = fit_rows(probe, rows, labels)
    logits = fitted.compute_logits(build_texts(rows))
    assert roc_auc_score(labels, held_out_logits) > 0.95
    assert logits == pytest.approx(held_out_logits, abs=0.25 * logits.std() + 0.5)

    fitted.rescale(2).save(tmp_path)
    assert Probe.load(tmp_path).compute_logits(build_texts(rows)) == pytest.approx(2 * logits)


def test_state_averages_the_tokens_of_the_text_and_not_of_its_context(probe):
    passages = build_passages(["love the rain"], "sun sun sun sun sun")
    [tokens] = probe.encoder.tokenizer.tokenize_passages(passages)
    [states] = probe.encoder.score_windows(tokens.windows)
    assert probe.compute_states([passages])[0] == pytest.approx(states[-4:-1].mean(axis=0), abs=1e-6)


def test_folds_share_the_states_of_their_common_texts(probe, monkeypatch):
    texts = [build_passages([text], context) for text in ("rain rain", "sun love") for context in ("the", "again")]
    expected = probe.compute_states(texts)
    compute_training_states(probe, texts[:3])
    score_windows = Mock(wraps=probe.encoder.score_windows)
    monkeypatch.setattr(probe.encoder, "score_windows", score_windows)
    assert compute_training_states(probe, texts[1:]) == pytest.approx(expected[1:], abs=1e-6)
    assert compute_training_states(probe, texts) == pytest.approx(expected, abs=1e-6)
    assert [len(call.args[0]) for call in score_windows.call_args_list] == [1]


def test_probe_keeps_a_starting_logit_that_predicts_the_labels(probe, rows):
    texts = build_texts(rows)
    start = replace(probe, weights=np.random.default_rng(0).normal(size=len(probe.weights)))
    start_logits = start.compute_logits(texts)
    labels = start_logits > np.median(start_logits)
    kept, relearned = (fit_rows(initial, rows[:40], labels[:40])[0] for initial in (start, start.rescale(0)))
    assert roc_auc_score(labels, kept.compute_logits(texts)) > 0.99
    assert roc_auc_score(labels, relearned.compute_logits(texts)) < 0.99


def test_held_out_logits_of_random_labels_give_chance(probe, rows):
    labels = np.random.default_rng(1).random(ROW_COUNT) < 0.5
    assert roc_auc_score(labels, fit_rows(probe, rows, labels)[1]) == pytest.approx(0.5, abs=0.1)


def test_logit_does_not_depend_on_the_other_texts(probe, rows):
    probe = replace(probe, weights=np.random.default_rng(0).normal(size=len(probe.weights)))
    texts = [build_passages(["love the rain again ."] * 100), build_passages([""]), *build_texts(rows)]
    alone = [probe.compute_logits([passages])[0] for passages in texts[:10]]
    assert probe.compute_logits(texts)[:10] == pytest.approx(alone, abs=1e-5)
