import gzip
import json
from threading import Event

import pytest
from fastapi.testclient import TestClient
from ruamel.yaml import YAML
from scripted import build_error_response
from workspaces import read_csv, wait_until, write_csv

from deadpan.data.tables.reader import open_table
from deadpan.inference.input_file import InputFile
from deadpan.review import document, queries
from deadpan.review.scoring import FIRST_BATCH_SIZE


def create_client(app):
    return TestClient(app, base_url="http://127.0.0.1:8000/api")


@pytest.fixture
def client(open_review, tickets_path):
    _, app = open_review(tickets_path)
    return create_client(app)


def set_label(client, index, label, expected=None):
    [row] = client.get("rows", params={"index": index}).json()
    return client.put(f"labels/{row['key']}", json={"label": label, "expected": expected})


def get_matches(client, **query):
    return client.get("matches", params=query).json()["indices"]


def write_numbered_texts(path, row_count):
    return write_csv(path, [{"text": f"Ticket number {index}{'!?.'[index % 3]}"} for index in range(row_count)])


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({}, [1, 4, 2, 0, 5, 3]),
        ({"sort": "least_sarcastic", "limit": 3}, [0, 5, 2]),
        ({"sort": "least_certain", "limit": 1}, [2]),
        ({"verdict": "sarcastic"}, [1, 4]),
        ({"verdict": "sarcastic", "threshold": 0.4}, [1, 4, 2]),
        ({"verdict": "sincere", "sort": "file"}, [0, 2, 5]),
        ({"verdict": "failed"}, [3]),
        ({"search": "BROKEN it's"}, [1]),
        ({"search": "absent"}, []),
        ({"grouping": 0, "group": 2}, [4, 5]),
        ({"label": "labelled"}, [4, 0, 5]),
        ({"label": "corrected"}, [4]),
        ({"label": "unlabelled"}, [1, 2, 3]),
    ],
)
def test_rows_are_filtered_and_sorted(client, query, expected):
    set_label(client, 0, False)
    set_label(client, 4, False)
    assert get_matches(client, **query) == expected


def test_threshold_changes_the_flagged_count_and_the_confusion_matrix(client):
    for index, label in {0: False, 1: True, 2: True, 3: True, 4: False}.items():
        set_label(client, index, label)

    summary = client.get("summary").json()
    assert (summary["distribution"]["flagged_count"], summary["distribution"]["scored_count"]) == (2, 5)
    assert summary["confusion"] == {
        "true_positives": 1,
        "false_positives": 1,
        "false_negatives": 1,
        "true_negatives": 1,
    }
    summary = client.get("summary", params={"threshold": 0.45}).json()
    assert summary["distribution"]["flagged_count"] == 3
    assert (summary["confusion"]["true_positives"], summary["confusion"]["false_negatives"]) == (2, 0)


def test_breakdown_gives_each_group_its_distribution(client):
    assert client.get("status").json()["file"]["groupings"] == ["created", "team"]
    groups = client.get("breakdown", params={"grouping": 1}).json()["groups"]
    shipping = next(group["distribution"] for group in groups if group["name"] == "shipping")
    assert (shipping["scored_count"], shipping["flagged_count"]) == (3, 1)
    assert {bin_index: count for bin_index, count in enumerate(shipping["counts"]) if count} == {2: 2, 18: 1}


def test_queue_mixes_likely_uncertain_and_random_rows_and_skips_labelled_ones(open_review, tmp_path):
    _, app = open_review(write_numbered_texts(tmp_path / "texts.csv", 300))
    client = create_client(app)
    first_rows = client.post("queue", json=[]).json()
    endings = [row["text"][-1] for row in first_rows]
    assert len(first_rows) == 30
    assert min(endings.count("!"), endings.count("?")) >= 10
    assert "." in endings

    indices = [row["index"] for row in first_rows]
    for index in indices[:15]:
        set_label(client, index, True)
    next_rows = client.post("queue", json=indices[15:]).json()
    assert len(next_rows) == 30
    assert {row["index"] for row in next_rows}.isdisjoint(indices)


def test_labels_and_verdicts_carry_over_to_a_longer_export(client, open_review, tickets_path, tmp_path, marker):
    set_label(client, 1, False)
    records = [{"text": "A new ticket."}, *reversed(read_csv(tickets_path))]
    new_path = tmp_path / "export (2).jsonl"
    new_path.write_text("\n".join(map(json.dumps, records)))
    marker.model.arbiter.batches.clear()

    _, app = open_review(new_path)
    assert get_matches(create_client(app), label="labelled") == [5]
    assert marker.model.arbiter.batches == [["A new ticket."]]


def test_conflicting_label_gets_status_409(client):
    set_label(client, 1, True)
    assert set_label(client, 1, False).status_code == 409
    assert list(client.get("labels").json().values()) == [True]


def test_scoring_can_be_read_cancelled_and_resumed(open_review, marker, tmp_path, monkeypatch):
    session, app = open_review()
    client = create_client(app)
    second_batch_started, released = Event(), Event()
    detect_examples = marker.detect_examples

    def block_after_first_batch(examples):
        if marker.model.arbiter.batches:
            second_batch_started.set()
            released.wait(60)
        return detect_examples(examples)

    monkeypatch.setattr(marker, "detect_examples", block_after_first_batch)
    session.open_file(InputFile(write_numbered_texts(tmp_path / "texts.csv", 200)))
    assert second_batch_started.wait(60)
    file = client.get("status").json()["file"]
    assert (file["state"], file["processed_count"]) == ("running", FIRST_BATCH_SIZE)
    first_row, last_row = client.get("rows", params={"index": [0, 199]}).json()
    assert (first_row["verdict"]["sarcastic"], last_row["verdict"]) == (True, None)

    client.post("scoring/cancel")
    released.set()
    session.scorer.wait()
    assert client.get("status").json()["file"]["state"] == "stopped"
    assert "had not been scored" in client.get("export/scored", params={"format": "csv"}).text

    client.post("scoring/resume")
    session.scorer.wait()
    assert client.get("status").json()["file"]["state"] == "finished"
    assert sum(map(len, marker.model.arbiter.batches)) == 200


def test_llm_error_stops_scoring_with_its_cause(open_review, tickets_path, asker, server):
    server.script = lambda request: build_error_response(401)
    session, app = open_review(tickets_path, asker)
    file = create_client(app).get("status").json()["file"]
    assert file["state"] == "stopped"
    assert "key" in file["error"]

    server.script = lambda request: None
    session.resume_scoring()
    session.scorer.wait()
    assert (session.scorer.state, session.scorer.error) == ("finished", None)


@pytest.mark.parametrize("extension", ["csv", "tsv", "jsonl", "parquet", "xlsx"])
def test_scored_export_uses_the_rows_as_they_were_opened(client, tickets_path, tmp_path, extension):
    input_rows = read_csv(tickets_path)
    tickets_path.write_text("text\nreplaced\n")
    set_label(client, 4, False)
    output_path = tmp_path / f"scored.{extension}"
    output_path.write_bytes(client.get("export/scored", params={"format": extension, "threshold": 0.4}).content)

    rows = [cells for _, cells in open_table(output_path, text_column="text").iter_rows()]
    assert [row["text"] or "" for row in rows] == [row["text"] for row in input_rows]
    assert [str(rows[2][column]).lower() for column in ("sarcastic", "flagged")] == ["false", "true"]
    assert [str(rows[4][column]).lower() for column in ("probability", "label")] == ["0.9", "false"]
    assert tickets_path.read_text() == "text\nreplaced\n"


def test_exported_labels_keep_conversations_together(open_review, tmp_path):
    records = [{"chat": "a", "text": "=Refunded."}, {"chat": "b", "text": "Hello."}, {"chat": "a", "text": "Perfect!"}]
    _, app = open_review(write_csv(tmp_path / "chats.csv", records), conversation_column="chat")
    client = create_client(app)
    set_label(client, 2, False)

    [record] = map(json.loads, client.get("export/labels").text.splitlines())
    assert (record["text"], record["label"], record["split_group"]) == ("Perfect!", 0, "a")
    assert [turn["text"] for turn in record["context"]] == ["=Refunded."]
    snippet = client.get("status").json()["label_source"]["snippet"]
    assert YAML().load(snippet)["sources"] == {"reviewed": {"path": "data/chats-labels.jsonl"}}


def test_upload_with_ambiguous_columns_keeps_the_open_file_until_one_is_chosen(client):
    content = gzip.compress("comment,response\nCafé was closed again!,We are sorry about that.\n".encode())
    source = client.post("sources", params={"name": "new.csv.gz"}, content=content).json()
    assert source["error"].startswith("new.csv.gz")
    assert source["columns"] == ["comment", "response"]
    assert client.get("status").json()["file"]["name"] == "tickets.csv"

    assert client.post(f"sources/{source['source_id']}", json={"text": "comment"}).json() == {"error": None}
    assert client.get("rows", params={"index": 0}).json()[0]["text"] == "Café was closed again!"


def test_file_over_the_row_limit_is_rejected(client, monkeypatch):
    monkeypatch.setattr(document, "MAX_ROW_COUNT", 1)
    source = client.post("sources", params={"name": "new.csv"}, content=b"text\nOne.\nTwo.\n").json()
    assert "over 1 rows" in source["error"]


@pytest.mark.parametrize("name", ["../outside.csv", "..", ""])
def test_upload_name_must_be_a_file_name(client, name):
    assert client.post("sources", params={"name": name}, content=b"text\nOne.\n").status_code == 400


@pytest.mark.parametrize(
    "headers", [{"Origin": "https://example.com"}, {"Host": "example.com"}, {"Sec-Fetch-Site": "same-site"}]
)
def test_other_sites_can_neither_read_nor_change_anything(client, headers):
    [row] = client.get("rows", params={"index": 1}).json()
    responses = [
        client.put(f"labels/{row['key']}", json={"label": True, "expected": None}, headers=headers),
        client.post("sources?name=new.csv", content=b"text\nOne.\n", headers=headers),
        client.post("training", headers=headers),
        client.get("export/scored?format=csv", headers=headers),
        client.get("rows?index=1", headers=headers),
    ]
    assert {response.status_code for response in responses} == {403}
    assert client.get("labels").json() == {}


def test_training_needs_both_labels(client):
    set_label(client, 1, True)
    response = client.post("training")
    assert response.status_code == 400
    assert "1 as sarcastic and 0 as not sarcastic" in response.json()["detail"]


def test_training_can_be_cancelled(open_review, tmp_path):
    session, app = open_review(write_numbered_texts(tmp_path / "texts.csv", 10))
    for index, row_key in enumerate(session.scorer.document.row_keys):
        session.label_store.set_label(row_key, index % 2 == 0, expected=None)
    client = create_client(app)
    client.post("training")
    assert "already running" in client.post("training").json()["detail"]
    wait_until((session.training_run.workspace / "training.log").exists)

    client.post("training/cancel")
    assert client.get("status").json()["training"]["state"] == "cancelled"
    assert client.post("training/switch").status_code == 400


def test_first_rows_are_scored_and_labelled_while_the_rest_is_read(open_review, marker, resume_reading, tmp_path):
    session, app = open_review(write_numbered_texts(tmp_path / "long.csv", 12))
    client = create_client(app)
    preview = client.get("status").json()["file"]
    assert (preview["row_count"], preview["is_complete"]) == (4, False)
    assert get_matches(client, verdict="sarcastic") == [0, 3]
    set_label(client, 3, False)

    resume_reading.set()
    assert len(client.get("export/scored", params={"format": "jsonl"}).text.splitlines()) == 12
    session.scorer.wait()
    file = client.get("status").json()["file"]
    assert (file["id"], file["row_count"], file["is_complete"]) == (preview["id"], 12, True)
    assert get_matches(client, verdict="sarcastic") == [0, 3, 6, 9]
    assert get_matches(client, label="corrected") == [3]
    assert sum(map(len, marker.model.arbiter.batches)) == 12


def test_cancellation_during_reading_is_kept(open_review, resume_reading, tmp_path):
    session, _ = open_review(write_numbered_texts(tmp_path / "long.csv", 12))
    session.cancel_scoring()
    resume_reading.set()

    scorer = session.require_complete_scorer()
    assert (scorer.state, scorer.processed_count) == ("stopped", 4)


def test_file_opened_during_reading_stays_open(open_review, resume_reading, tmp_path):
    session, _ = open_review(write_numbered_texts(tmp_path / "long.csv", 12))
    session.open_file(InputFile(write_numbered_texts(tmp_path / "short.csv", 3)))
    resume_reading.set()
    session._reader.join()

    assert session.scorer.document.input_file.path.name == "short.csv"


def test_error_after_the_first_rows_is_shown_and_prevents_a_partial_export(
    open_review, resume_reading, monkeypatch, tmp_path
):
    monkeypatch.setattr(document, "MAX_ROW_COUNT", 11)
    _, app = open_review(write_numbered_texts(tmp_path / "long.csv", 12))
    client = create_client(app)
    resume_reading.set()

    response = client.get("export/scored", params={"format": "csv"})
    assert response.is_client_error
    assert "has over 11 rows" in response.text
    assert "Only the first 4 rows are open" in client.get("status").json()["file"]["error"]


def test_queue_finds_the_informative_rows_of_a_file_larger_than_its_pool(open_review, monkeypatch, tmp_path):
    monkeypatch.setattr(queries, "QUEUE_POOL_SIZE", 20)
    texts = [f"Ticket number {index}{mark}" for index, mark in enumerate("." * 200 + "!" * 10 + "?" * 10)]
    _, app = open_review(write_csv(tmp_path / "long.csv", [{"text": text} for text in texts]))

    indices = [row["index"] for row in create_client(app).post("queue", json=[]).json()]

    assert len(set(indices)) == queries.QUEUE_SIZE
    assert set(range(200, 220)) <= set(indices)
