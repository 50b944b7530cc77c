"""Scores one shard with the cached answers and the budget that were sent with it, and returns its new answers."""

import atexit
import io
import shutil
import tempfile
import zipfile
from functools import lru_cache
from pathlib import Path

from distributed import Event, get_client
from pydantic import BaseModel

from deadpan.data.example import Example
from deadpan.data.trace import Verdict
from deadpan.inference.detector import Detector
from deadpan.inference.routing import LanguageRouter
from deadpan.llm.answer import Answer
from deadpan.llm.budget import BudgetExceededError
from deadpan.llm.cache.store import ResponseCache
from deadpan.llm.settings import RunSettings
from deadpan.models.persistence import load_model


class Shard(BaseModel):
    """The input of one worker task.

    Attributes:
        name: A unique ID.
        model_name: The name of the model's archive on the scheduler.
        language: The language of every example, or None to identify it.
        examples: The cleaned examples.
        cached_answers: The answers that the examples need and the coordinator's cache already has, by key.
        run: This shard's part of the job's budget and rate limits.
    """

    name: str
    model_name: str
    language: str | None
    examples: list[Example]
    cached_answers: dict[str, Answer]
    run: RunSettings


class ShardResult(BaseModel):
    """The output of one worker task.

    Attributes:
        verdicts: The verdicts, or None if the shard must be sent again.
        new_answers: The answers that the worker fetched, by key.
        cost_usd: The amount to charge to the job's budget.
        worker_died: Whether an earlier attempt at this task ended with its worker.
        error: Why the job must stop. It is returned and not raised, because Prefect stores exception messages.
    """

    verdicts: list[Verdict] | None = None
    new_answers: dict[str, Answer] = {}
    cost_usd: float = 0
    worker_died: bool = False
    error: str | None = None


@lru_cache(maxsize=1)
def fetch_router(name: str) -> LanguageRouter:
    """Load the model from its archive on the scheduler. Shards share the router, and so the models that it loads."""
    directory = Path(tempfile.mkdtemp(prefix="deadpan-"))
    atexit.register(shutil.rmtree, directory)
    zipfile.ZipFile(io.BytesIO(get_client().get_dataset(name))).extractall(directory)
    return LanguageRouter(load_model(directory))


def create_detector(shard: Shard) -> Detector:
    """Create a detector whose response cache is in memory and holds the shard's cached answers."""
    router = fetch_router(shard.model_name)
    detector = Detector(router.model, shard.run, language=shard.language)
    detector.router = router
    detector.store = ResponseCache()
    for key, answer in shard.cached_answers.items():
        detector.store.put_if_absent(key, answer)
    return detector


def detect_shard(shard_json: str) -> str:
    """Convert a `Shard` to a `ShardResult`. Both are JSON strings, which Prefect and Dask do not traverse."""
    shard = Shard.model_validate_json(shard_json)
    started = Event(shard.name)
    if started.is_set():  # Dask repeats a dead worker's task, which would spend the shard's budget twice.
        return ShardResult(worker_died=True, cost_usd=shard.run.max_cost_usd).model_dump_json()
    started.set()

    result = ShardResult()
    detector = None
    try:
        detector = create_detector(shard)
        result.verdicts = detector.detect_examples(shard.examples)
    except BudgetExceededError:
        pass  # The coordinator sends the shard again, with more of the job's budget.
    except Exception as error:
        result.error = str(error) or repr(error)
    if detector is not None:
        result.cost_usd = detector.budget.spent
        entries = detector.store.iter_entries()
        result.new_answers = {entry.key: entry.answer for entry in entries if entry.key not in shard.cached_answers}
    return result.model_dump_json()
