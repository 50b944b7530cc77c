import json
import shlex
from pathlib import Path

import pytest
from click.testing import CliRunner
from workspaces import read_csv, read_sample_rows, write_csv

from deadpan.cli import main

MARKUP = "<img src=x onerror=\"document.title='ran'\">|`[a](b)"


def run_check(*arguments):
    return CliRunner().invoke(main, ["check", *arguments, "--output", "report"], catch_exceptions=False)


def read_output(name):
    return Path("report", name).read_text(encoding="utf-8")


def write_leaking_csv(path="a.csv", **columns):
    rows = [row | {"text": row["text"] + " #secrettag" * int(row["label"])} for row in read_sample_rows(100)]
    return write_csv(path, [row | {name: value + row["label"] for name, value in columns.items()} for row in rows])


def test_a_clean_file_passes_and_is_reported_in_every_format():
    write_csv("a.csv", read_sample_rows(300)[:200])
    write_csv("b.csv", read_sample_rows(300)[200:])
    assert run_check("a.csv", "--test", "b.csv").exit_code == 0
    summary = json.loads(read_output("summary.json"))
    assert (summary["version"], summary["passed"], summary["rows"]) == (1, True, 300)
    assert all("Drift between splits" in read_output(name) for name in ("index.html", "summary.md"))


def test_a_leak_exits_with_1_until_it_is_acknowledged():
    write_leaking_csv()
    result = run_check("a.csv")
    assert result.exit_code == 1
    assert "'#secrettag' (balanced accuracy 1.000" in result.output
    [suggested_options] = [line for line in result.output.splitlines() if "--acknowledge" in line]
    assert run_check("a.csv", *shlex.split(suggested_options)).exit_code == 0


def test_an_unreadable_file_replaces_an_older_pass_and_stays_private():
    write_csv("a.csv", read_sample_rows(100))
    assert run_check("a.csv").exit_code == 0
    write_csv("a.csv", [{"text": "a", "label": "secret"}])
    result = run_check("a.csv")
    assert result.exit_code == 1
    assert "'secret'" in result.output
    assert not json.loads(read_output("summary.json"))["passed"]
    assert "secret" not in read_output("summary.md")


def test_every_unknown_label_is_named():
    write_csv("a.csv", [{"text": "a", "label": label} for label in ("1", "maybe", "0", "unsure", "maybe", "?")])
    assert run_check("a.csv").exit_code == 1
    [note] = json.loads(read_output("summary.json"))["notes"]
    for label in "maybe", "unsure", "?":
        assert repr(label) in note
        assert f"&#39;{label}&#39;" in read_output("index.html")


def test_the_markdown_summary_quotes_nothing_unless_shared():
    write_leaking_csv(id="secretid", secretcolumn="secretvalue")
    Path("a.csv").write_bytes(Path("a.csv").read_bytes() + b"secretrow\r\n")
    run_check("a.csv")
    assert "secret" not in read_output("summary.md")
    assert "(private)" in read_output("summary.md")
    run_check("a.csv", "--share")
    assert all(word in read_output("summary.md") for word in ("#secrettag", "secretcolumn", "secretrow"))


@pytest.mark.parametrize(
    ("share", "options", "quoted"), [(1, [], True), (0, [], False), (1, ["--test", "b.csv"], False)]
)
def test_a_source_is_checked_with_its_own_settings(workspace, monkeypatch, share, options, quoted):
    monkeypatch.chdir(workspace.path)
    write_leaking_csv()
    write_csv("b.csv", [{"text": "other", "label": 0}])
    sources = {"mine": {"path": "a.csv", "share": bool(share)}}
    workspace.set_parameters(sources=sources, quality={"acknowledge": {"mine": ["#secrettag"]}})
    assert run_check("a.csv", *options).exit_code == 0
    assert ("#secrettag" in read_output("summary.md")) == quoted


def test_affected_rows_are_listed_in_full_in_private_files_only():
    rows = [{"text": f"=secret {index // 2}", "label": index % 2} for index in range(100)]
    write_csv("a.csv", rows)
    result = run_check("a.csv")
    records = [record for record in read_csv("report/affected-rows.csv") if record["check"] == "Conflicting labels"]
    assert len(records) == 100
    assert [(record["group"], record["id"], record["label"], record["text"]) for record in records[:2]] == [
        ("1", "row-2", "0", "'=secret 0"),
        ("1", "row-3", "1", "'=secret 0"),
    ]
    assert "=secret 0" in read_output("index.html")
    assert "secret" not in read_output("summary.md") + read_output("summary.json") + result.output


def test_the_page_opens_with_the_failure_and_its_rows_at_390_px(page):
    write_leaking_csv()
    run_check("a.csv")
    page.set_viewport_size({"width": 390, "height": 700})
    page.goto(Path("report/index.html").absolute().as_uri())
    assert page.inner_text("h1") == "a.csv failed 1 check"
    assert page.locator("h3").first.inner_text() == "Shortcuts"
    assert page.locator(".finding .text").first.inner_text().endswith("#secrettag")
    assert page.inner_text("pre") == "--acknowledge='#secrettag'"
    assert "`" not in page.inner_text("body")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_markup_in_the_data_stays_text_in_markdown():
    write_leaking_csv(**{MARKUP: "x"})
    run_check("a.csv", "--share")
    [line] = [line for line in read_output("summary.md").splitlines() if "onerror" in line]
    assert line.count("|") == 7
    assert line.count("`") == 2
    assert "onerror" in line.split("`")[1]


def test_markup_in_the_data_stays_text_in_a_browser(page):
    write_leaking_csv(id=MARKUP, **{MARKUP: "x"})
    run_check("a.csv")
    page.goto(Path("report/index.html").absolute().as_uri())
    assert page.title() == "Quality: a.csv"
    assert page.locator("img").count() == 0
    assert MARKUP in page.inner_text("body")


def test_a_failed_check_stops_the_pipeline_before_any_dataset_is_paid_for(workspace, server):
    write_leaking_csv(workspace.path / "a.csv")
    sections = {"datasets": ["sample", "mine"], "methods": ["zero_shot"], "sources": {"mine": {"path": "a.csv"}}}
    workspace.set_parameters(**sections, llm={"base_url": server.url, "model": "scripted"})
    assert "mine failed its quality check" in workspace.run_command("dvc", "repro", fails=True)
    assert not server.requests
    assert "secrettag" not in (workspace.path / "reports/quality/mine/summary.md").read_text()
    assert [path.name for path in (workspace.path / "data/passed").iterdir()] == ["sample"]
