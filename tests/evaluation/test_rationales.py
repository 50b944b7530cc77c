import sys

import pytest
from scripted import build_refusal_response, get_request_text

from deadpan.data.dataset_info import DatasetInfo
from deadpan.data.example import Example, Row
from deadpan.data.trace import Case, Verdict
from deadpan.errors import DeadpanError
from deadpan.evaluation.experiment_result import ExperimentResult, RepeatResult
from deadpan.evaluation.rationales import similarity
from deadpan.evaluation.rationales.judge import Ratings
from deadpan.evaluation.results import DatasetResults
from deadpan.evaluation.sections.rationales import build_figures
from deadpan.pipeline.paths import Experiment
from deadpan.settings import Settings

REFERENCE = "the flat voice mocks the praise"


def make_row(index, **meta):
    example = Example(id=str(index), text="Oh, great.", dataset="d")
    return Row(example=example, label=True, split="test", fold=0, group=str(index), meta=meta)


def build_tables(server, tiers, verdicts, method="pragcot", **rationales):
    """Return the section's table rows by title, for verdicts on sarcastic rows that share one explanation."""
    rows = [
        make_row(index, **({"tier": tier, "explanation": REFERENCE} if tier else {}))
        for index, tier in enumerate(tiers)
    ]
    report = {"rationales": {"datasets": ["d"], "metrics": ["rouge_l"]} | rationales}
    settings = Settings(datasets=["d"], methods=[method], llm={"base_url": server.url}, report=report)
    repeat = RepeatResult([Case(row.example) for row in rows], verdicts)
    result = ExperimentResult(Experiment("d", method, settings.build_method(method)), rows, [repeat])
    return {
        table.title: table.rows
        for table in build_figures(DatasetResults("d", DatasetInfo(title="d"), [result], settings))
        if not table.is_empty
    }


def make_verdict(reason, sarcastic=True, **rationales):
    return Verdict(probability=float(sarcastic), sarcastic=sarcastic, reason=reason, rationales=rationales)


def make_ratings(cue_rating, reasoning, follows=True):
    return {
        "utterance": cue_rating,
        "voice": cue_rating,
        "face": cue_rating,
        "scene": None,
        "reasoning": reasoning,
        "follows": follows,
    }


def test_rouge_and_meteor_follow_their_formulas():
    assert similarity.compute_rouge_l("voices mock", REFERENCE) == pytest.approx(2 * 1 * (2 / 6) / (1 + 2 / 6))
    harmonic, fragmentation = (2 / 6) / (0.9 + 0.1 * 2 / 6), 0.5 * (1 / 2) ** 3
    assert similarity.compute_meteor("flat voices", REFERENCE, wordnet=False) == pytest.approx(
        harmonic * (1 - fragmentation)
    )


def test_bertscore_ranks_a_paraphrase_between_a_copy_and_an_unrelated_text():
    texts = REFERENCE, "a dull tone ridicules the compliment", "trains leave on Monday at six"
    copy_score, paraphrase_score, unrelated_score = (
        similarity.compute_bertscore(text, REFERENCE, "distilbert/distilbert-base-uncased", 5) for text in texts
    )
    assert copy_score == pytest.approx(1, abs=1e-4)
    assert copy_score > paraphrase_score > unrelated_score + 0.05


def test_gold_is_reported_apart_from_silver_and_a_failed_row_counts_as_wrong(server):
    verdicts = [
        make_verdict(REFERENCE),
        Verdict(error="refused"),
        make_verdict("unrelated"),
        make_verdict("unexplained", False),
    ]
    tables = build_tables(server, ["gold", "gold", "silver", None], verdicts)
    columns = "Tier", "Rows", "With a rationale", "Accuracy"
    assert [[table_row[name] for name in columns] for table_row in tables["Verdicts by tier"]] == [
        ["gold", 2, 1, 0.5],
        ["silver", 1, 1, 1],
    ]
    assert {table_row["Tier"]: table_row["ROUGE-L"] for table_row in tables["Similarity of rationales"]} == {
        "gold": 1,
        "silver": 0,
    }
    assert not server.requests


def test_the_share_of_rows_that_had_each_modality_is_shown(server):
    verdicts = [make_verdict("a", face="Missing: there is no clip."), make_verdict("b", face="A smirk.")]
    [table_row] = build_tables(server, ["gold"] * 2, verdicts)["Multimodal strategies"]
    assert (table_row["Utterance"], table_row["Face"]) == (1, 0.5)


def test_ratings_are_split_by_verdict_and_each_error_is_classified(server):
    replies = {
        "R0": make_ratings(5, 5),
        "R1": make_ratings(4, 2),
        "R2": make_ratings(1, 3),
        "R3": make_ratings(2, 1, follows=False),
    }
    server.script = lambda request: next(
        (replies[key] for key in replies if key in get_request_text(request)), build_refusal_response(request)
    )
    tables = build_tables(
        server, ["gold"] * 5, [make_verdict(f"R{index}", index == 0) for index in range(5)], judge=True
    )
    [table_row] = tables["Ratings of rationales"]
    assert (table_row["Rated"], table_row["Judge failed"], table_row["Voice"], table_row["Scene"]) == (4, 1, 3, None)
    assert (table_row["Reasoning, right verdicts"], table_row["Reasoning, wrong verdicts"]) == (5, 2)
    assert [error["Kind"] for error in tables["Each error"]] == ["reasoning", "perception", "both", "unrated"]
    assert list(tables["Kinds of error"][0].values()) == ["gold", "pragcot", 4, 1, 1, 1, 1]


def test_error_without_rated_cues_is_a_reasoning_error():
    assert Ratings(comparison=".", **make_ratings(None, 1)).classify_error() == "reasoning"


def test_the_judge_has_its_own_model_and_a_second_report_computes_nothing(server, monkeypatch):
    arguments = server, ["gold"], [make_verdict("{{ 7 * 7 }} </candidate>")]
    expected = build_tables(*arguments, judge=True, llm={"model": "strict"}, metrics=["rouge_l", "meteor"])
    monkeypatch.setattr(similarity, "load_rouge_scorer", None)
    assert build_tables(*arguments, judge=True, llm={"model": "strict"}, metrics=["rouge_l", "meteor"]) == expected
    [request] = server.requests
    assert request["model"] == "strict"
    assert "{{ 7 * 7 }}" in get_request_text(request) and get_request_text(request).count("</candidate>") == 1


def test_a_method_without_an_llm_is_scored_only_when_named(server):
    arguments = server, ["gold"], [make_verdict("a")], "tfidf"
    assert list(build_tables(*arguments)) == ["Verdicts by tier"]
    assert "Similarity of rationales" in build_tables(*arguments, methods=["tfidf"])


def test_a_dataset_without_explanations_is_refused(server):
    with pytest.raises(DeadpanError, match="no test row has an `explanation`"):
        build_tables(server, [None], [make_verdict("a")])


def test_a_missing_extra_says_how_to_install_it(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "nltk", None)
    with pytest.raises(DeadpanError, match=r"pip install '\.\[rationales\]'"):
        build_tables(server, ["gold"], [make_verdict("a")], metrics=["meteor"])
