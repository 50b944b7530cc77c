import json
from collections import defaultdict
from pathlib import Path

import pytest
from pydantic import ValidationError
from table_files import format_csv, write_file

from deadpan.data.datasets import get_dataset_inputs, is_shared, load_dataset
from deadpan.data.settings import IngestSettings, SourceSettings
from deadpan.data.tables.cells import parse_label, parse_turns
from deadpan.errors import DeadpanError


def load_source(content=None, ingest=None, path="a.csv", require_labels=True, **settings):
    if content is not None:
        write_file(path, content)
    sources = {"mine": SourceSettings(path=Path(path).absolute(), **settings)}
    return load_dataset("mine", sources, ingest or IngestSettings(), (), require_labels=require_labels)


def get_context_texts(row):
    return [turn.text for turn in row.example.context]


@pytest.mark.parametrize(
    ("cells", "expected_label"),
    [
        ([1, 1.0, True, "1", "1.0", "1,0", "1.00E+00", " Yes ", "TRUE", "Sarcastic", "SARCASM"], True),
        ([0, 0.0, False, "0", "0.0", "no", "FALSE", "not sarcastic", "Non-Sarcastic", "NOT_SARCASM"], False),
        ([2, -1, 0.5, "-1", "maybe", "NA", "nan", "inf", "", None], None),
    ],
)
def test_label_spellings_are_parsed_and_never_guessed(cells, expected_label):
    assert {parse_label(cell) for cell in cells} == {expected_label}


@pytest.mark.parametrize("cell", ["a\r\n\nb", '["a", "b"]', "['a', 'b']", ["a", {"text": "b", "speaker": "Kim"}]])
def test_context_cell_is_lines_or_a_list(cell):
    assert [turn.text for turn in parse_turns(cell)] == ["a", "b"]


def test_row_keeps_its_context_speaker_raw_text_and_other_columns():
    columns = {"id": "no", "text": "says", "context": "before", "speaker": "who", "label": "joke"}
    [row], info = load_source('no,says,before,who,joke,team\n007,Oh  great ,"a\nb",Kim,yes,red\n', **columns)
    assert (row.example.id, row.example.text, row.raw, row.label) == ("007", "Oh great", "Oh  great ", True)
    assert (get_context_texts(row), row.example.speaker) == (["a", "b"], "Kim")
    assert (row.meta, info.shared) == ({"team": "red"}, False)
    assert "text column 'says'" in " ".join(info.format_summary())


def test_rows_without_text_or_label_are_listed():
    rows, info = load_source("text,label\na,1\nb,\n ,0\nc,0\n<p></p>,1\n")
    assert [row.example.text for row in rows] == ["a", "c"]
    assert info.notes == ["Left out 1 row(s) with no label: row-3.", "Left out 2 row(s) with no text: row-4, row-6."]


@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        (
            "text,label\na,?\nb,maybe\nc,?\n",
            r"'\?' \(2 row\(s\): row-2, row-4\), 'maybe' \(1 row\(s\): row-3\). Write 1",
        ),
        ("text,label,split\na,1,B\n", r"a.csv, row 2: 'B' is not a split. Write train, val or test"),
        ("text,mood\na,1\n", r"a.csv has no label column. Its columns are 'text', 'mood'"),
        ("id,sent,label\n1,2027-01-04,1\n", r"a.csv has no text column. Its columns are 'id', 'sent', 'label'"),
        ("text,label\na,\n", r"no row with both a text and a label"),
        ("text,label,split\na,1,train\nb,,test\n", r"None of the 1 test rows of mine .* Label them"),
    ],
)
def test_invalid_source_is_refused_with_a_remedy(content, expected_message):
    with pytest.raises(DeadpanError, match=expected_message):
        load_source(content)


def test_label_column_is_optional_if_labels_are_not_required():
    rows, info = load_source("text\na\nb\n", require_labels=False)
    assert [(row.example.text, row.label, row.split) for row in rows] == [("a", None, "train"), ("b", None, "train")]
    assert info.kept == {"train": 2}


def test_unlabelled_row_is_never_tested_and_reveals_no_test_row():
    content = "thread,text,label,split\n1,a,,\n2,b,1,test\n2,c,,\n3,d,0,train\n4,e,,test\n"
    rows, _ = load_source(content, require_labels=False, conversation="thread")
    assert [(row.example.text, row.label, row.fold) for row in rows] == [
        ("a", None, None),
        ("b", True, 0),
        ("d", False, None),
    ]


def test_source_is_cleaned_unless_it_is_raw():
    text = "<p>Fish &amp; chips, cold again.</p>"
    content = format_csv([["text", "context", "label"], [text, "<b>Enjoy</b>", 1]])
    [cleaned_row], _ = load_source(content)
    [raw_row], _ = load_source(content, raw=True)
    assert (cleaned_row.example.text, cleaned_row.raw) == ("Fish & chips, cold again.", text)
    assert get_context_texts(cleaned_row) == ["Enjoy"]
    assert (raw_row.example.text, get_context_texts(raw_row)) == (text, ["<b>Enjoy</b>"])


def test_dotted_paths_select_text_and_label():
    records = [{"post": {"body": "Superb.", "votes": 3}, "review": {"ironic": True}}]
    [row], _ = load_source(json.dumps(records), path="a.json", text="post.body", label="review.ironic")
    assert (row.example.text, row.label, row.meta) == ("Superb.", True, {})


def test_each_shard_gives_unique_ids_and_is_an_input():
    shards = [write_file(f"parts/{name}.csv", f"text,label\n{name},1\n").absolute() for name in "ab"]
    rows, _ = load_source(path="parts/*.csv")
    assert [row.example.id for row in rows] == ["a.csv/row-2", "b.csv/row-2"]
    sources = {"mine": SourceSettings(path=Path("parts").absolute())}
    assert get_dataset_inputs("mine", sources, IngestSettings(), ()).files == shards


def test_test_file_is_the_test_split():
    test_path = write_file("b.jsonl", '{"text": "b", "label": false}\n').absolute()
    rows, _ = load_source("text,label\na,1\nB!,0\n", test=test_path)
    assert [(row.example.id, row.split) for row in rows] == [("row-2", "train"), ("test-row-1", "test")]


@pytest.mark.parametrize("strategy", [None, "random", "kfold"])
@pytest.mark.parametrize(
    ("column", "settings"),
    [
        ("split_group", {}),
        ("thread", {"group": "thread"}),
        ("thread", {"conversation": "thread"}),
        ("thread", {"conversation": "thread", "group": "customer"}),
    ],
)
def test_group_or_conversation_is_in_one_split(column, settings, strategy):
    records = [[f"text {index}", index % 2, index % 60, index // 60 * 30 + index % 30] for index in range(300)]
    content = format_csv([["text", "label", column, "customer"], *records])
    rows, _ = load_source(content, IngestSettings(split=strategy), **settings)
    partitions_by_thread = defaultdict(set)
    for row, record in zip(rows, records, strict=True):
        partitions_by_thread[record[2]].add((row.split, row.fold))
    assert {len(partitions) for partitions in partitions_by_thread.values()} == {1}
    assert len(set.union(*partitions_by_thread.values())) > 1


def test_conversation_includes_unlabelled_turns_in_order_with_their_speakers():
    content = (
        "thread,at,who,text,label\nt1,3,kim,Perfect.,1\nt2,1,lee,Hello.,0\nt1,2,bot,Restart it.,\nt1,1,kim,Help.,\n"
    )
    [reply, greeting], _ = load_source(content, conversation="thread", order="at", speaker="who")
    assert [(turn.speaker, turn.text) for turn in reply.example.context] == [("kim", "Help."), ("bot", "Restart it.")]
    assert greeting.example.context == ()


def test_given_split_that_divides_a_conversation_is_refused():
    with pytest.raises(DeadpanError, match=r"row-2 \(train\) and row-3 \(test\) are in one conversation"):
        load_source("thread,text,label,split\nt1,a,1,train\nt1,b,0,test\n", conversation="thread")


def test_order_column_errors_name_the_setting_or_the_row():
    with pytest.raises(ValidationError, match="requires `conversation`"):
        SourceSettings(path="a.csv", order="at")
    with pytest.raises(DeadpanError, match="a.csv, row 3, column 'at': The order value is empty"):
        load_source("thread,at,text,label\nt1,1,a,1\nt1,,b,0\n", conversation="thread", order="at")


def test_clips_are_found_by_column_or_id_and_their_content_is_hashed():
    clip = write_file("clips/a_u.wav", b"one").absolute()
    [row], first_info = load_source("file,from,label\nclips/a_u.wav,1:23.5,1\n", media="file", start="from")
    assert (Path(row.example.media.path), row.example.media.start) == (clip, 83.5)
    clip.write_bytes(b"two")
    rows, second_info = load_source("id,text,label\na,x,1\nb,y,0\n", IngestSettings(clips=clip.parent))
    assert [row.example.media and Path(row.example.media.path) for row in rows] == [clip, None]
    assert first_info.media_hash != second_info.media_hash
    assert "A clip was found for 1 of 2 rows." in second_info.notes


def test_source_is_private_unless_it_sets_share():
    sources = {"public": SourceSettings(path="a", share=True), "private": SourceSettings(path="b")}
    assert [is_shared(name, sources) for name in ("public", "private", "", "sample")] == [True, False, False, True]


def test_invalid_dataset_name_gets_a_remedy():
    with pytest.raises(DeadpanError, match="Did you mean 'semeval2018'"):
        get_dataset_inputs("semeval", {}, IngestSettings(), ())
    with pytest.raises(DeadpanError, match="name of a built-in dataset"):
        get_dataset_inputs("mustard", {"mustard": SourceSettings(path="a")}, IngestSettings(), ())


def test_sample_has_both_classes_in_both_splits_and_states_its_origin():
    rows, info = load_dataset("sample", {}, IngestSettings(), ())
    assert len({(row.split, row.label) for row in rows}) == 4
    assert "model-labelled" in " ".join(info.format_summary())
