"""Test the sections that particular methods and datasets add to the report."""

import random
from pathlib import Path

import pytest
from studies import make_labelled_texts, read_report_table, run_stages, write_dataset

from deadpan.data.example import Definition
from deadpan.data.trace import Trace, Usage
from deadpan.settings import Settings


@pytest.mark.usefixtures("blank_charts")
def test_published_scores_are_shown_with_the_corpus_credit_and_terms():
    rows = write_dataset("id_twitter", make_labelled_texts(80), credit="Its labellers", terms="Its terms.")
    run_stages(Settings(datasets=["id_twitter"], methods=["tfidf", "majority"]), {"id_twitter": rows})
    page = Path("reports/index.html").read_text(encoding="utf-8")
    assert "Its labellers" in page
    assert "Its terms." in page
    assert "Too few sarcastic test rows: with only 20" in page
    lines = Path("reports/tables/id_twitter/published-figures.csv").read_text(encoding="utf-8-sig").splitlines()
    assert "tfidf,1.0,sarcastic F1,0.714,Logistic regression,,test split,w11wo/id_sarcasm" in lines
    assert "majority,0.333333,macro-F1,,,,," in lines


@pytest.mark.parametrize(("critical_path_seconds", "expected"), [(1.5, 1.5), (0, 4.0)])
@pytest.mark.usefixtures("blank_charts")
def test_latency_is_the_critical_path_or_else_the_sum_that_older_traces_hold(critical_path_seconds, expected):
    trace = Trace(verdict=True, usage=Usage(calls=4, seconds=4, critical_path_seconds=critical_path_seconds))
    settings = Settings(datasets=["d"], methods=["zero_shot"])
    metrics = run_stages(settings, {"d": write_dataset("d", make_labelled_texts(8))}, lambda *_: trace)["d"][
        "zero_shot"
    ]
    assert (metrics["critical_path_seconds_per_row"], metrics["seconds_per_row"]) == (expected, 4)
    assert float(read_report_table("d/services-and-usage-per-row")["zero_shot"]["Seconds"]) == expected


@pytest.mark.parametrize("include_text", [True, False])
@pytest.mark.usefixtures("blank_charts")
def test_definitions_are_tabulated_only_in_private_outputs(include_text):
    def make_trace(index, method, repeat):
        definitions = (Definition(word="Zorp", text="A mock cheer.", source="glossary"),) if index < 4 else ()
        return Trace(
            verdict=index == 0 or index >= 4 and index % 2 == 0, keywords=["Zorp", "xq"], definitions=definitions
        )

    settings = Settings(datasets=["d"], methods=["pmp_wl"], report={"rows": include_text})
    run_stages(settings, {"d": write_dataset("d", make_labelled_texts(10), 1)}, make_trace)
    assert list(read_report_table("d/coverage-of-definitions")["pmp_wl"].values())[1:] == ["2", "1", "4", "0.75", "1.0"]
    quoting_files = {path.as_posix() for path in Path("reports").rglob("*.*") if b"zorp" in path.read_bytes()}
    private_table = "reports/rows/d/definitions-pmp_wl"
    expected_files = {"reports/index.html", f"{private_table}.csv", f"{private_table}.tex"}
    assert quoting_files == (expected_files if include_text else set())
    if include_text:
        row = read_report_table("d/definitions-pmp_wl", "rows")["zorp"]
        assert list(row.values()) == ["zorp", "A mock cheer.", "glossary", "4", "0.75"]


def test_fusion_is_simulated_at_each_share_and_pays_only_for_escalated_rows():
    def make_trace(index, method, repeat):
        return Trace() if method == "tfidf" else Trace(verdict=index % 2 == 0, usage=Usage(calls=1, cost_usd=0.002))

    def read_share(share):
        row = read_report_table("d/asking-only-about-uncertain-rows-fusion")[share]
        return [float(row[column]) for column in ("Share asked", "Accuracy", "USD per 1,000 rows")]

    generator = random.Random(0)
    noise = [" ".join(generator.choices("abcdefgh", k=6)) for _ in range(200)]  # carries no signal
    texts = [text if index % 4 < 2 else noise[index] for index, text in enumerate(make_labelled_texts(200))]
    fusion = {"members": ["tfidf", "zero_shot"], "escalate": 0.25}
    settings = Settings(datasets=["d"], methods=["fusion", "tfidf"], by_method={"fusion": fusion})
    metrics = run_stages(settings, {"d": write_dataset("d", texts)}, make_trace)["d"]
    assert read_share("0.0") == [0, metrics["tfidf"]["accuracy"], 0]
    assert read_share("0.25")[:2] == [metrics["fusion"]["calls_per_row"], metrics["fusion"]["accuracy"]]
    assert read_share("1.0") == [1, 1, 2]
    assert metrics["tfidf"]["accuracy"] < metrics["fusion"]["accuracy"] < 1
    assert Path("reports/plots/d/accuracy-against-cost-fusion.svg").exists()


def test_sevade_analysts_and_variants_are_tabulated():
    def make_trace(index, method, repeat):
        signals = {"rhetoric": 0.1 if index % 2 else 0.9} | ({"emotion": 0.6} if index % 4 == 0 else {})
        return Trace(signals=signals, verdict=index % 2 == 0 or method == "static")

    settings = Settings(
        datasets=["d"],
        methods=["static", "sevade"],
        variants={"static": {"method": "sevade", "evolve": False, "llm": {"model": "small"}}},
        by_method={"sevade": {"judge": "llm"}},
    )
    run_stages(settings, {"d": write_dataset("d", make_labelled_texts(80))}, make_trace)
    emotion = read_report_table("d/analysts-sevade")["emotion"]
    assert (emotion["Intensity, sarcastic"], emotion["Intensity, sincere"]) == ("0.6", "")
    assert (emotion["Activation, sarcastic"], emotion["Activation, sincere"]) == ("0.5", "0.0")
    assert read_report_table("d/variants-of-sevade")["static"]["Differs in"] == 'llm.model: "small"; evolve: false'
    assert read_report_table("d/false-positives-against-false-negatives")["static"]["False positives"] == "20"
    assert read_report_table("d/paired-tests")["sevade"]["Finding"] == "better"
    assert read_report_table("d/services-and-usage-per-row")["sevade"]["Search"] == "local"
