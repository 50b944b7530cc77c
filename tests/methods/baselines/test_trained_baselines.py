import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from deadpan.arbiters.base import TrainingSet
from deadpan.data.example import Example, Row
from deadpan.data.trace import Case
from deadpan.errors import DeadpanError
from deadpan.methods import build_method
from deadpan.methods.baselines.classical_arbiters import count_ngrams
from deadpan.models.persistence import load_model, save_model
from deadpan.pipeline.outputs import ScoredRows
from deadpan.pipeline.training import cross_validate

CUE_WORDS = [f"cue{index}" for index in range(40)]  # An even index indicates sarcasm.
FILLER_WORDS = ["word1", "word2", "word3", "love", "hate"]
NEURAL_METHODS = ["finetune", "miarn", "saws", "dcnet"]
LEARNING_METHODS = ["tfidf", *NEURAL_METHODS]


@pytest.fixture(scope="module")
def build_baseline(tmp_path_factory):
    """Return a function that builds a baseline by name, on a tiny random encoder if it needs one."""
    directory = tmp_path_factory.mktemp("encoder")
    vocabulary = {word: index for index, word in enumerate(["[UNK]", *CUE_WORDS, *FILLER_WORDS, "unused"])}
    tokenizer = Tokenizer(models.WordLevel(vocabulary, "[UNK]"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer).save_pretrained(directory)
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    encoder = BertModel(BertConfig(vocab_size=len(vocabulary), **sizes))
    torch.nn.init.normal_(encoder.get_input_embeddings().weight)  # They stay frozen, so they must be distinctive.
    encoder.save_pretrained(directory)
    neural_settings = {"encoder": str(directory), "epochs": 6, "learning_rate": 0.01}
    return lambda name: build_method({"method": name} | (neural_settings if name in NEURAL_METHODS else {}))


def build_cases(texts):
    return [Case(Example(id=str(index), text=text)) for index, text in enumerate(texts)]


def generate_rows(row_count, seed):
    """Return rows that consist of one cue word and up to two filler words."""
    rng = np.random.default_rng(seed)
    texts = [
        " ".join([CUE_WORDS[index % len(CUE_WORDS)], *rng.choice(FILLER_WORDS, rng.integers(3))])
        for index in range(row_count)
    ]
    return TrainingSet(build_cases(texts), np.arange(row_count) % 2 == 0, np.arange(row_count))


@pytest.mark.parametrize("name", LEARNING_METHODS)
def test_baseline_learns_and_its_saved_model_is_independent_of_batching(build_baseline, name, tmp_path):
    method = build_baseline(name)
    arbiter = method.fit(generate_rows(600, seed=0))
    test_rows = generate_rows(60, seed=1)
    predictions = [verdict.sarcastic for verdict in arbiter.predict_verdicts(test_rows.cases)]
    assert np.mean(predictions == test_rows.labels) > 0.9

    save_model(tmp_path / "model", name, method, arbiter, tmp_path)
    assert {path.suffix for path in (tmp_path / "model").iterdir()} == {".json", ".safetensors"}
    edge_cases = build_cases(["", "love", "🙃", "word1 hate " * 400, "word2 word3"])
    loaded_arbiter = load_model(tmp_path / "model").arbiter
    unbatched_probabilities = [loaded_arbiter.predict_probabilities([case])[0] for case in edge_cases]
    assert unbatched_probabilities == pytest.approx(arbiter.predict_probabilities(edge_cases), abs=0.01)


@pytest.mark.parametrize("name", ["majority", *LEARNING_METHODS])
def test_shuffled_training_labels_give_chance_accuracy(build_baseline, name):
    generated = generate_rows(800, seed=0)
    test_labels = generated.labels[400:]
    labels = [*np.random.default_rng(0).permutation(generated.labels[:400]), *test_labels]
    rows = [
        Row(example=case.example, label=label, split="test", fold=None if index < 400 else 0, group=str(index))
        for index, (case, label) in enumerate(zip(generated.cases, labels, strict=True))
    ]
    verdicts, _ = cross_validate(build_baseline(name), ScoredRows(rows, generated.cases))
    predictions = [verdict.sarcastic for verdict in verdicts.values()]
    assert np.mean(predictions == test_labels) == pytest.approx(0.5, abs=0.2)


def test_training_is_deterministic(build_baseline):
    training = generate_rows(60, seed=0)
    first, second = (build_baseline("miarn").fit(training).predict_probabilities(training.cases) for _ in range(2))
    assert first.tolist() == second.tolist()


def test_majority_predicts_the_more_frequent_label(build_baseline):
    training = TrainingSet(build_cases("abcd"), np.array([True, True, True, False]), np.arange(4))
    [verdict] = build_baseline("majority").fit(training).predict_verdicts(build_cases("e"))
    assert (verdict.probability, verdict.sarcastic) == (0.75, True)


@pytest.mark.parametrize("name", ["tfidf", "miarn"])
def test_single_label_is_refused(build_baseline, name):
    with pytest.raises(DeadpanError, match="each label"):
        build_baseline(name).fit(TrainingSet(build_cases("abcd"), np.ones(4, dtype=bool), np.arange(4)))


@pytest.mark.parametrize(
    ("private_texts", "private_groups"),
    [
        ([f"pin 4821 {word}" for word in FILLER_WORDS[:4]], range(200, 204)),
        (["pin 4821"] * 8, range(200, 208)),
        ([f"pin 4821 {word}" for word in CUE_WORDS[:8]], [200] * 8),
    ],
    ids=["four rows", "copies of one text", "one conversation"],
)
def test_saved_tfidf_model_contains_no_rare_ngram(build_baseline, tmp_path, private_texts, private_groups):
    public = generate_rows(200, seed=0)
    labels = np.append(public.labels, np.ones(len(private_texts), dtype=bool))
    training = TrainingSet([*public.cases, *build_cases(private_texts)], labels, np.r_[public.groups, private_groups])

    build_baseline("tfidf").fit(training).save(tmp_path)

    stored_columns = set(load_file(tmp_path / "ngrams.safetensors")["columns"].tolist())
    public_columns = set(count_ngrams([case.example.text for case in public.cases]).indices)
    private_columns = set(count_ngrams(["pin 4821"]).indices) - public_columns
    assert len(private_columns) > 10
    assert stored_columns.isdisjoint(private_columns)
    assert stored_columns.issuperset(count_ngrams(["love"]).indices)


def test_tfidf_without_a_frequent_ngram_gives_even_odds(build_baseline, tmp_path):
    method = build_baseline("tfidf")
    method.fit(TrainingSet(build_cases("abcd"), np.arange(4) % 2 == 0, np.arange(4))).save(tmp_path)
    assert method.load(tmp_path).predict_probabilities(build_cases("ab")).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("name", NEURAL_METHODS)
def test_saved_token_embeddings_do_not_depend_on_the_training_text(build_baseline, name, tmp_path):
    embedding_tables = []
    for word in ("love", "unused"):
        training = TrainingSet(build_cases([f"cue0 {word}", "cue1"] * 10), np.arange(20) % 2 == 0, np.arange(20))
        arbiter = build_baseline(name).fit(training)
        arbiter.save(tmp_path)
        tensors = load_file(tmp_path / "network.safetensors").values()
        vocabulary_size = arbiter.tokenizer.get_vocab_size()
        embedding_tables.append([tensor.tolist() for tensor in tensors if len(tensor) == vocabulary_size])
    assert embedding_tables[0] == embedding_tables[1] != []
