"""Loads and searches a glossary, or a directory of glossaries and documents."""

import filecmp
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

from deadpan.data.example import normalise_text
from deadpan.data.tables.cells import format_cell
from deadpan.data.tables.reader import open_table
from deadpan.errors import DeadpanError
from deadpan.knowledge.passages import Bm25Index, Passage, split_into_passages
from deadpan.knowledge.settings import BUNDLED_GLOSSARY_PATH
from deadpan.knowledge.tokenization import extract_content_words, tokenise
from deadpan.workspace import TEMPLATE_DIRECTORY, resolve_resource_path

DOCUMENT_EXTENSIONS = (".txt", ".md")
GLOSSARY_EXTENSIONS = (".csv", ".tsv", ".jsonl", ".parquet", ".xlsx")


class LocalCorpus:
    """Passages that can be looked up by title or searched.

    Args:
        passages: Glossary entries, titled by headword, and parts of documents, titled by file name.
    """

    def __init__(self, passages: list[Passage]) -> None:
        self.passages = passages
        self.entries_by_title: dict[str, Passage] = {}
        for passage in passages:
            self.entries_by_title.setdefault(passage.title.lower(), passage)

    @cached_property
    def index(self) -> Bm25Index:
        return Bm25Index(self.passages)

    @cached_property
    def headwords_by_first_token(self) -> dict[str, list[str]]:
        """The headwords, grouped by first token. Those without a token, such as emoji, have the key ""."""
        headwords: dict[str, list[str]] = {}
        for headword in self.entries_by_title:
            headwords.setdefault(next(iter(tokenise(headword)), ""), []).append(headword)
        return headwords

    def find_entry(self, word: str) -> Passage | None:
        """Return the first passage whose title is `word`, ignoring case."""
        return self.entries_by_title.get(word.lower())

    def find_candidate_headwords(self, text: str) -> list[str]:
        """Return the headwords whose first token occurs in `text`."""
        tokens = [*tokenise(text), ""]
        return [headword for token in tokens for headword in self.headwords_by_first_token.get(token, ())]

    def find_relevant_passages(self, query: str, limit: int) -> list[Passage]:
        """Return the query's own entry, then the passages with more than half of its content words, best first.

        Args:
            query: A keyword or a short phrase.
            limit: The maximum number of passages.
        """
        entry = self.find_entry(query)
        content_words = extract_content_words(query)
        if not content_words:
            return [entry] if entry else []
        matches = (
            passage
            for passage in self.index.rank_passages(query)
            if passage != entry and 2 * len(content_words.intersection(passage.tokens)) > len(content_words)
        )
        return [entry, *islice(matches, limit - 1)] if entry else list(islice(matches, limit))


def is_bundled_glossary(path: Path) -> bool:
    """Return whether `path` is the default `search.path` and still has the content that deadpan ships."""
    if path != BUNDLED_GLOSSARY_PATH:
        return False
    workspace_copy = resolve_resource_path(path)
    return workspace_copy.is_file() and filecmp.cmp(workspace_copy, TEMPLATE_DIRECTORY / path, shallow=False)


def open_local_corpus(path: Path) -> LocalCorpus:
    """Return the corpus at `path`, which is absolute or relative to the workspace."""
    path = resolve_resource_path(path)
    if not path.exists():
        raise DeadpanError(f"{path} does not exist. Set search.path to a glossary or a directory of documents.")
    return read_local_corpus(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=4)
def read_local_corpus(path: Path, modification_time_ns: int) -> LocalCorpus:
    """Read the corpus at `path`, once for each `modification_time_ns`. Hidden files are skipped."""
    base_directory, files = (path, sorted(path.rglob("*"))) if path.is_dir() else (path.parent, [path])
    passages: list[Passage] = []
    for file in files:
        relative_path = file.relative_to(base_directory)
        if not file.is_file() or any(part.startswith(".") for part in relative_path.parts):
            continue
        source = f"local: {relative_path.as_posix()}"
        if file.suffix.lower() in DOCUMENT_EXTENSIONS:
            passages += read_document(file, source)
        elif file.suffix.lower() in GLOSSARY_EXTENSIONS:
            passages += read_glossary(file, source)
    if not passages:
        raise DeadpanError(
            f"search.path: {path} contains nothing to search. Expected a table with the columns word and definition "
            f"({', '.join(GLOSSARY_EXTENSIONS)}), or a directory of such tables and of documents "
            f"({', '.join(DOCUMENT_EXTENSIONS)})."
        )
    return LocalCorpus(passages)


def read_document(path: Path, source: str) -> list[Passage]:
    """Split the text file at `path` into passages that cite `source`."""
    try:
        return split_into_passages(normalise_text(path.stem), path.read_text(encoding="utf-8-sig"), source)
    except UnicodeDecodeError:
        raise DeadpanError(f"{path} is not UTF-8 text. Convert it, or move it out of search.path.") from None


def read_glossary(path: Path, source: str) -> Iterator[Passage]:
    """Yield a passage that cites `source` for each complete row of the table at `path`."""
    table = open_table(path)
    columns = {column.strip().lower(): column for column in table.columns}
    if not {"word", "definition"} <= columns.keys():
        raise DeadpanError(f"The glossary {path} needs the columns word and definition, but has {table.columns}.")
    for _, cells in table.iter_rows():
        word = normalise_text(format_cell(cells.get(columns["word"])))
        definition = normalise_text(format_cell(cells.get(columns["definition"])))
        if word and definition:
            yield Passage(title=word, text=definition, source=source)
