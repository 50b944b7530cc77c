import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from deadpan.errors import DeadpanError
from deadpan.review.labels import LabelConflictError, LabelStore, compute_row_key


def test_row_key_is_frozen_and_ignores_only_whitespace():
    key = compute_row_key("Great, thanks.", ["It broke."])
    assert key == "e20564cd0b2fe5344321b78dccca6642"
    assert key == compute_row_key(" Great,\r\nthanks. ", ["It  broke."])
    assert key != compute_row_key("Great, thanks.", ["It works."])


def test_label_survives_sigkill(tmp_path):
    script = (
        "import os, pathlib, signal; from deadpan.review.labels import LabelStore;"
        "LabelStore(pathlib.Path('store')).set_label('key', True, None); os.kill(os.getpid(), signal.SIGKILL)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == -9
    assert LabelStore(tmp_path / "store").load_labels() == {"key": True}


def test_concurrent_writers_lose_no_label(tmp_path):
    def write_labels(writer_index):
        store = LabelStore(tmp_path)
        for row_index in range(10):
            store.set_label(f"{writer_index}-{row_index}", True, None)

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(write_labels, range(4)))
    assert len(LabelStore(tmp_path).load_labels()) == 40


def test_stale_writer_cannot_overwrite_a_label(tmp_path):
    store = LabelStore(tmp_path)
    store.set_label("key", False, expected=None)
    store.set_label("key", False, expected=None)
    with pytest.raises(LabelConflictError):
        store.set_label("key", True, expected=None)
    assert store.load_labels() == {"key": False}

    store.set_label("key", None, expected=False)
    assert store.load_labels() == {}


def test_store_from_a_later_release_is_rejected(tmp_path):
    with closing(sqlite3.connect(LabelStore(tmp_path).path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(DeadpanError, match="Upgrade deadpan"):
        LabelStore(tmp_path)
