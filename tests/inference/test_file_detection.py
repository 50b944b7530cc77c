import json
import stat
from pathlib import Path

import pytest
from click.testing import CliRunner
from scripted import build_error_response, build_refusal_response, build_valid_response, get_request_text
from table_files import format_csv, write_file
from workspaces import read_csv, write_csv

from deadpan import Detector
from deadpan.cli import main
from deadpan.data.tables.reader import open_table
from deadpan.data.trace import Verdict
from deadpan.errors import DeadpanError
from deadpan.inference.file_detection import detect_file
from deadpan.inference.input_file import InputFile

TEXTS = [f"This is remark number {number}." for number in range(10)]
OUTPUT_PATH = Path("out.csv")
VERDICT_NAMES = ["probability", "sarcastic", "reason", "error", "sentence", "sentiment", "language", "warning"]


@pytest.fixture
def input_path():
    return write_csv("in.csv", [{"id": f"00{number}", "text": text} for number, text in enumerate(TEXTS)])


@pytest.fixture
def run_detect(monkeypatch):
    def invoke_command(detector, *options):
        monkeypatch.setattr(Detector, "load", lambda _, **settings: Detector(detector.model, **settings))
        return CliRunner().invoke(main, ["detect", "--input", "in.csv", "--output", "out.csv", *options])

    return invoke_command


@pytest.mark.parametrize("extension", ["csv", "jsonl", "parquet", "xlsx"])
def test_output_keeps_rows_order_and_columns(marker, extension):
    rows = [{"id": "007", "Body": "<p>Great!</p>", "x": "NA"}, {"id": "8", "Body": " ", "x": "a\nb"}]
    output_path = Path(f"out.{extension}")
    statistics = detect_file(marker, InputFile(write_csv("in.csv", rows)), output_path)
    table = open_table(output_path)
    first, second = (cells for _, cells in table.iter_rows())
    assert table.columns == ["id", "Body", "x", *VERDICT_NAMES]
    assert rows[0].items() <= first.items()
    assert (float(first["probability"]), second["x"], second["error"]) == (0.9, "a\nb", "The text is empty.")
    assert not second["probability"]
    assert str(statistics) == "2 rows, 1 sarcastic, 1 without a verdict (see the error column)"


def test_sentence_sentiment_language_and_warning_have_their_own_columns(marker, monkeypatch):
    fields = {"reason": "Mock praise.", "sentence": "Just what we needed.", "sentiment": "negative", "warning": "Few."}
    verdict = Verdict(probability=0.9, sarcastic=True, **fields)
    monkeypatch.setattr(marker.model.arbiter, "predict_verdicts", lambda cases: [verdict])
    detect_file(marker, InputFile(write_file("in.txt", "It is down again. Just what we needed.")), OUTPUT_PATH)
    [row] = read_csv(OUTPUT_PATH)
    assert (fields | {"language": "en"}).items() <= row.items()


def test_input_column_is_never_overwritten(marker):
    path = write_csv("in.csv", [{"text": "Great!", "sarcastic": "no", "Language": "xx"}])
    detect_file(marker, InputFile(path), OUTPUT_PATH)
    [row] = read_csv(OUTPUT_PATH)
    assert (row["sarcastic"], row["Language"]) == ("no", "xx")
    assert (row["deadpan_sarcastic"], row["deadpan_language"]) == ("true", "en")


def test_nested_cell_is_scored_by_its_text_and_written_unchanged(marker):
    record = {"post": {"id": 4, "body": ["Oh ", {"type": "bold", "text": "good"}, "!"]}}
    detect_file(marker, InputFile(write_file("in.json", json.dumps([record]))), Path("out.jsonl"))
    output = json.loads(Path("out.jsonl").read_text())
    assert (output["post"], output["reason"]) == (record["post"], "Oh good!")


def test_rows_of_a_directory_name_their_file(marker):
    for name in ("a.csv", "march/b.csv"):
        write_file(f"export/{name}", "text\nFine.\n")
    detect_file(marker, InputFile(Path("export")), OUTPUT_PATH)
    assert [row["source"] for row in read_csv(OUTPUT_PATH)] == ["a.csv", "march/b.csv"]
    with pytest.raises(DeadpanError, match="would become part of it"):
        detect_file(marker, InputFile(Path("export")), Path("export/out.csv"))


def test_output_cannot_be_a_link_to_the_input(marker, input_path):
    original_content = input_path.read_bytes()
    Path("link.csv").symlink_to(input_path)
    with pytest.raises(DeadpanError, match="is the input"):
        detect_file(marker, InputFile(input_path), Path("link.csv"))
    assert input_path.read_bytes() == original_content


def run_until_interrupted(detector, input_path):
    arbiter = detector.model.arbiter
    detector.batch_size = 3
    arbiter.stop_at = TEXTS[7]
    with pytest.raises(KeyboardInterrupt):
        detect_file(detector, InputFile(input_path), OUTPUT_PATH)
    arbiter.stop_at = None
    arbiter.batches.clear()


def test_interrupted_run_leaves_no_output_and_resumes(marker, input_path):
    run_until_interrupted(marker, input_path)
    journal_path = Path(".out.csv.partial")
    assert not OUTPUT_PATH.exists()
    assert stat.S_IMODE(journal_path.stat().st_mode) == 0o600
    with journal_path.open("ab") as journal:
        journal.write(b"an incomplete line")
    detect_file(marker, InputFile(input_path), OUTPUT_PATH)
    assert sum(marker.model.arbiter.batches, []) == TEXTS[6:]
    assert [row["reason"] for row in read_csv(OUTPUT_PATH)] == TEXTS
    assert not list(Path().glob(".*"))


def test_changed_rows_are_not_resumed(marker, input_path):
    run_until_interrupted(marker, input_path)
    input_path.write_text(input_path.read_text().replace(TEXTS[4], "Edited!"))
    detect_file(marker, InputFile(input_path), OUTPUT_PATH)
    assert [row["reason"] for row in read_csv(OUTPUT_PATH)] == [*TEXTS[:4], "Edited!", *TEXTS[5:]]


def test_resumed_run_retries_transient_failures_and_replays_permanent_ones(asker, server, input_path):
    def respond_until_fatal_error(request):
        text = get_request_text(request)
        if TEXTS[0] in text:
            return build_error_response(503)
        if TEXTS[1] in text:
            return build_refusal_response(request)
        return build_error_response(401) if TEXTS[9] in text else build_valid_response(request)

    detector = Detector(asker.model, asker.run.model_copy(update={"retries": 0}))
    detector.batch_size = 3
    server.script = respond_until_fatal_error
    with pytest.raises(DeadpanError):
        detect_file(detector, InputFile(input_path), OUTPUT_PATH)
    assert not OUTPUT_PATH.exists()

    server.script = build_valid_response
    server.requests.clear()
    detect_file(detector, InputFile(input_path), OUTPUT_PATH)
    assert [row["text"] for row in read_csv(OUTPUT_PATH) if row["error"]] == [TEXTS[1]]
    assert len(server.requests) == 2


def test_context_column_reaches_the_model(asker, server):
    path = write_csv("in.csv", [{"text": "Lovely.", "before": "It broke.\nAgain."}])
    detect_file(asker, InputFile(path, context_column="before"), OUTPUT_PATH)
    assert "<turn>It broke.</turn>\n<turn>Again.</turn>" in get_request_text(server.requests[0])


def test_conversation_options_build_cleaned_context_from_interleaved_rows(asker, server, run_detect):
    rows = [
        ["ticket", "sent", "message"],
        ["t1", "2027-01-04 10:00", "That helps a lot."],
        ["t2", "2027-01-04 09:30", "Where is my order?"],
        ["t1", "2027-01-04 09:45", "<p>Try buying a new one.</p>"],
        ["t1", "2027-01-04 09:00", "My lamp is broken."],
    ]
    write_file("in.csv", format_csv(rows))
    result = run_detect(asker, "--conversation-column", "ticket", "--order-column", "sent")
    [prompt] = [text for text in map(get_request_text, server.requests) if "That helps a lot." in text]
    assert "<turn>My lamp is broken.</turn>\n<turn>Try buying a new one.</turn>" in prompt
    assert "Where is my order?" not in prompt
    assert "text column 'message', conversation column 'ticket', order column 'sent'" in result.stderr
    assert [row["message"] for row in read_csv(OUTPUT_PATH)] == [row[2] for row in rows[1:]]
    assert "needs --conversation-column" in run_detect(asker, "--order-column", "sent").stderr


@pytest.mark.parametrize(("options", "expected_text"), [([], "Great!"), (["--raw"], "<b>Great!</b>")])
def test_raw_option_disables_cleaning(marker, run_detect, options, expected_text):
    write_file("in.csv", "text\n<b>Great!</b>\n")
    assert run_detect(marker, *options).exit_code == 0
    assert marker.model.arbiter.batches == [[expected_text]]


def test_too_many_failures_give_a_nonzero_exit_and_a_complete_output(asker, server, input_path, run_detect):
    def refuse_one_text(request):
        is_refused = TEXTS[0] in get_request_text(request)
        return build_refusal_response(request) if is_refused else build_valid_response(request)

    server.script = refuse_one_text
    result = run_detect(asker)
    assert result.exit_code == 1
    assert "1 of 10 rows failed, more than run.max_failed_share" in result.stderr
    assert len(read_csv(OUTPUT_PATH)) == 10


@pytest.mark.parametrize(("texts", "expected_exit_code"), [(["", "", "Fine."], 0), (["", ""], 1)])
def test_empty_texts_fail_the_run_only_if_no_row_has_a_verdict(marker, run_detect, texts, expected_exit_code):
    write_file("in.csv", format_csv([["id", "text"], *enumerate(texts)]))
    assert run_detect(marker).exit_code == expected_exit_code
