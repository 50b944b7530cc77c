from math import log

import pytest

from deadpan.knowledge.local_corpus import LocalCorpus, open_local_corpus
from deadpan.knowledge.passages import PASSAGE_CHARACTERS, Bm25Index, Passage, split_into_passages
from deadpan.knowledge.settings import BUNDLED_GLOSSARY_PATH

DEFINITIONS = {
    "Black Friday": "A day of big sales in November.",
    "IT": "Information technology.",
    "Monday": "The day after the weekend; some call it black.",
    "sale": "A period of low prices, as on Black Friday.",
}


def test_bm25_is_proportional_to_the_papers_formula():
    texts = ["cat dog", "cat cat bird fish fish", "dog"]
    index = Bm25Index([Passage(title="", text=text, source="") for text in texts])
    idf = log((3 - 2 + 0.5) / (2 + 0.5) + 1)
    mean_length = 8 / 3
    expected_scores = [
        idf * frequency * 2.2 / (frequency + 1.2 * (0.25 + 0.75 * length / mean_length))
        for frequency, length in ((1, 2), (2, 5), (0, 1))
    ]
    assert index.bm25.get_scores(["cat"]) * 2.2 == pytest.approx(expected_scores)
    assert [passage.text for passage in index.rank_passages("Cat")] == texts[:2]


def test_passages_are_bounded_and_lose_no_word():
    text = " ".join(f"word{index}" for index in range(500))
    passage_texts = [passage.text for passage in split_into_passages("title", text, "")]
    assert " ".join(passage_texts) == text
    assert max(map(len, passage_texts)) <= PASSAGE_CHARACTERS


@pytest.mark.parametrize("query", ["theory of evolution", "the", "war and peace"])
def test_shared_stop_words_do_not_match_the_bundled_glossary(query):
    assert open_local_corpus(BUNDLED_GLOSSARY_PATH).find_relevant_passages(query, 3) == []


@pytest.mark.parametrize(
    ("query", "expected_titles"),
    [
        ("black friday", ["Black Friday", "sale"]),
        ("the Black Friday queues", ["Black Friday", "sale"]),
        ("black hole", []),
        ("it", ["IT"]),
        ("technology", ["IT"]),
    ],
)
def test_passage_needs_most_of_the_querys_content_words(query, expected_titles):
    corpus = LocalCorpus([Passage(title=title, text=text, source="") for title, text in DEFINITIONS.items()])
    assert [passage.title for passage in corpus.find_relevant_passages(query, 3)] == expected_titles
