import asyncio
import json
import math
import re
import signal
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from detectors import ExclamationArbiter
from scripted import get_request_text, make_texts
from workspaces import read_sample_rows

import deadpan
from deadpan import DeadpanError, Detector, RunSettings, Span, Verdict
from deadpan.cancellation import OperationCancelled, cancel_on
from deadpan.llm.settings import Price


class SentenceArbiter(ExclamationArbiter):
    """Returns a span for each sentence, and the last sentence as the most sarcastic one."""

    def predict_verdicts(self, cases):
        verdicts = []
        for case in cases:
            sentences = list(re.finditer(r"\S[^.!]*[.!]", case.example.text))
            spans = [Span(start=match.start(), end=match.end(), probability=match.end() / 100) for match in sentences]
            verdicts.append(Verdict(probability=0.9, sarcastic=True, spans=spans, sentence=sentences[-1][0]))
        return verdicts


@pytest.fixture(scope="module")
def general_detector():
    return Detector.load()


def test_the_general_model_separates_sarcasm_from_thanks(general_detector):
    sarcastic, sincere = general_detector.detect(["Great, another outage.", "Thanks, the new cable fixed the problem."])
    assert (sarcastic.sarcastic, sincere.sarcastic, sarcastic.language) == (True, False, "en")
    logit = math.log(sarcastic.probability / (1 - sarcastic.probability))
    assert sum(sarcastic.shares.values()) == pytest.approx(logit, abs=1e-3)
    top_word, top_weight = sarcastic.words[0]
    assert top_word in {"Great", "another", "outage"}
    assert top_weight > 0


def test_markup_and_signatures_do_not_change_the_probability(general_detector):
    text = "Great, another outage."
    variants = [f"<p>{text}</p>", f"<@U2> {text}\ufeff", f"{text}\n\nKind regards,\nA. Customer"]
    expected = general_detector.detect(text)[0].probability
    assert [general_detector.detect(variant)[0].probability for variant in variants] == pytest.approx([expected] * 3)


def test_a_probability_is_independent_of_the_batch_and_of_whitespace(general_detector):
    texts = [row["text"] for row in read_sample_rows(40)]
    batched = [verdict.probability for verdict in general_detector.detect(texts)]
    single = [general_detector.detect([f" {text.replace(' ', '  ')}\n"])[0].probability for text in texts]
    assert single == pytest.approx(batched, abs=0.01)


def test_invalid_texts_keep_their_index_and_get_an_error(marker):
    verdicts = marker.detect(["", None, float("nan"), "<p> </p>", "Cut emoji \ud83d!", "x" * 1_000_001])
    assert [verdict.sarcastic for verdict in verdicts] == [None, None, None, None, True, None]
    assert "1,000,000" in verdicts[-1].error
    assert marker.detect([]) == []
    assert len(marker.detect("One text, not a list of letters.")) == 1


@pytest.mark.parametrize(
    "container",
    [
        pd.Series(["Yes!", None, "No"], index=[7, 8, 9]),
        pd.Series(["Yes!", pd.NA, "No"], dtype="string"),
        pd.DataFrame({"text": ["Yes!", None, "No"]}),
        np.array([["Yes!"], [""], ["No"]]),
    ],
)
def test_detect_accepts_columns_and_one_column_tables(marker, container):
    assert [verdict.sarcastic for verdict in marker.detect(container)] == [True, None, False]


def test_a_table_with_several_columns_is_rejected(marker):
    with pytest.raises(ValueError, match="detect_frame"):
        marker.detect(pd.DataFrame({"id": [1], "text": ["Yes!"]}))


def test_verdicts_convert_to_a_frame_with_named_columns(marker):
    frame = pd.DataFrame(marker.detect(["Yes!", "No"]))
    assert list(frame.columns) == list(Verdict.model_fields)
    assert frame["probability"].tolist() == [0.9, 0.1]


def test_examples_get_the_genre_and_label_definition_of_the_model(marker):
    model = marker.model._replace(genre="support ticket", label_definition="sarcastic or ironic")
    example = Detector(model).build_example("Yes!")
    assert (example.genre, example.label_definition) == ("support ticket", "sarcastic or ironic")


def test_raw_disables_cleaning(marker):
    assert Detector(marker.model, raw=True).detect("<p>Yes!</p>")[0].reason == "<p>Yes!</p>"
    assert marker.detect("<p>Yes!</p>")[0].reason == "Yes!"


def test_a_quoted_message_is_context_for_an_llm(asker, server):
    asker.detect(["Refund received.\n> Oh great, another delay."])
    asker.detect(["Refund received."], [["Oh great, another delay."]])
    assert len(server.requests) == 1
    assert "another delay" in get_request_text(server.requests[0])


@pytest.mark.parametrize(
    ("raw", "original", "expected_sentences"),
    [
        (False, "<p>🙄 It&#39;s late.</p><p>Just <b>so</b> good!</p>", ["🙄 It&#39;s late.", "Just <b>so</b> good!"]),
        (False, "> Sorry.\nSo good!\n\nSo  good!\n\nSent from my iPhone", ["So good!", "So  good!"]),
        (True, "  <b>Late.\r\nSo  good! ", ["<b>Late.", "So  good!"]),
    ],
)
def test_spans_and_sentence_refer_to_the_original_text(marker, raw, original, expected_sentences):
    [verdict] = Detector(marker.model._replace(arbiter=SentenceArbiter()), raw=raw).detect([original])
    assert [original[span.start : span.end] for span in verdict.spans] == expected_sentences
    assert verdict.sentence == expected_sentences[-1]


def test_repeated_texts_are_scored_once_per_context(marker):
    verdicts = marker.detect(["Yes!", "<p>Yes!</p>", "No", "Yes!"], [[], [], [], ["Earlier."]])
    assert marker.model.arbiter.batches == [["Yes!", "No", "Yes!"]]
    verdicts[0].words.clear()
    assert verdicts[1].words == [("Yes!", 1.0)]


def test_detect_works_inside_a_running_event_loop(asker):
    async def run_notebook_cell():
        return asker.detect(["Lovely."])

    assert asyncio.run(run_notebook_cell())[0].sarcastic is not None


@pytest.mark.parametrize("expected_exception", [KeyboardInterrupt, OperationCancelled])
def test_an_interrupt_stops_further_llm_calls(asker, server, expected_exception):
    cancel_event = threading.Event()

    def interrupt_on_first_request(request):
        if len(server.requests) > 1:
            return
        if expected_exception is KeyboardInterrupt:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        else:
            cancel_event.set()

    server.script, server.latency = interrupt_on_first_request, 0.5
    detector = Detector(asker.model, asker.run.model_copy(update={"concurrency": 1}))
    previous_handler = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores SIGINT
    try:
        with pytest.raises(expected_exception), cancel_on(cancel_event):
            detector.detect(make_texts(10))
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    request_count = len(server.requests)
    time.sleep(0.6)
    assert len(server.requests) == request_count <= 2
    assert detector.detect(make_texts(1))[0].error is None


def test_the_budget_covers_all_calls_of_a_detector(asker, server):
    run = RunSettings(max_cost_usd=0.01, prices={asker.model.method.llm.model: Price(input=1, output=1)})
    detector = Detector(asker.model, run)
    with pytest.raises(DeadpanError, match="max_cost_usd"):
        for text in make_texts(100):
            detector.detect([text])
    assert 0 < len(server.requests) * 250e-6 <= 0.01


def test_from_method_rejects_a_method_that_needs_training():
    with pytest.raises(DeadpanError, match="must be trained first"):
        Detector.from_method("wmsar")


def test_load_rejects_a_missing_model_and_a_later_format():
    with pytest.raises(DeadpanError, match="no model.json"):
        Detector.load(".")
    Path("model.json").write_text(json.dumps({"version": 99}))
    with pytest.raises(DeadpanError, match="later release"):
        Detector.load(".")


def test_every_public_name_is_importable():
    assert [name for name in deadpan.__all__ if not hasattr(deadpan, name)] == []
