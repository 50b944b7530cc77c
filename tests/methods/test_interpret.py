from pathlib import Path

import pytest
from scripted import run_method

from deadpan.data.example import Example
from deadpan.data.trace import Case

SARCASTIC_SENTENCE = "Thanks, it’s SO nice that ann@example.com never replies!"
TEXT = f"Hello. {SARCASTIC_SENTENCE} Please refund me."
REPLY = {
    "rationale": "Thanks for bad service.",
    "probability": 87,
    "sentence": SARCASTIC_SENTENCE,
    "meaning": "Nobody replies.",
    "target": "customer support",
    "kind": "mock_praise",
    "sentiment": "negative",
}


def interpret_text(server, text=TEXT, mask=False, **reply_fields):
    """Return the verdict for `text`, from a trace that has been serialised as the pipeline does."""
    server.script = lambda request: REPLY | reply_fields
    method = server.build_method("interpret", llm={"mask": mask})
    example = Example(id="1", text=text)
    [trace] = run_method(method, [example])
    stored_trace = trace.model_validate_json(trace.model_dump_json())
    [verdict] = method.load(Path()).predict_verdicts([Case(example, stored_trace)])
    return verdict


def test_one_call_fills_every_field(server):
    verdict = interpret_text(server)

    assert len(server.requests) == 1
    assert (verdict.probability, verdict.sarcastic, verdict.reason) == (0.87, True, "Thanks for bad service.")
    assert (verdict.meaning, verdict.target) == ("Nobody replies.", "customer support")
    assert (verdict.kind, verdict.sentiment) == ("mock_praise", "negative")
    [span] = verdict.spans
    assert TEXT[span.start : span.end] == verdict.sentence == SARCASTIC_SENTENCE
    assert not server.build_method("interpret").needs_training


@pytest.mark.parametrize("quotation", ["SO nice", '"Thanks, it\'s so nice that ann@example.com never replied"'])
def test_inexact_quotation_gives_the_sentence_as_written(server, quotation):
    assert interpret_text(server, sentence=quotation).sentence == SARCASTIC_SENTENCE


def test_masked_quotation_gives_the_unmasked_sentence(server):
    verdict = interpret_text(server, "Hello. Love ann@example.com!", mask=True, sentence="Love [email]!")
    assert verdict.sentence == "Love ann@example.com!"


def test_quotation_can_span_two_sentences(server):
    verdict = interpret_text(server, "Hello. Oh great. Another outage. Bye.", sentence="Oh great. Another outage.")
    assert verdict.sentence == "Oh great. Another outage."


@pytest.mark.parametrize("quotation", ["What a wonderful day to be alive.", "", "🙃"])
def test_invented_quotation_is_dropped_with_a_warning(server, quotation):
    verdict = interpret_text(server, sentence=quotation)
    assert (verdict.sentence, verdict.spans, verdict.probability) == ("", [], 0.87)
    assert "did not quote" in verdict.warning


def test_sincere_text_has_a_sentiment_and_no_interpretation(server):
    verdict = interpret_text(server, probability=49, sentiment="positive")
    assert (verdict.sarcastic, verdict.sentiment, verdict.warning) == (False, "positive", None)
    assert (verdict.sentence, verdict.meaning, verdict.target, verdict.kind) == ("", "", "", "")
