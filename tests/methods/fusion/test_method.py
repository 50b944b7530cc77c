import numpy as np
import pytest
from scripted import build_refusal_response, get_request_text, run_method
from workspaces import read_sample_rows

from deadpan import Detector
from deadpan.arbiters.base import TrainingSet
from deadpan.data.example import Example
from deadpan.data.trace import Case
from deadpan.errors import DeadpanError
from deadpan.methods import build_method
from deadpan.methods.cases import assemble_cases
from deadpan.models.persistence import save_model
from deadpan.workspace import TEMPLATE_DIRECTORY

LABELS = {row["text"]: row["label"] == "1" for row in read_sample_rows(400)}
TRAINING_TEXTS = list(LABELS)[:200]
TEST_TEXTS = list(LABELS)[200:]


def reply_with_true_label(request):
    """Answer `zero_shot` or `interpret` correctly."""
    text = get_request_text(request, "user").removeprefix("<text>").removesuffix("</text>")
    if "probability" in get_request_text(request, "system"):
        return {"probability": 90 if LABELS[text] else 10, "sentence": text, "meaning": "The opposite."}
    return {"sarcastic": LABELS[text]}


def build_training_set(cases_by_member):
    labels = np.array([LABELS[text] for text in TRAINING_TEXTS])
    return TrainingSet(assemble_cases("fusion", cases_by_member), labels, np.arange(len(labels)))


def train_detector(server, directory, llm_name="zero_shot", **settings):
    """Return a detector for a fusion of `tfidf` with an LLM method that is always right."""
    server.script = reply_with_true_label
    llm_method = server.build_method(llm_name)
    members = {"tfidf": {"method": "tfidf"}, llm_name: llm_method}
    fusion = build_method({"method": "fusion", "members": members, **settings})
    examples = [Example(id=text, text=text) for text in TRAINING_TEXTS]
    traces = run_method(llm_method, examples)
    training = build_training_set(
        {"tfidf": list(map(Case, examples)), llm_name: list(map(Case, examples, traces, strict=True))}
    )
    save_model(directory / "model", "fusion", fusion, fusion.fit(training), TEMPLATE_DIRECTORY / "prompts")
    server.requests.clear()
    return Detector.load(directory / "model", language="en")


def test_fusion_follows_the_member_that_is_right_out_of_fold(server, tmp_path):
    verdicts = train_detector(server, tmp_path).detect(TEST_TEXTS)
    assert [verdict.sarcastic for verdict in verdicts] == [LABELS[text] for text in TEST_TEXTS]
    assert all(abs(verdict.shares["zero_shot"]) > abs(verdict.shares["tfidf"]) for verdict in verdicts)


def test_fused_verdict_keeps_a_members_interpretation(server, tmp_path):
    texts = TEST_TEXTS[:20]
    verdicts = train_detector(server, tmp_path, "interpret").detect(texts)
    expected = [(text, "The opposite.") if LABELS[text] else ("", "") for text in texts]
    assert [(verdict.sentence, verdict.meaning) for verdict in verdicts] == expected
    assert all(verdict.sentiment for verdict in verdicts)


def test_only_uncertain_rows_are_escalated_independently_of_the_batch(server, tmp_path):
    detector = train_detector(server, tmp_path, escalate=0.25)
    verdicts = dict(zip(TEST_TEXTS, detector.detect(TEST_TEXTS), strict=True))
    escalated_texts = [text for text, verdict in verdicts.items() if verdict.signals["escalated"]]

    assert len(server.requests) == len(escalated_texts)
    assert 0.1 < len(escalated_texts) / len(TEST_TEXTS) < 0.4
    assert all(verdicts[text].sarcastic == LABELS[text] for text in escalated_texts)
    unbatched_probabilities = [detector.detect([text])[0].probability for text in TEST_TEXTS[:20]]
    assert unbatched_probabilities == pytest.approx([verdicts[text].probability for text in TEST_TEXTS[:20]])


def test_refusal_fails_only_escalated_rows(server, tmp_path):
    detector = train_detector(server, tmp_path, escalate=0.25)
    server.script = build_refusal_response
    failed_verdicts = [verdict for verdict in detector.detect(TEST_TEXTS[:40]) if verdict.error]
    assert 0 < len(failed_verdicts) < 40
    assert all(verdict.probability is None for verdict in failed_verdicts)


def test_column_of_verdicts_is_a_signal_and_an_invalid_cell_is_an_error():
    fusion = build_method({"method": "fusion", "members": {"tfidf": {"method": "tfidf"}}, "columns": ["other"]})

    def build_member_cases(texts, cells):
        examples = (Example(id="7", text=text, extras={"other": cell}) for text, cell in zip(texts, cells, strict=True))
        return {"tfidf": list(map(Case, examples))}

    training_cells = ["Yes" if LABELS[text] else "0" for text in TRAINING_TEXTS]
    arbiter = fusion.fit(build_training_set(build_member_cases(TRAINING_TEXTS, training_cells)))
    test_cases = assemble_cases("fusion", build_member_cases(TEST_TEXTS[:1] * 3, ["1", "no", "?"]))
    verdicts = arbiter.predict_verdicts(test_cases)

    assert [verdict.sarcastic for verdict in verdicts] == [True, False, None]
    assert "'other'" in verdicts[2].error
    with pytest.raises(DeadpanError, match="every training row"):
        fusion.fit(build_training_set(build_member_cases(TRAINING_TEXTS, [""] * len(TRAINING_TEXTS))))
