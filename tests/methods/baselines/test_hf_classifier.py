from pathlib import Path

import pytest
import torch
from lookups import build_bert_config, save_tiny_model
from transformers import BertForSequenceClassification, pipeline

from deadpan.data.example import Example
from deadpan.data.trace import Case
from deadpan.errors import DeadpanError
from deadpan.methods import build_method
from deadpan.methods.baselines.hf_classifier import find_label_index

TEXTS = ["the analysts found mockery", "sincerity", "Oslo " * 30, "sincerity"]


def save_classifier(directory, labels, **config):
    torch.manual_seed(0)
    config = build_bert_config(num_hidden_layers=1, initializer_range=0.5, id2label=dict(enumerate(labels)), **config)
    return save_tiny_model(BertForSequenceClassification(config), directory)


def predict_probabilities(texts, **settings):
    arbiter = build_method({"method": "hf_classifier", **settings}).load(Path())
    return arbiter.predict_probabilities([Case(Example(id="", text=text)) for text in texts]).tolist()


@pytest.mark.parametrize(
    ("labels", "config"),
    [
        (["irony", "non_irony"], {}),
        (["irony"], {}),
        (["joy", "irony", "anger"], {"problem_type": "multi_label_classification"}),
    ],
)
def test_probabilities_match_the_transformers_pipeline(tmp_path, labels, config):
    model = save_classifier(tmp_path / "model", labels, **config)
    results = pipeline("text-classification", model, top_k=None)(TEXTS)
    expected = [score["score"] for scores in results for score in scores if score["label"] == "irony"]
    assert predict_probabilities(TEXTS, model=model) == pytest.approx(expected, abs=1e-5)


def test_text_beyond_the_models_limit_is_truncated(tmp_path):
    model = save_classifier(tmp_path / "model", ["irony", "non_irony"])
    first, second = predict_probabilities(["the " * 500 + "mockery", "the " * 500 + "sincerity"], model=model)
    assert first == pytest.approx(second)


@pytest.mark.parametrize(
    ("labels", "label", "expected_index"),
    [
        (["LABEL_0", "LABEL_1"], None, 1),
        (["SARCASTIC", "NOT_SARCASTIC"], None, 0),
        (["non_irony", "irony"], None, 1),
        (["LABEL_0", "LABEL_1"], "LABEL_0", 0),
    ],
)
def test_sarcastic_label_is_inferred_or_given(labels, label, expected_index):
    assert find_label_index(dict(enumerate(labels)), label, "model") == expected_index


@pytest.mark.parametrize("label", [None, "irony"])
def test_unknown_label_is_refused_with_the_choices(label):
    with pytest.raises(DeadpanError, match="Set `label` to one of .*NEGATIVE.*POSITIVE"):
        find_label_index({0: "NEGATIVE", 1: "POSITIVE"}, label, "model")


def test_encoder_without_a_trained_head_is_refused(tiny_bert):
    with pytest.raises(DeadpanError, match="not a trained text classifier"):
        predict_probabilities(TEXTS, model=tiny_bert)


def test_pickled_weights_are_refused(tmp_path):
    model = save_classifier(tmp_path / "model", ["irony", "non_irony"])
    Path(model, "model.safetensors").rename(Path(model, "pytorch_model.bin"))
    with pytest.raises(DeadpanError, match="safetensors"):
        predict_probabilities(TEXTS, model=model)
