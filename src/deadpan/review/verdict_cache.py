"""Caches verdicts on disk, so that reopening a file scores only its new rows."""

import hashlib
import json
from collections.abc import Sequence
from importlib.metadata import version

from deadpan.data.example import Example
from deadpan.data.trace import Verdict
from deadpan.inference.detector import Detector
from deadpan.review.database import initialize_database, open_transaction
from deadpan.workspace import get_state_directory

FORMAT_VERSION = 1
SCHEMA = "CREATE TABLE IF NOT EXISTS verdicts (cache_key BLOB PRIMARY KEY, verdict TEXT NOT NULL)"


class VerdictCache:
    """The cached verdicts of one detector. Errors are not cached, because they may be transient."""

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        settings = [version("deadpan"), detector.model.compute_fingerprint(), detector.raw, detector.language_override]
        self._key_prefix = json.dumps(settings)
        self._path = get_state_directory() / "review-verdicts.sqlite"
        initialize_database(self._path, SCHEMA, FORMAT_VERSION)

    def get_or_detect(self, examples: Sequence[Example]) -> list[Verdict]:
        """Return a verdict for each example, running the detector only on those that are not cached."""
        if self._detector.uses_services:
            # The call cache holds an LLM's answers, and a copy here would outlive their deletion or revision.
            return self._detector.detect_examples(examples)
        keys = [self._compute_key(example) for example in examples]
        verdicts = self._load_verdicts(keys)
        missing = {key: example for key, example in zip(keys, examples, strict=True) if key not in verdicts}
        if missing:
            new_verdicts = dict(zip(missing, self._detector.detect_examples(list(missing.values())), strict=True))
            self._store_verdicts(new_verdicts)
            verdicts |= new_verdicts
        return [verdicts[key] for key in keys]

    def _compute_key(self, example: Example) -> bytes:
        return hashlib.sha256((self._key_prefix + example.model_dump_json()).encode()).digest()

    def _load_verdicts(self, keys: Sequence[bytes]) -> dict[bytes, Verdict]:
        query = f"SELECT cache_key, verdict FROM verdicts WHERE cache_key IN ({', '.join('?' * len(keys))})"
        with open_transaction(self._path) as connection:
            return {key: Verdict.model_validate_json(verdict) for key, verdict in connection.execute(query, keys)}

    def _store_verdicts(self, verdicts: dict[bytes, Verdict]) -> None:
        records = [(key, verdict.model_dump_json()) for key, verdict in verdicts.items() if verdict.error is None]
        with open_transaction(self._path) as connection:
            connection.executemany("INSERT OR REPLACE INTO verdicts VALUES (?, ?)", records)
