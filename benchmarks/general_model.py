"""Scores the general models as the model card reports them: python -m benchmarks.general_model [SECTION ...]

The sections are `corpora`, `customer_texts`, `lengths`, `sentiment` and `languages`. No row read here was trained on.
"""

import random
import sys
from functools import cache

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score, roc_auc_score

from deadpan import Detector
from recipes.general.packaging import select_dev_rows
from recipes.general.pool import build_pool

CORPORA = ["semeval2018", "isarcasmeval", "iac_v1", "iac_v2", "mustard", "figlang_reddit", "csc"]
CONTEXT_CORPORA = ["figlang_reddit", "csc"]
SENTIMENTS = {-1: "negative", 0: "neutral", 1: "positive"}
MAX_ROW_COUNT = 2_000  # of one test set; only that of GoEmotions has more
LONG_TEXT_COUNTS = {200: 40, 1_000: 30, 5_000: 15}  # of each label, by word count

load_pool = cache(build_pool)
ENGLISH = Detector.load(raw=True, language="en")


def select_test_rows(source):
    rows = load_pool().query("source == @source and split == 'test'")
    return rows.assign(is_sarcastic=rows["label"] == 1)


def sample_test_rows(source):
    return select_test_rows(source).sample(frac=1, random_state=0).head(MAX_ROW_COUNT)


def detect_rows(rows, use_context=False, detector=ENGLISH):
    contexts = [[context] if context and use_context else [] for context in rows["context"]]
    return detector.detect(rows["sentences"].map(" ".join), contexts)


def print_scores(name, rows, verdicts):
    """Print the row count, ROC AUC, recall and false alarm rate, and return the ROC AUC."""
    labels = rows["is_sarcastic"].to_numpy()
    is_flagged = np.array([verdict.sarcastic for verdict in verdicts])
    auc = roc_auc_score(labels, [verdict.probability for verdict in verdicts])
    recall, false_alarms = is_flagged[labels].mean(), is_flagged[~labels].mean()
    print(f"| {name} | {len(rows):,} | {auc:.3f} | {recall:.0%} | {false_alarms:.1%} |", flush=True)
    return auc


def report_corpora():
    aucs = [print_scores(name, rows := sample_test_rows(name), detect_rows(rows)) for name in CORPORA]
    print(f"Mean ROC AUC: {np.mean(aucs):.3f}")
    for name in CONTEXT_CORPORA:
        rows = sample_test_rows(name)
        print_scores(f"{name}, with context", rows, detect_rows(rows, use_context=True))


def report_customer_texts():
    flagged_sentences = []
    for source in ("support", "tickets", "reviews", "long", "complaints"):
        rows = select_dev_rows(load_pool(), [source])
        verdicts = detect_rows(rows, use_context=True)
        print_scores(source, rows, verdicts)
        if source == "support":
            is_candidate = rows["is_sarcastic"] & (rows["context"] == "")
            flagged_sentences = [verdict.sentence for verdict, keep in zip(verdicts, is_candidate, strict=True) if keep]
    banking = select_dev_rows(load_pool(), ["banking77"]).sample(300, random_state=0)
    print(f"Flagged in banking77: {np.mean([verdict.sarcastic for verdict in detect_rows(banking)]):.1%}")
    tickets = select_dev_rows(load_pool(), ["tickets"]).query("not is_sarcastic")["sentences"].map(list).tolist()
    tweets = sample_test_rows("semeval2018").query("is_sarcastic")["sentences"]
    report_insertions("support messages", list(filter(None, flagged_sentences)), tickets)
    report_insertions("SemEval tweets", [row[0] for row in tweets if len(row) == 1 and row[0][-1] in ".!?"], tickets)


def report_lengths():
    """Join sincere dev texts to each length, and score that with and without a sarcastic dev text among them."""
    rows = select_dev_rows(load_pool(), ["tickets", "reviews", "long"])
    sincere, sarcastic = (group["sentences"].map(" ".join).tolist() for _, group in rows.groupby("is_sarcastic"))
    generator = random.Random(0)
    for word_count, text_count in LONG_TEXT_COUNTS.items():
        part_count = round(word_count / np.mean([len(text.split()) for text in sincere]))
        hosts = [generator.sample(sincere, part_count) for _ in range(text_count)]
        texts = ["\n\n".join([*parts, *ending]) for parts in hosts for ending in ([], [generator.choice(sarcastic)])]
        labels = pd.DataFrame({"is_sarcastic": [False, True] * text_count})
        print_scores(f"about {word_count:,} words", labels, ENGLISH.detect(texts))


def report_insertions(name, sentences, tickets):
    """Print how many of the sentences that are flagged alone are also flagged and named inside a sincere ticket."""
    generator = random.Random(0)
    sentences = [text for text, verdict in zip(sentences, ENGLISH.detect(sentences), strict=True) if verdict.sarcastic]
    texts = []
    for sentence in sentences:
        ticket = generator.choice(tickets)
        index = generator.randrange(1, max(len(ticket), 2))
        texts.append(" ".join([*ticket[:index], sentence, *ticket[index:]]))
    verdicts = ENGLISH.detect(texts)
    found_count = sum(sentence in verdict.sentence for sentence, verdict in zip(sentences, verdicts, strict=True))
    print(f"Sentences from {name} found and named in a ticket: {found_count} of {len(sentences)}")


def report_sentiment():
    rows = sample_test_rows("goemotions")
    expected = rows["sentiment"].map(SENTIMENTS)
    predicted = pd.Series([verdict.sentiment for verdict in detect_rows(rows)], index=rows.index)
    macro_f1 = f1_score(expected, predicted, average="macro")
    print(f"Sentiment on GoEmotions: accuracy {(expected == predicted).mean():.3f}, macro-F1 {macro_f1:.3f}")


def report_languages():
    for language, rows in select_test_rows("multipico").query("language != 'en'").groupby("language"):
        verdicts = detect_rows(rows, use_context=True, detector=Detector.load(raw=True, language=language))
        print_scores(f"multipico, {language}", rows, verdicts)


for section in sys.argv[1:] or ["corpora", "customer_texts", "lengths", "sentiment", "languages"]:
    globals()[f"report_{section}"]()
