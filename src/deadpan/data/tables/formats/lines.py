"""Decompresses and decodes a file into lines."""

import codecs
from collections.abc import Callable, Iterator
from compression import bz2, gzip, lzma, zlib, zstd
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, TextIO

from deadpan.data.tables.table import MAX_LINE_CHARACTERS
from deadpan.errors import DeadpanError

DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".zst": zstd.open, ".bz2": bz2.open, ".xz": lzma.open}
ENCODING_REMEDY = "Save it as UTF-8, or name its encoding (often cp1252 or utf-16) with --encoding or `encoding:`."


def get_format_extension(path: Path) -> str:
    """Return the lower-case extension that precedes any compression extension."""
    extension = path.suffix.lower()
    return Path(path.stem).suffix.lower() if extension in DECOMPRESSORS else extension


def open_text_file(path: Path, encoding: str, errors: str = "strict") -> TextIO:
    """Open a file that may be compressed, without translating its line endings."""
    codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    open_file = DECOMPRESSORS.get(path.suffix.lower(), open)
    return open_file(path, "rt", encoding=codec, errors=errors, newline="")


def read_lines(path: Path, encoding: str, max_length: int = MAX_LINE_CHARACTERS) -> Iterator[str]:
    """Yield each line with its line ending, and refuse one of over `max_length` characters."""
    try:
        with open_text_file(path, encoding) as file:
            for number, line in enumerate(iter(partial(file.readline, max_length + 1), ""), 1):
                if len(line) > max_length:
                    raise DeadpanError(f"{path}, line {number} has over {max_length:,} characters. Split it into rows.")
                if "\0" in line:
                    raise DeadpanError(
                        f"{path}, line {number} has a NUL byte, so it is not {encoding} text. {ENCODING_REMEDY}"
                    )
                yield line
    except LookupError:
        raise DeadpanError(f"{encoding!r} is not a text encoding. Use one such as utf-8, cp1252 or utf-16.") from None
    except UnicodeError:
        number = find_undecodable_line(path, encoding)
        raise DeadpanError(f"{path}, line {number} is not {encoding} text. {ENCODING_REMEDY}") from None
    except (OSError, EOFError, zlib.error, zstd.ZstdError, lzma.LZMAError) as error:
        raise DeadpanError(f"{path} cannot be read: {error}. Copy or export it again.") from None


def find_undecodable_line(path: Path, encoding: str) -> int:
    """Return the number of the first line with bytes that are invalid in `encoding`."""
    with suppress(UnicodeError, EOFError), open_text_file(path, encoding, errors="replace") as file:
        for number, line in enumerate(file, 1):
            if "\ufffd" in line:
                return number
    return 1
