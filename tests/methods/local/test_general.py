"""The behaviour of the shipped models. These examples are regression checks, not a measure of accuracy."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, logit
from workspaces import read_sample_rows

from deadpan import Detector
from deadpan.data.example import Example
from deadpan.encoders.words import FUNCTION_WORDS
from deadpan.methods.local.scoring import score_examples

SARCASTIC = [
    "Great, another outage.",
    "I just love it when the train is cancelled without warning.",
]
SINCERE = [
    "Wow, that was fast! Thanks so much for fixing it on a Sunday.",
    "The lid arrived cracked. Please send a new one.",
    "This is the worst service I have ever had and I want my money back.",
]
TICKET_SENTENCES = [
    "I ordered a desk lamp on 3 March and the order number is 4417.",
    "The box arrived on Friday with one corner dented.",
    "I have attached two photos and the receipt.",
    "Please tell me whether I should post it back or take it to a shop.",
]


@pytest.fixture(scope="module")
def detector():
    return Detector.load()


@pytest.fixture(scope="module")
def sample_texts():
    return [row["text"] for row in read_sample_rows(40)]


def test_plain_sarcasm_is_flagged_and_thanks_and_anger_are_not(detector):
    verdicts = detector.detect(SARCASTIC + SINCERE)
    assert [verdict.sarcastic for verdict in verdicts] == [True] * 2 + [False] * 3
    assert [verdict.sentence for verdict in verdicts] == [*SARCASTIC, "", "", ""]


def test_sentiment_is_what_was_meant(detector):
    verdicts = detector.detect([SARCASTIC[1], SINCERE[0], SINCERE[2]])
    assert [verdict.sentiment for verdict in verdicts] == ["negative", "positive", "negative"]


@pytest.mark.parametrize("repeat_count", [1, 12])
@pytest.mark.parametrize("sentence", SARCASTIC)
def test_sarcastic_sentence_is_named_inside_a_ticket(detector, sentence, repeat_count):
    before, after = " ".join(TICKET_SENTENCES[:2] * repeat_count), " ".join(TICKET_SENTENCES[2:])
    text = f"{before} {sentence} {after}"
    sarcastic, sincere = detector.detect([text, f"{before} {after}"])
    assert (sarcastic.sarcastic, sincere.sarcastic) == (True, False)
    highest = max(sarcastic.spans, key=lambda span: span.probability)
    assert sarcastic.sentence == text[highest.start : highest.end] == sentence


def test_sarcasm_is_found_in_five_thousand_words(detector):
    sincere_part = " ".join(TICKET_SENTENCES * 10)
    texts = [f" {SARCASTIC[1]} ".join([sincere_part] * 10), " ".join([sincere_part] * 10)]
    assert len(texts[1].split()) > 4_500
    assert [verdict.sentence for verdict in detector.detect(texts)] == [SARCASTIC[1], ""]


def test_mock_thanks_is_flagged(detector):
    assert detector.detect("Thanks so much for billing me twice, really made my day.")[0].sarcastic


def test_plain_fact_has_neutral_sentiment(detector):
    assert detector.detect("The office is on the second floor.")[0].sentiment == "neutral"


def test_context_changes_the_probability_but_not_the_literal_valence(detector):
    contexts = [["The server crashed and we lost all the orders."], ["We won the contract and everyone gets a bonus."]]
    after_loss, after_win = detector.detect(["Oh, wonderful."] * 2, contexts)
    assert after_loss.probability > after_win.probability
    assert after_loss.signals["norm"] < after_win.signals["norm"]
    assert after_loss.signals["literal"] == after_win.signals["literal"]


def test_only_the_end_of_a_long_context_is_read(detector):
    ending = " ".join(TICKET_SENTENCES * 4)
    contexts = [[f"The server crashed and we lost everything. {ending}"], [f"We won the contract! {ending}"]]
    after_loss, after_win = detector.detect(["Oh, wonderful."] * 2, contexts)
    assert after_loss.signals == after_win.signals


def test_context_decides_an_ambiguous_reply(detector):
    contexts = [["We cannot help. Have you tried reading the FAQ?"], ["We have refunded you in full."]]
    after_refusal, after_refund = detector.detect(["Perfect, that solves everything."] * 2, contexts)
    assert (after_refusal.sarcastic, after_refund.sarcastic) == (True, False)


def test_final_sarcasm_marker_is_sarcastic(detector):
    verdicts = detector.detect(
        ["The update works well /s", "That seems like a sensible policy. /s", "The download speed is 9 MB/s"]
    )
    assert [verdict.sarcastic for verdict in verdicts] == [True, True, False]


def test_capitals_and_curly_apostrophes_do_not_change_the_probability(detector):
    plain, capitals, curly = detector.detect(["Oh good, it's down.", "OH GOOD, IT'S DOWN.", "Oh good, it’s down."])
    assert (capitals.probability, curly.probability) == pytest.approx((plain.probability,) * 2)


def test_explanations_are_exact_and_consistent(detector, sample_texts):
    examples = [Example(id="", text=text) for text in sample_texts]
    for scores in score_examples(detector.model.arbiter.roles, examples):
        assert scores.word_contributions.sum() == pytest.approx(logit(scores.signals["intention"]), abs=1e-4)
    for verdict in detector.detect(sample_texts):
        assert expit(sum(verdict.shares.values())) == pytest.approx(verdict.probability)
        assert ("sarcastic" in verdict.rationales["intention"]) == (verdict.shares["intention"] > 0)
        assert verdict.words[0][0].lower() not in FUNCTION_WORDS


def test_probability_does_not_depend_on_the_batch(detector, sample_texts):
    together = [verdict.probability for verdict in detector.detect(sample_texts)]
    alone = [detector.detect(text)[0].probability for text in sample_texts[:12]]
    assert alone == pytest.approx(together[:12], abs=1e-5)


def test_odd_texts_get_a_verdict(detector):
    examples = [Example(id="", text=text) for text in ["!", "great", "😍" * 600, "<mask> </s>", "\x00", "a" * 2000, ""]]
    intentions = [scores.signals["intention"] for scores in score_examples(detector.model.arbiter.roles, examples)]
    assert np.all((np.array(intentions) > 0) & (np.array(intentions) < 1))


def test_other_languages_go_to_the_multilingual_model(detector):
    texts = [
        "Qué maravilla, otra vez se ha caído el servidor.",
        "Das Paket ist heute angekommen, bitte die Rechnung senden.",
    ]
    verdicts = detector.detect(texts)
    assert [verdict.language for verdict in verdicts] == ["es", "de"]
    assert [verdict.sarcastic for verdict in verdicts] == [True, False]
    assert [list(verdict.rationales) for verdict in verdicts] == [["intention"]] * 2


def test_excess_length_weight_lowers_only_long_texts(detector):
    roles = detector.model.arbiter.roles
    unpenalized = replace(roles, scoring=roles.scoring.model_copy(update={"excess_length_weight": 0}))
    examples = [Example(id="", text=" ".join(TICKET_SENTENCES * repeat_count)) for repeat_count in (2, 3)]
    short, long = score_examples(roles, examples)
    unpenalized_short, unpenalized_long = score_examples(unpenalized, examples)
    assert short.logit == unpenalized_short.logit
    assert unpenalized_long.logit - long.logit == pytest.approx(1.25 * np.log1p(4 / 16))
    assert long.word_contributions.sum() == pytest.approx(long.logit)
