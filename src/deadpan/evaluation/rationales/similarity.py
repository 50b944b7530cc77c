"""Compute ROUGE-L, METEOR and BERTScore with their standard libraries, which are imported on first use."""

from functools import cache
from types import SimpleNamespace
from typing import Any

from deadpan.errors import DeadpanError

EMPTY_WORDNET = SimpleNamespace(synsets=lambda word: [])


@cache
def load_rouge_scorer() -> Any:
    """Create the ROUGE-L scorer, with stemming."""
    from rouge_score.rouge_scorer import RougeScorer

    return RougeScorer(["rougeL"], use_stemmer=True)


@cache
def load_bert_scorer(model: str, layer: int) -> Any:
    """Load the BERTScore scorer that reads the hidden states of `model` at `layer`."""
    from bert_score import BERTScorer
    from transformers import AutoTokenizer

    try:
        scorer = BERTScorer(model, num_layers=layer)
    except (OSError, AssertionError) as error:
        raise DeadpanError(f"Cannot load layer {layer} of {model}. Check report.rationales. {error}") from None
    # transformers 5 ignores bert-score's way of requesting the prefix space, which would change RoBERTa's scores.
    scorer._tokenizer = AutoTokenizer.from_pretrained(model, add_prefix_space=True)
    return scorer


def compute_rouge_l(rationale: str, reference: str) -> float:
    """Compute the ROUGE-L F-measure."""
    return float(load_rouge_scorer().score(reference, rationale)["rougeL"].fmeasure)


def compute_meteor(rationale: str, reference: str, wordnet: bool) -> float:
    """Compute METEOR, matching words exactly, then by stem and then, if `wordnet` is set, as synonyms."""
    from nltk import corpus, wordpunct_tokenize
    from nltk.translate.meteor_score import single_meteor_score

    synonyms = corpus.wordnet if wordnet else EMPTY_WORDNET
    try:
        return float(
            single_meteor_score(wordpunct_tokenize(reference), wordpunct_tokenize(rationale), wordnet=synonyms)
        )
    except LookupError:
        raise DeadpanError(
            "report.rationales.wordnet needs NLTK's WordNet. Run: python -m nltk.downloader wordnet omw-1.4"
        ) from None


def compute_bertscore(rationale: str, reference: str, model: str, layer: int) -> float:
    """Compute BERTScore F1, without idf weights or rescaling."""
    return float(load_bert_scorer(model, layer).score([rationale], [reference])[2])
