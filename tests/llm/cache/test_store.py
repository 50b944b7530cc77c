"""The cache on disk: shared between processes, and intact or clearly reported after a storage error."""

import pickle
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from scripted import make_texts, run_method

from deadpan.errors import DeadpanError
from deadpan.llm.cache.store import DiskResponseCache
from deadpan.llm.settings import RunSettings

SCORING_SCRIPT = """
import sys
from scripted import RunSettings, build_method, make_texts, run_method
method = build_method({"method": "zero_shot", "llm": {"base_url": sys.argv[1], "model": "ours"}})
print("ready", flush=True)
input()
print([trace.rationales for trace in run_method(method, make_texts(60), RunSettings(concurrency=8))])
"""


class FileCreatingPickle:
    def __reduce__(self):
        return Path("unpickled").touch, ()


def run_processes_together(server, process_count):
    """Start the scoring script in several processes at the same moment, and return their outputs."""
    command = [sys.executable, "-c", SCORING_SCRIPT, server.url]
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "cwd": Path(__file__).parents[2]}
    processes = [subprocess.Popen(command, **options) for _ in range(process_count)]
    assert [process.stdout.readline() for process in processes] == ["ready\n"] * process_count
    for process in processes:
        print(file=process.stdin, flush=True)
    return [process.communicate()[0] for process in processes]


def get_database_path():
    with DiskResponseCache() as store:
        return store.directory / "cache.db"


def update_answers(assignments, *parameters):
    with closing(sqlite3.connect(get_database_path())) as connection, connection:
        connection.execute(f"UPDATE Cache SET {assignments} WHERE key LIKE 'answer %'", parameters)


def overwrite_database(start_fraction):
    path = get_database_path()
    content = path.read_bytes()
    path.write_bytes(content[: int(start_fraction * len(content))].ljust(len(content), b"\xff"))


def test_two_processes_pay_for_each_answer_once(server):
    server.latency = 0.1
    server.script = lambda request: {"rationale": f"Reply {len(server.requests)}."}
    first_output, second_output = run_processes_together(server, 2)
    assert first_output == second_output != ""
    assert len(server.requests) == 60


def test_full_disk_stops_the_run_and_loses_no_stored_answer(server):
    method = server.build_method("zero_shot")
    first_traces = run_method(method, make_texts(20))
    with DiskResponseCache() as store:
        store.entries._sql("PRAGMA max_page_count = 1")  # SQLite now fails as it does on a full disk
        with pytest.raises(DeadpanError, match="disk is full.*Answers stored so far are kept"):
            run_method(method, make_texts(200), RunSettings(concurrency=4), store=store)
        assert len(server.requests) <= len(list(store.iter_entries())) + 2 * 4
    assert run_method(method, make_texts(200))[:20] == first_traces


def test_pickled_entry_is_rejected_without_being_loaded(server):
    run_method(server.build_method("zero_shot"), make_texts(1))
    update_answers("mode = 4, value = ?", pickle.dumps(FileCreatingPickle()))
    with pytest.raises(DeadpanError, match="did not write"):
        run_method(server.build_method("zero_shot"), make_texts(1))
    assert not Path("unpickled").exists()


@pytest.mark.parametrize(
    "corrupt_cache",
    [
        lambda: overwrite_database(0),
        lambda: overwrite_database(0.5),
        lambda: update_answers("value = '{'"),
        lambda: update_answers("value = CAST(x'fffe' AS TEXT)"),
    ],
    ids=["header", "pages", "invalid JSON", "invalid UTF-8"],
)
def test_corrupt_cache_is_reported_with_its_remedy_before_any_call(server, corrupt_cache):
    run_method(server.build_method("zero_shot"), make_texts(100))
    corrupt_cache()
    with pytest.raises(DeadpanError, match=r"cache in .*calls: it is corrupt.*deadpan cache pull"):
        # The session does not own this cache, as in a detector.
        run_method(server.build_method("zero_shot"), make_texts(100), store=DiskResponseCache())
    assert len(server.requests) == 100


def test_cache_holds_no_request_text(server):
    run_method(server.build_method(), ["Another zeppelin delay."])
    content = get_database_path().read_bytes()
    assert b"Scripted" in content
    assert b"zeppelin" not in content
