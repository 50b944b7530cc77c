from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.metrics import roc_auc_score
from tiny_encoders import save_tiny_encoder
from workspaces import read_sample_rows

from deadpan.arbiters.base import TrainingSet
from deadpan.data.example import Example
from deadpan.data.trace import Case
from deadpan.encoders.words import split_words
from deadpan.errors import DeadpanError
from deadpan.methods import build_method
from deadpan.methods.local.method import load_general_model
from deadpan.methods.local.phrases import fit_phrases, hash_phrases
from deadpan.methods.local.scoring import score_examples
from deadpan.methods.local.training import ranks_worse
from deadpan.models.persistence import load_model, save_model

FAST = {"method": "local", "preset": "fast"}


@pytest.fixture(scope="module")
def sample():
    """The shorter rows of the bundled sample."""
    rows = [row for row in read_sample_rows(600) if len(row["text"]) < 90]
    cases = [Case(Example(id=row["id"], text=row["text"])) for row in rows]
    return TrainingSet(cases, np.array([row["label"] == "1" for row in rows]), np.arange(len(rows)))


def split_rows(rows):
    """Return two thirds for training and one third for testing."""
    is_test = np.arange(len(rows.labels)) % 3 == 0
    return rows.select_rows(np.flatnonzero(~is_test)), rows.select_rows(np.flatnonzero(is_test))


def compute_auc(arbiter, rows):
    return roc_auc_score(rows.labels, arbiter.predict_probabilities(rows.cases))


def test_training_learns_a_label_that_the_general_model_cannot_know(sample, tmp_path):
    labels = np.array(["you" in case.example.text.lower() for case in sample.cases])
    training, test = split_rows(replace(sample, labels=labels))
    method = build_method(FAST | {"arbiter": {"epochs": 4, "learning_rate": 2e-3}})
    arbiter = method.fit(training)
    assert compute_auc(arbiter, test) > 0.85

    save_model(tmp_path / "model", "local", method, arbiter, tmp_path)
    assert len({path.stat().st_mode for path in (tmp_path / "model").iterdir()}) == 1
    assert load_model(tmp_path / "model").arbiter.predict_verdicts(test.cases) == arbiter.predict_verdicts(test.cases)


def test_shuffled_labels_give_chance(sample):
    training, test = split_rows(replace(sample, labels=np.random.default_rng(0).permutation(sample.labels)))
    assert 0.35 < compute_auc(build_method(FAST).fit(training), test) < 0.65


def test_few_labels_keep_the_general_encoder_and_are_reported(sample):
    arbiter = build_method(FAST).fit(sample.select_rows(np.arange(30)))
    assert arbiter.roles.encoders == load_general_model({"en"}, prefer_small=True).roles.encoders
    assert "too few" in arbiter.predict_verdicts(sample.cases[:1])[0].warning


def test_fine_tuning_that_harms_held_out_rows_is_discarded(sample):
    method = build_method(FAST | {"arbiter": {"epochs": 1, "learning_rate": 0.1}})
    assert method.fit(sample).roles.encoders == load_general_model({"en"}, prefer_small=True).roles.encoders


def test_phrases_learn_a_word_and_keep_the_explanation_exact(sample, tmp_path):
    labels = np.array(["the" in case.example.text.lower().split() for case in sample.cases])
    training, test = split_rows(replace(sample, labels=labels))
    method = build_method(FAST | {"arbiter": {"epochs": 0}})
    arbiter = method.fit(training)
    assert compute_auc(arbiter, test) > 0.9

    save_model(tmp_path / "model", "local", method, arbiter, tmp_path)
    assert load_model(tmp_path / "model").arbiter.predict_verdicts(test.cases) == arbiter.predict_verdicts(test.cases)
    long_example = Example(id="", text=" ".join(case.example.text for case in test.cases[:30]))
    for scores in score_examples(arbiter.roles, [long_example, *(case.example for case in test.cases)]):
        assert scores.word_contributions.sum() == pytest.approx(scores.logit)


def test_phrases_of_few_groups_are_not_stored(sample):
    private_cases = [Case(Example(id="", text=f"passcode 4821 {case.example.text}")) for case in sample.cases[:8]]
    groups = np.append(sample.groups, np.repeat([-1, -2, -3, -4], 2))
    training = TrainingSet([*sample.cases, *private_cases], np.append(sample.labels, [True] * 8), groups)
    phrases, _ = fit_phrases(training)
    assert not np.isin(hash_phrases(split_words("passcode 4821")), phrases.hashes).any()
    assert np.isin(hash_phrases(split_words("the")), phrases.hashes).all()


def test_repeated_phrase_counts_once(sample):
    phrases, _ = fit_phrases(sample)
    logits = [phrases.compute_contributions(split_words("the " * count)).sum() for count in (2, 3, 50)]
    assert logits[0] != 0
    assert logits == pytest.approx([logits[0]] * 3)


def test_only_a_gap_beyond_the_tolerance_ranks_worse():
    labels = np.arange(200) >= 100
    best = np.arange(200.0)
    nearly_best = np.where(best == 99, 102, best)
    assert [ranks_worse(scores, best, labels) for scores in (best % 150, nearly_best, best)] == [True, False, False]


def test_accurate_preset_adds_the_shipped_probe_and_keeps_the_explanation_exact(sample, tmp_path):
    training, test = sample.select_rows(np.arange(80)), sample.select_rows(np.arange(80, 110))
    method = build_method({"method": "local", "arbiter": {"epochs": 0}})
    arbiter = method.fit(training)
    examples = [case.example for case in test.cases]
    scores = score_examples(arbiter.roles, examples)
    logits = np.array([score.logit for score in scores])
    probe_logits = logits - [score.logit for score in score_examples(replace(arbiter.roles, probe=None), examples)]
    assert roc_auc_score(test.labels, probe_logits) > 0.8
    assert [score.word_contributions.sum() for score in scores] == pytest.approx(logits)

    save_model(tmp_path / "model", "local", method, arbiter, tmp_path)
    assert load_model(tmp_path / "model").arbiter.predict_verdicts(test.cases) == arbiter.predict_verdicts(test.cases)
    assert (
        build_method({"method": "local", "preset": "balanced", "arbiter": {"epochs": 0}}).fit(training).roles.probe
        is None
    )


def test_another_encoder_is_trained_and_tracked(sample, tmp_path):
    method = build_method({"method": "local", "encoder": save_tiny_encoder(tmp_path), "layers": [1, 2]})
    arbiter = method.fit(sample.select_rows(np.arange(20)))
    [encoder] = arbiter.roles.encoders
    assert (encoder.weights.backbone.name, encoder.weights.backbone.layers) == (str(tmp_path), (1, 2))
    assert method.model_names == (str(tmp_path),)
    assert 0 < arbiter.predict_verdicts(sample.cases[:1])[0].probability < 1


def test_model_of_another_language_serves_it_and_claims_no_valences(sample):
    cases = [Case(case.example.model_copy(update={"language": "sv"})) for case in sample.cases[:20]]
    arbiter = build_method(FAST).fit(replace(sample.select_rows(np.arange(20)), cases=cases))
    [verdict] = arbiter.predict_verdicts(cases[:1])
    assert {"sv", "es"} <= set(arbiter.languages)
    assert (verdict.signals["literal"], verdict.signals["norm"], list(verdict.rationales)) == (0, 0, ["intention"])


def test_single_label_and_ineffective_settings_are_refused(sample):
    with pytest.raises(DeadpanError, match="each label"):
        build_method(FAST).fit(sample.select_rows(np.flatnonzero(sample.labels)))
    with pytest.raises(ValidationError, match="preset accurate"):
        build_method(FAST | {"layers": [2]})
