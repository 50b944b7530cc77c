from dataclasses import replace
from threading import Event

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny_encoders import save_tiny_encoder

from deadpan.cancellation import OperationCancelled, cancel_on
from deadpan.encoders.aggregation import aggregate_logits
from deadpan.encoders.backbone import Backbone
from deadpan.encoders.batches import Target, TrainingText, collate_texts
from deadpan.encoders.encoder import Encoder
from deadpan.encoders.int8_training import quantize_frozen_layers
from deadpan.encoders.loss import compute_loss, pool_token_scores
from deadpan.encoders.network import EncoderNetwork
from deadpan.encoders.passages import build_passages, build_unsegmented_passage
from deadpan.encoders.runtimes import OnnxRuntime, TorchRuntime
from deadpan.encoders.tokenization import MAX_TEXT_TOKENS, PassageTokenizer
from deadpan.encoders.training import Schedule, train_encoder
from deadpan.encoders.weights import EncoderWeights

SCHEDULE = Schedule(epoch_count=12, batch_size=8, learning_rate=5e-3, rank=4)
TOKEN_IDS = np.array([[0, 4, 5, 6, 2], [0, 6, 7, 11, 2]])


def build_text(sentences, context=""):
    """Return a text that is labelled sarcastic if it mentions rain."""
    return TrainingText(sentences, context, [Target(0, len(sentences), float("rain" in " ".join(sentences)))])


def train_tiny_encoder(directory, family="roberta", schedule=SCHEDULE):
    generator = np.random.default_rng(0)
    sentences = ["love the sun .", "sun again !", "love again .", "love the rain ."]
    texts = [build_text(generator.choice(sentences, generator.integers(1, 4)).tolist()) for _ in range(32)]
    backbone = Backbone.resolve(save_tiny_encoder(directory, family), (1, 2))
    return train_encoder(EncoderWeights.initialize(backbone), texts, schedule)


@pytest.fixture(scope="module")
def weights(tmp_path_factory):
    return train_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_onnx_graph_matches_the_torch_network(family, tmp_path):
    weights = replace(train_tiny_encoder(tmp_path, family, SCHEDULE._replace(epoch_count=1)), input_ranges={})
    expected = TorchRuntime(weights).score_tokens(TOKEN_IDS)
    assert OnnxRuntime(weights).score_tokens(TOKEN_IDS) == pytest.approx(expected, abs=1e-4)


def test_int8_is_close_to_float32_and_independent_of_the_batch(weights):
    runtime = OnnxRuntime(weights)
    scores = runtime.score_tokens(TOKEN_IDS)
    exact_scores = OnnxRuntime(replace(weights, input_ranges={})).score_tokens(TOKEN_IDS)
    assert 0 < np.abs(scores - exact_scores).mean() < 0.05 * np.abs(exact_scores).mean()
    assert runtime.score_tokens(TOKEN_IDS[1:])[0] == pytest.approx(scores[1], abs=1e-5)


def test_int8_training_follows_the_float32_gradient(weights):
    network = EncoderNetwork(weights)
    mislabelled_text = TrainingText(["love the rain ."], "", [Target(0, 1, 0.0)])  # gives a large gradient
    batch = collate_texts(PassageTokenizer(weights.backbone), [mislabelled_text, build_text(["sun"])])

    def compute_gradient():
        parameters = list(network.get_adapter_parameters().values())
        gradients = torch.autograd.grad(compute_loss(network(batch.windows), batch), parameters)
        return torch.cat([gradient.flatten() for gradient in gradients])

    expected = compute_gradient()
    quantize_frozen_layers(network)
    assert 0 < (compute_gradient() - expected).norm() < 0.2 * expected.norm()


def test_network_exports_the_heads_that_it_was_given(weights):
    exported = EncoderNetwork(weights).export_weights()
    assert exported.heads == pytest.approx(weights.heads, abs=1e-5)
    assert exported.biases == pytest.approx(weights.biases, abs=1e-5)


def test_detection_computes_the_logit_that_training_optimizes(weights):
    texts = [
        build_text(["love the rain .", "the !", "sun again"]),
        build_text(["sun !"], context="rain again"),
        build_text(["love the sun again ."] * 70 + ["rain ."]),
    ]
    encoder = Encoder(replace(weights, input_ranges={}))
    logits = []
    for text in texts:
        scores = encoder.score_passages(build_passages(text.sentences, text.context))
        logits.append(aggregate_logits(np.concatenate([score.sentence_logits for score in scores]))[0])
    batch = collate_texts(encoder.tokenizer, texts)
    expected, _, _ = pool_token_scores(EncoderNetwork(weights)(batch.windows), batch)
    assert logits == pytest.approx(expected.tolist(), abs=0.1)


def test_labels_of_whole_texts_teach_which_sentence_matters(weights):
    passages = build_passages(["love the sun .", "love the rain .", "sun again !"])
    [scores] = Encoder(weights).score_passages(passages)
    assert scores.sentence_logits.argmax() == 1
    assert scores.sentence_logits[1] > 0


def test_weights_survive_serialization(weights):
    restored = EncoderWeights.from_tensors(weights.backbone, weights.to_tensors())
    assert np.array_equal(OnnxRuntime(restored).score_tokens(TOKEN_IDS), OnnxRuntime(weights).score_tokens(TOKEN_IDS))


def test_scoring_stops_when_cancelled(weights):
    cancel_event = Event()
    cancel_event.set()
    with cancel_on(cancel_event), pytest.raises(OperationCancelled):
        Encoder(weights).score_passages(build_passages(["rain ."]))


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(0, 1200))
def test_windows_hold_every_word_once(weights, word_count):
    passage = build_unsegmented_passage("rain " * word_count + "love")
    [tokens] = PassageTokenizer(weights.backbone).tokenize_passages([passage])
    assert max(map(len, tokens.windows)) <= MAX_TEXT_TOKENS + 2
    assert tokens.word_indices[tokens.word_indices >= 0].tolist() == list(range(word_count + 1))
    assert tokens.word_indices[tokens.is_situation].tolist() == list(range(word_count))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.floats(-12, 12), min_size=1, max_size=400))
def test_text_logit_stays_near_its_highest_sentence(sentence_logits):
    logit, sentence_weights = aggregate_logits(np.array(sentence_logits))
    assert logit == pytest.approx(max(sentence_logits), abs=2 if len(sentence_logits) > 1 else 1e-9)
    assert sentence_weights.sum() == pytest.approx(1)


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.floats(-6, 6), st.integers(1, 5000))
def test_text_of_equal_sentences_keeps_their_logit_at_any_length(sentence_logit, sentence_count):
    logit, _ = aggregate_logits(np.full(sentence_count, sentence_logit), excess_length_weight=1.25)
    assert logit == pytest.approx(sentence_logit, abs=0.75)
