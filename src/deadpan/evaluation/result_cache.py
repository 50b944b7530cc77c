"""Cache the report's slow results, which hold no text, until their input files or their code change."""

import hashlib
import json
from collections.abc import Callable, Iterable

from pydantic import BaseModel

from deadpan.data.records import read_records, write_records
from deadpan.evaluation.experiment_result import ExperimentResult
from deadpan.hashing import get_module_path, hash_code
from deadpan.pipeline.specs import hash_method_code
from deadpan.workspace import get_state_directory


def load_or_compute[R: BaseModel](
    record_type: type[R], compute: Callable[[], Iterable[R]], result: ExperimentResult, other_inputs: object
) -> list[R]:
    """Return the cached records of `compute`, calling it first if they are missing.

    Args:
        record_type: The type of the records.
        compute: Produces the records. The code of its module is part of the cache key.
        result: The result whose rows, traces and features `compute` reads.
        other_inputs: A JSON-serialisable value that identifies everything else that `compute` reads.
    """
    methods = (result.experiment.method, *result.experiment.parts.values())
    code_hashes = [hash_code(get_module_path(compute.__module__)), *map(hash_method_code, methods)]
    key = hashlib.sha256(json.dumps([result.input_hashes, other_inputs, code_hashes]).encode()).hexdigest()
    path = get_state_directory() / "report" / f"{key}.jsonl"
    if not path.exists():
        write_records(path, compute())
    return list(read_records(path, record_type))
