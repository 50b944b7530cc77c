"""A public corpus, and its files at a pinned commit on GitHub."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from deadpan.data.dataset_info import NO_TEXT, DatasetInfo
from deadpan.data.example import Row
from deadpan.data.sources import build_row
from deadpan.data.splits import Split
from deadpan.data.tables.reader import open_table
from deadpan.errors import DeadpanError, DownloadError
from deadpan.workspace import get_state_directory, write_atomically

UPSTREAM_URL = "https://raw.githubusercontent.com"
DOWNLOAD_TIMEOUT_SECONDS = 60
NO_TERMS = "None stated."
PRETRAINING_NOTE = "A bundled model was trained on the training rows, so any other split leaks test rows to `local`."


@dataclass(frozen=True)
class Corpus:
    """A public dataset.

    Args:
        info: Its credit, terms and notes.
        read: Yields its rows.
        genre: What prompts call one of its texts. It is part of LLM cache keys.
        language: The language of its texts, or None if `read` sets one for each row.
        label_definition: What the positive label means, for prompts.
    """

    info: DatasetInfo
    read: Callable[[], Iterable[Row]]
    genre: str
    language: str | None = "en"
    label_definition: str = ""

    def read_rows(self, info: DatasetInfo) -> Iterator[Row]:
        """Yield the rows that have a text, and count all rows in `info`."""
        for row in self.read():
            info.count_row(row.split)
            if not row.example.text:
                info.exclude_row(row.example.id, NO_TEXT)
                continue
            fields = {
                "genre": self.genre,
                "language": self.language or row.example.language,
                "label_definition": self.label_definition,
            }
            yield row.model_copy(update={"example": row.example.model_copy(update=fields)})


@dataclass(frozen=True)
class PinnedFile:
    """A file on GitHub.

    Args:
        path: Its location, as `owner/repo/commit/path`.
        sha256: The hexadecimal hash of its content.
    """

    path: str
    sha256: str

    def fetch(self) -> Path:
        """Return the verified file from the mirror if one is set, or else from the download cache."""
        mirror = os.environ.get("DEADPAN_MIRROR")
        if mirror:
            # `dvc exp run --temp` runs in a copy, so a relative mirror is resolved against the original workspace.
            file = Path(os.environ.get("DVC_ROOT", ""), mirror, self.path)
            if not file.is_file():
                raise DeadpanError(f"{file} is missing. Add it to the mirror, or unset DEADPAN_MIRROR to download it.")
        else:
            file = get_state_directory() / "corpora" / self.path
        if file.is_file():
            self.verify_content(file.read_bytes(), str(file), remedy="Delete it, and fetch it again.")
        else:
            with write_atomically(file) as temporary_path:
                temporary_path.write_bytes(self.download())
        return file

    def download(self) -> bytes:
        """Download and verify the file. A network fault raises `DownloadError`, which callers may retry."""
        from http.client import HTTPException
        from urllib.parse import quote
        from urllib.request import urlopen

        url = f"{UPSTREAM_URL}/{quote(self.path)}"
        remedy = "Try again, or set DEADPAN_MIRROR to a directory that contains it as owner/repo/commit/path."
        try:
            with urlopen(url, timeout=DOWNLOAD_TIMEOUT_SECONDS) as response:
                content: bytes = response.read()
        except (OSError, HTTPException) as error:
            raise DownloadError(f"Could not download {url}: {error}. {remedy}") from None
        self.verify_content(content, url, remedy)
        return content

    def verify_content(self, content: bytes, location: str, remedy: str) -> None:
        """Raise `DeadpanError` unless `content` has the pinned hash."""
        if hashlib.sha256(content).hexdigest() != self.sha256:
            raise DeadpanError(f"Wrong SHA-256: {location} is not the pinned file. {remedy}")

    def read_records(self) -> list[dict[str, Any]]:
        """Return each row's cells by column name."""
        return [cells for _, cells in open_table(self.fetch()).iter_rows()]

    def read_rows(self, split: Split, text_column: str, label_column: str) -> Iterator[Row]:
        """Yield rows that have only a text and a label. An ID such as `test-0` gives the row's index in the file."""
        for index, record in enumerate(self.read_records()):
            yield build_row(f"{split}-{index}", record[text_column], record[label_column] == "1", split)
