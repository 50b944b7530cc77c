import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import cross_val_score
from workspaces import read_sample_rows

from deadpan import Detector, SarcasmClassifier

ITEMS = ["parcel", "invoice", "train", "refund", "router", "ticket", "order", "update", "payment", "booking"]
TEXTS = [f"Oh great, the {item} is late again." for item in ITEMS] + [f"Please check my {item}." for item in ITEMS]
LABELS = np.repeat([1, 0], len(ITEMS))
NEW_TEXTS = ["<p>Oh great, the bus is late again.</p>", "Please check my account."]


@pytest.mark.parametrize("inputs", [TEXTS, pd.Series(TEXTS), pd.DataFrame({"id": range(20), "text": TEXTS})])
def test_cross_validation_scores_a_separable_dataset(inputs):
    scores = cross_val_score(SarcasmClassifier("tfidf"), inputs, LABELS, cv=2, scoring="roc_auc", error_score="raise")
    assert scores.tolist() == [1.0, 1.0]


@pytest.mark.parametrize(("sarcastic", "sincere"), [(True, False), (1, -1), ("sarcastic", "sincere")])
def test_labels_and_probability_columns_follow_classes(sarcastic, sincere):
    classifier = SarcasmClassifier("tfidf").fit(TEXTS, np.where(LABELS, sarcastic, sincere))
    assert classifier.predict(NEW_TEXTS).tolist() == [sarcastic, sincere]
    assert classifier.classes_[classifier.predict_proba(NEW_TEXTS).argmax(axis=1)].tolist() == [sarcastic, sincere]
    assert Detector(classifier.model_).detect(NEW_TEXTS)[0].sarcastic


def test_the_default_method_trains_and_survives_saving_and_pickling():
    rows = read_sample_rows(40)
    classifier = SarcasmClassifier().fit([row["text"] for row in rows], [row["label"] for row in rows])
    expected = classifier.predict_proba(NEW_TEXTS)[:, classifier.sarcastic_index_]
    assert expected[0] > expected[1]

    classifier.save("model")
    loaded = [verdict.probability for verdict in Detector.load("model").detect(NEW_TEXTS)]
    assert loaded == pytest.approx(expected, abs=0.01)
    unpickled = pickle.loads(pickle.dumps(classifier))
    assert unpickled.predict_proba(NEW_TEXTS)[:, classifier.sarcastic_index_] == pytest.approx(expected, abs=0.01)


def test_the_language_defaults_to_that_of_the_training_texts():
    texts = [f"Qué maravilla, otra vez {count} días sin internet." for count in range(20)]
    assert SarcasmClassifier("majority").fit(texts, LABELS).model_.language == "es"


@pytest.mark.parametrize(
    ("method", "texts", "labels", "expected_message"),
    [
        ("wmsar", TEXTS, LABELS, "calls no service"),
        ("tfidf", TEXTS, np.ones(20), "2 distinct labels"),
        ("tfidf", TEXTS, np.where(LABELS, "a", "b"), "must mean sarcastic"),
        ("tfidf", TEXTS, np.where(LABELS, 1, np.nan), "missing labels"),
        ("tfidf", TEXTS[1:], LABELS, "inconsistent numbers"),
        ("tfidf", [*TEXTS[1:], None], LABELS, "Row 19 .* empty"),
    ],
)
def test_fit_rejects_invalid_input(method, texts, labels, expected_message):
    with pytest.raises(ValueError, match=expected_message):
        SarcasmClassifier(method).fit(texts, labels)


def test_predict_requires_fit():
    with pytest.raises(NotFittedError):
        SarcasmClassifier().predict(NEW_TEXTS)
