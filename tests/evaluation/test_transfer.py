from pathlib import Path
from unittest.mock import Mock

import pytest
from studies import make_labelled_texts, read_report_table, run_evaluation, run_stages, write_dataset

from deadpan.errors import DeadpanError
from deadpan.evaluation.sections import transfer
from deadpan.settings import Settings, load_settings


def write_distinct_dataset(name, row_count=40, **options):
    return write_dataset(name, [f"{text} {name}" for text in make_labelled_texts(row_count)], **options)


def test_rows_that_the_source_trained_on_are_removed():
    source_texts = [text.upper() + "!" for text in make_labelled_texts(88)]
    settings = Settings(datasets=["a", "b"], methods=["tfidf"], report={"transfer": [["a", "b"]]})
    run_stages(settings, {"a": write_dataset("a", source_texts), "b": write_dataset("b", make_labelled_texts(80))})
    row = read_report_table("b/trained-elsewhere")["a"]
    assert (row["Rows"], row["Removed"], row["Macro-F1"]) == ("36", "4", "1.0")


@pytest.mark.usefixtures("blank_charts")
def test_datasets_of_one_language_are_paired_and_each_model_is_loaded_once(monkeypatch):
    load_model = Mock(wraps=transfer.load_model)
    monkeypatch.setattr(transfer, "load_model", load_model)
    settings = Settings(datasets=["a", "b", "c", "other"], methods=["tfidf"])
    rows = {name: write_distinct_dataset(name) for name in "abc"}
    run_stages(settings, rows | {"other": write_distinct_dataset("other", language="id")})
    assert [list(read_report_table(f"{name}/trained-elsewhere")) for name in "ab"] == [["b", "c"], ["a", "c"]]
    assert not Path("reports/tables/other/trained-elsewhere.csv").exists()
    assert read_report_table("b/trained-elsewhere")["a"]["Accuracy"] == "1.0"
    assert load_model.call_count == 3

    reversed_rows = write_dataset("a", [f"{text} a" for text in make_labelled_texts(41)[1:]])
    run_stages(settings, {"a": reversed_rows})
    assert read_report_table("b/trained-elsewhere")["a"]["Accuracy"] == "0.0"


@pytest.mark.usefixtures("blank_charts")
def test_unchanged_transfer_is_read_from_the_cache(monkeypatch):
    settings = Settings(datasets=["a", "b"], methods=["majority"])
    run_stages(settings, {name: write_distinct_dataset(name) for name in "ab"})
    expected = read_report_table("b/trained-elsewhere")
    monkeypatch.setattr(transfer, "load_model", Mock(side_effect=AssertionError("the model was loaded")))
    run_evaluation(settings)
    assert read_report_table("b/trained-elsewhere") == expected


@pytest.mark.parametrize(("pairs", "expected_row_count"), [(None, "120"), ([["a", "b"], ["b", "a"]], "200")])
@pytest.mark.usefixtures("blank_charts")
def test_only_default_pairs_are_sampled_beyond_the_budget(pairs, expected_row_count, monkeypatch):
    monkeypatch.setattr(transfer, "DEFAULT_PREDICTION_BUDGET", 240)
    settings = Settings(datasets=["a", "b"], methods=["majority"], report={"transfer": pairs})
    run_stages(settings, {name: write_distinct_dataset(name, 400) for name in "ab"})
    assert read_report_table("b/trained-elsewhere")["a"]["Rows"] == expected_row_count
    assert ("at most 120 random test rows" in Path("reports/index.html").read_text(encoding="utf-8")) == (not pairs)


def test_pair_must_name_two_listed_datasets():
    Path("params.yaml").write_text("{datasets: [sample], methods: [tfidf], report: {transfer: [[iac_v1, sample]]}}")
    with pytest.raises(DeadpanError, match=r"report\.transfer"):
        load_settings(Path("params.yaml"))
