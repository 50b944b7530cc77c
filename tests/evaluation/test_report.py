"""Test the report's summary and exports, on synthetic rows and traces."""

import csv
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from studies import make_labelled_texts, read_report_table, run_evaluation, run_stages, write_dataset

from deadpan.data.trace import Trace, Usage
from deadpan.evaluation.exports import export_table, format_latex
from deadpan.evaluation.figures import Table, format_value
from deadpan.evaluation.report import format_headlines
from deadpan.evaluation.results import DatasetResults
from deadpan.evaluation.statistics import SAMPLE_COUNT
from deadpan.settings import Settings


def read_page():
    return Path("reports/index.html").read_text(encoding="utf-8")


def read_outputs():
    return {path.as_posix(): path.read_bytes() for path in Path("reports").rglob("*.*")}


def run_with_error_counts(error_counts, datasets=("d",)):
    """Run one method for each entry of `error_counts`, which is wrong on that many of 200 test rows."""

    def make_trace(index, method, repeat):
        return Trace(verdict=(index % 2 == 0) != (index < error_counts[method]))

    variants = {name: {"method": "zero_shot"} for name in error_counts}
    settings = Settings(datasets=list(datasets), methods=list(error_counts), variants=variants)
    run_stages(settings, {name: write_dataset(name, make_labelled_texts(200), 1) for name in datasets}, make_trace)


@pytest.mark.parametrize(
    ("error_counts", "headline", "evidence"),
    [
        ({"weak": 60, "strong": 20}, "strong won.", "lead of 0.200 over weak is significant"),
        ({"weak": 22, "strong": 20}, "strong leads, but not significantly.", "0.010 over weak is not significant"),
        ({"weak": 100, "strong": 96}, "No method is significantly above chance.", "strong has a macro-F1 of 0.520"),
        ({"only": 20}, "only is above chance.", "only has a macro-F1 of 0.900"),
    ],
)
@pytest.mark.usefixtures("blank_charts")
def test_page_opens_with_the_winner_and_its_significance(error_counts, headline, evidence):
    run_with_error_counts(error_counts)
    assert f"<h1>{headline}</h1>" in read_page()
    assert evidence in read_page()


def test_headline_over_several_datasets_counts_significant_wins():
    run_with_error_counts({"weak": 60, "strong": 20}, datasets=("a", "b"))
    assert "strong leads with a mean macro-F1 of 0.900, and won significantly on 2 of 2 datasets." in read_page()


@pytest.mark.usefixtures("blank_charts")
def test_method_at_chance_is_not_called_better_than_majority():
    coin_flips = (np.random.default_rng(0).random(800) < 0.5).tolist()
    settings = Settings(datasets=["d"], methods=["majority", "zero_shot", "tfidf"])
    rows = write_dataset("d", make_labelled_texts(800))
    run_stages(settings, {"d": rows}, lambda index, method, repeat: Trace(verdict=coin_flips[index]))
    coin_test = read_report_table("d/paired-tests")["zero_shot"]
    assert float(coin_test["Corrected p"]) < 0.01  # a coin's macro-F1 is about 0.5, and the majority's 0.33
    assert (coin_test["Against"], coin_test["Finding"]) == ("majority", "neither is above chance")
    assert read_report_table("d/paired-tests")["tfidf"]["Finding"] == "better"
    above_chance = {name: row["Above chance"] for name, row in read_report_table("d/scores").items()}
    assert above_chance == {"tfidf": "yes", "zero_shot": "no", "majority": "no"}


def test_repeats_failures_and_usage_are_counted():
    def make_trace(index, method, repeat):
        usage = Usage(calls=1, input_tokens=100, cost_usd=0.002, seconds=0.5, models=["served-1"])
        if index == 10:
            return Trace(error="refused", usage=usage)
        return Trace(verdict=(index % 2 == 0) != (repeat == 1 and index > 17), usage=usage)

    settings = Settings(datasets=["d"], methods=["zero_shot"], llm={"repeats": 2, "model": "requested-1"})
    rows = write_dataset("d", make_labelled_texts(20), model_written=True)
    metrics = run_stages(settings, {"d": rows}, make_trace)["d"]["zero_shot"]
    expected = {"accuracy": 0.8, "accuracy_std": 0.02**0.5, "failed": 1, "rows": 10, "cost_usd_per_row": 0.002}
    assert {name: metrics[name] for name in expected} == pytest.approx(expected)
    assert read_report_table("d/scores")["zero_shot"]["Accuracy SD"] == "0.141421"
    for phrase in "failed on 1 of 10", "Too few sarcastic", "no benchmark", "requested-1 at api.openai.com", "served-1":
        assert phrase in read_page()
    assert "Do not publish" not in read_page()
    terminal_output = "\n".join(format_headlines(DatasetResults.load("d", settings)))
    assert "accuracy 0.800" in terminal_output
    assert "no benchmark" in terminal_output


def test_methods_share_each_chart_and_every_output_has_stable_bytes():
    def make_trace(index, method, repeat):
        return Trace(verdict=index % 3 == 0, signals={"probability": index % 10 / 10})

    settings = Settings(datasets=["d"], methods=["tfidf", "zero_shot"])
    run_stages(settings, {"d": write_dataset("d", make_labelled_texts(200))}, make_trace)
    outputs = read_outputs()
    for chart in "macro-f1-of-all-methods", "d/roc-curve", "d/precision-against-recall", "d/reliability":
        svg = ElementTree.fromstring(outputs[f"reports/plots/{chart}.svg"])
        assert {"tfidf", "zero_shot"} <= set(svg.itertext())
        assert outputs[f"reports/tables/{chart}.pdf"].startswith(b"%PDF")
    run_evaluation(settings)
    assert read_outputs() == outputs


@pytest.mark.parametrize("include_text", [True, False])
@pytest.mark.usefixtures("blank_charts")
def test_predictions_are_exported_as_one_flat_table(include_text):
    def make_trace(index, method, repeat):
        if method == "zero_shot" and index == 20:
            return Trace(error="refused")
        return Trace(verdict=True, signals={"probability": 0.75})

    settings = Settings(datasets=["d"], methods=["zero_shot", "majority"], report={"rows": include_text})
    run_stages(settings, {"d": write_dataset("d", make_labelled_texts(40), shared=False)}, make_trace)
    with Path("reports/rows/predictions.csv").open(encoding="utf-8-sig", newline="") as file:
        failed_record, record, *other_records = csv.DictReader(file)
    assert record == {
        "dataset": "d",
        "id": "21",
        **({"text": "thank you number 21"} if include_text else {}),
        "label": "0",
        "zero_shot_probability": "0.75",
        "zero_shot_sarcastic": "1",
        "majority_probability": "0.5",
        "majority_sarcastic": "0",
    }
    assert (failed_record["zero_shot_probability"], failed_record["majority_probability"]) == ("", "0.5")
    assert len(other_records) == 18
    files_with_text = [path for path, content in read_outputs().items() if b"yeah right" in content]
    assert files_with_text == (["reports/rows/predictions.csv"] if include_text else [])
    assert ("chunk:d" in read_page(), "Do not publish" in read_page()) == (include_text, include_text)


def test_smallest_p_value_is_not_printed_as_zero():
    assert [format_value(value) for value in (1 / (SAMPLE_COUNT + 1), -1e-9, 0.25)] == ["0.0001", "0.000", "0.250"]


def test_exports_escape_formulas_and_latex():
    table = Table("T", [{"Name": r"=1+1 \input{x} 5% a_b", "Gain": -0.25, "Range": (-0.5, 0.0)}])
    assert r"=1+1 \textbackslash{}input\{x\} 5\% a\_b & -0.250 & {[}-0.500, 0.000{]} \\" in format_latex(table)
    export_table(table, Path("reports/tables"))
    expected = {"Name": r"'=1+1 \input{x} 5% a_b", "Gain": "-0.25", "Range": "[-0.500, 0.000]"}
    assert list(read_report_table("t").values()) == [expected]
