import shutil
from copy import deepcopy
from random import Random

import numpy as np
import pytest

from deadpan.arbiters.base import TrainingSet
from deadpan.data.example import Example
from deadpan.data.trace import Case, Trace
from deadpan.errors import DeadpanError
from deadpan.methods.sevade.adjudicator import Adjudicator, AdjudicatorOptions


def build_case(chain, text="unread"):
    return Case(Example(id="1", text=text), Trace(rationales={"chain": chain, "conclusion": "So."}))


def generate_rows(row_count, seed=0):
    rng = Random(seed)
    labels = np.arange(row_count) % 2 == 0
    preambles = (" ".join(rng.choices(["the", "analysts", "found"], k=rng.randint(2, 8))) for _ in labels)
    chains = [f"{start} {'mockery' if label else 'sincerity'}" for start, label in zip(preambles, labels, strict=True)]
    return TrainingSet([build_case(chain) for chain in chains], labels, np.arange(row_count))


@pytest.fixture(scope="module")
def options(tiny_bert):
    return AdjudicatorOptions(encoder=tiny_bert, epochs=20, learning_rate=5e-3)


@pytest.fixture(scope="module")
def adjudicator(options):
    return Adjudicator.fit(generate_rows(64), options)


def test_adjudicator_learns_from_chains(adjudicator):
    test_rows = generate_rows(20, seed=1)
    assert [verdict.sarcastic for verdict in adjudicator.predict_verdicts(test_rows.cases)] == test_rows.labels.tolist()


def test_only_the_top_two_layers_change(adjudicator, tiny_bert):
    from transformers import AutoModel

    original, network = AutoModel.from_pretrained(tiny_bert), adjudicator.network
    assert len(network.frozen_encoder.model.encoder.layer) == len(network.layers) == 2
    assert all(
        weights.equal(original.state_dict()[name])
        for name, weights in network.frozen_encoder.model.state_dict().items()
    )
    for trained, untrained in zip(network.layers, original.encoder.layer[2:], strict=True):
        assert not trained.output.dense.weight.equal(untrained.output.dense.weight)


def test_split_model_matches_the_whole_model_on_a_padded_batch(adjudicator, tiny_bert):
    from transformers import AutoModel

    network, chains = adjudicator.network, ["the mockery", "the analysts found the sincerity"]
    whole_model = AutoModel.from_pretrained(tiny_bert)
    whole_model.encoder.layer = whole_model.encoder.layer[:2] + deepcopy(network.layers)
    states = whole_model(
        **network.frozen_encoder.tokenizer(chains, padding=True, return_tensors="pt")
    ).last_hidden_state
    assert network(chains).tolist() == pytest.approx(network.head(states[:, 0])[:, 0].tolist(), abs=0.01)


def test_frozen_layers_encode_a_chain_once_across_epochs_and_folds(adjudicator, options):
    forward_calls, training = [], generate_rows(2)
    training = TrainingSet([build_case("Ada mockery"), build_case("Oslo sincerity")], training.labels, training.groups)
    with adjudicator.network.frozen_encoder.model.register_forward_hook(lambda *_: forward_calls.append(1)):
        for _ in range(2):
            Adjudicator.fit(training, options)
    assert len(forward_calls) == 2


def test_adjudicator_never_reads_the_text(adjudicator, options):
    training = generate_rows(64)
    cases_without_text = [Case(None, case.trace) for case in training.cases]
    refitted = Adjudicator.fit(TrainingSet(cases_without_text, training.labels, training.groups), options)
    assert refitted.predict_verdicts(cases_without_text) == adjudicator.predict_verdicts(training.cases)


def test_long_chain_is_truncated_at_its_start(adjudicator):
    encode_chain, middle = adjudicator.network.frozen_encoder.encode_chain, "the analysts found " * 100
    assert encode_chain(f"mockery {middle} mockery").equal(encode_chain(f"sincerity {middle} mockery"))
    assert not encode_chain(f"{middle} mockery").equal(encode_chain(f"{middle} sincerity"))


def test_saved_adjudicator_gives_the_same_verdicts(adjudicator, tmp_path):
    adjudicator.save(tmp_path)
    cases = generate_rows(6, seed=2).cases
    assert Adjudicator.load(tmp_path).predict_verdicts(cases) == adjudicator.predict_verdicts(cases)
    assert {file.suffix for file in tmp_path.iterdir()} == {".json", ".safetensors"}


def test_single_label_or_too_many_layers_is_refused(options):
    with pytest.raises(DeadpanError, match="both labels"):
        Adjudicator.fit(generate_rows(1), options)
    with pytest.raises(DeadpanError, match="5 or more layers"):
        Adjudicator.fit(generate_rows(4), options.model_copy(update={"layers": 5}))


def test_saved_adjudicator_refuses_replaced_encoder_weights(options, tiny_bert, tiny_tagger, tmp_path):
    encoder_directory = shutil.copytree(tiny_bert, tmp_path / "encoder")
    local_options = options.model_copy(update={"encoder": str(encoder_directory), "epochs": 1})
    Adjudicator.fit(generate_rows(4), local_options).save(tmp_path)

    shutil.copy(f"{tiny_tagger}/model.safetensors", encoder_directory)

    with pytest.raises(DeadpanError, match="has changed since"):
        Adjudicator.load(tmp_path)
