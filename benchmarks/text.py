"""Measure the accuracy of language identification, and the cost of cleaning and identification.

Usage: python benchmarks/text.py
"""

import time
from collections import defaultdict

from deadpan import Detector
from deadpan.data.corpora import CORPORA
from deadpan.data.text.cleaning import clean_text
from deadpan.data.text.language import identify_language

ENGLISH_CORPORA = ("semeval2018", "isarcasmeval", "iac_v2", "figlang_reddit")
OTHER_CORPORA = ("irosva", "id_twitter", "arsarcasm_v2", "tosarcasm")


def read_rows(name):
    corpus = CORPORA[name]
    return list(corpus.read_rows(corpus.info.model_copy(deep=True)))


def read_test_texts(name):
    return [row.raw or row.example.text for row in read_rows(name) if row.split == "test"]


def print_accuracy(name, language, texts):
    identified = [identify_language(clean_text(text).text) for text in texts]
    correct_share = identified.count(language) / len(texts)
    english_share = identified.count("en") / len(texts)
    print(f"{name:16} {language} {len(texts):5} rows  correct {correct_share:7.2%}  as English {english_share:7.2%}")


def measure_cpu_seconds(function):
    start = time.process_time()
    function()
    return time.process_time() - start


def main():
    print("Each text is identified without its context, with English as the expected language.")
    for name in (*ENGLISH_CORPORA, *OTHER_CORPORA):
        print_accuracy(name, CORPORA[name].language, read_test_texts(name))
    texts_by_language = defaultdict(list)
    for row in read_rows("multipico"):
        texts_by_language[row.example.language].append(row.raw or row.example.text)
    for language, texts in sorted(texts_by_language.items()):
        print_accuracy("multipico", language, texts)
        print_accuracy("  8+ words", language, [text for text in texts if len(text.split()) >= 8])

    tweets = read_test_texts("semeval2018")
    detector = Detector.load()
    detector.detect("Load the encoder.")
    preparation_seconds = measure_cpu_seconds(lambda: [identify_language(clean_text(text).text) for text in tweets])
    detection_seconds = measure_cpu_seconds(lambda: detector.detect(tweets))
    print(
        f"Cleaning and identification: {1e6 * preparation_seconds / len(tweets):.0f} µs of CPU time per tweet, "
        f"{preparation_seconds / detection_seconds:.1%} of detection"
    )


if __name__ == "__main__":
    main()
