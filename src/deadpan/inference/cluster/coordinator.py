"""A detector that sends its examples to workers in rounds, and owns the job's response cache and budget."""

import asyncio
import shutil
import zlib
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from distributed import Client

from deadpan.data.example import Example
from deadpan.data.trace import Trace, Verdict
from deadpan.errors import DeadpanError
from deadpan.inference.cluster.worker import Shard, ShardResult
from deadpan.inference.detector import Detector
from deadpan.llm.answer import Answer
from deadpan.llm.cache.store import ResponseCache
from deadpan.llm.dry_run import DryRunSession
from deadpan.llm.request import Origin
from deadpan.llm.settings import RunSettings
from deadpan.methods.runner import ScoringJob, get_scoring_steps, score_rows
from deadpan.models.persistence import Model, save_model

type MapShards = Callable[[list[str]], list[str]]

LLM_SHARD_SIZE = 512  # Smaller, because the answers of a dead worker's shard are lost.
LOCAL_SHARD_SIZE = 4096
MAX_SHARD_BUDGET_SHARE = 0.1  # A shard's whole budget counts as spent if its worker dies.
MAX_ROUNDS_WITH_DEAD_WORKERS = 3  # Consecutive rounds.
RATE_LIMIT_SETTINGS = ("requests_per_minute", "tokens_per_minute")


class RecordingSession(DryRunSession):
    """Records every cached answer that its rows read, including search results."""

    def __init__(self, run: RunSettings, store: ResponseCache) -> None:
        super().__init__(run, store)
        self.answers: dict[str, Answer] = {}

    async def get_or_fetch_answer(self, key: str, origin: Origin, fetch: Callable[[], Awaitable[Answer]]) -> Answer:
        self.answers[key] = await super().get_or_fetch_answer(key, origin, fetch)
        return self.answers[key]


class Coordinator(Detector):
    """Scores examples on workers.

    Args:
        detector: The detector whose model and settings to use.
        model_name: The name that `publish_model` returned.
        worker_count: The number of workers.
        map_shards: Runs `detect_shard` on all of its arguments concurrently, and returns the results in order.
    """

    def __init__(self, detector: Detector, model_name: str, worker_count: int, map_shards: MapShards) -> None:
        super().__init__(detector.model, detector.run, raw=detector.raw, language=detector.language_override)
        self.model_name = model_name
        self.map_shards = map_shards
        self.shard_count = min(worker_count, self.run.concurrency) if self.uses_services else worker_count
        self.batch_size = self.shard_count * (LLM_SHARD_SIZE if self.uses_services else LOCAL_SHARD_SIZE)

    def detect_valid_examples(self, examples: Sequence[Example]) -> list[Verdict]:
        """Send shards until each has its verdicts. A shard is resent if its budget runs out or its worker dies."""
        pending_shards = self.partition_indices(examples)
        verdicts: dict[int, Verdict] = {}
        is_stalled = False
        dead_worker_rounds = 0
        while pending_shards:
            # After a round without progress, one shard gets all of the remaining budget.
            shards = pending_shards[:1] if is_stalled else list(pending_shards)
            shard_budget = max(self.budget.remaining, 0) / len(shards) if self.uses_services else 0
            if not is_stalled:
                shard_budget = min(shard_budget, MAX_SHARD_BUDGET_SHARE * self.budget.limit)
            results = self.run_round([[examples[index] for index in indices] for indices in shards], shard_budget)
            for indices, result in zip(shards, results, strict=True):
                if result.verdicts is not None:
                    verdicts.update(zip(indices, result.verdicts, strict=True))
                    pending_shards.remove(indices)

            dead_worker_rounds = dead_worker_rounds + 1 if any(result.worker_died for result in results) else 0
            if dead_worker_rounds == MAX_ROUNDS_WITH_DEAD_WORKERS:
                raise DeadpanError(
                    f"Workers died in {dead_worker_rounds} consecutive rounds on the same rows. "
                    "See their logs; they may need more memory."
                )
            made_progress = any(result.verdicts or result.new_answers or result.worker_died for result in results)
            if is_stalled and not made_progress:
                raise self.budget.build_exhausted_error()
            is_stalled = not made_progress
        return [verdicts[index] for index in range(len(examples))]

    def partition_indices(self, examples: Sequence[Example]) -> list[list[int]]:
        """Return each shard's example indices. Equal texts share a shard, so that their calls are paid for once."""
        indices_by_shard = defaultdict(list)
        for index, example in enumerate(examples):
            indices_by_shard[zlib.crc32(example.text.encode()) % self.shard_count].append(index)
        return list(indices_by_shard.values())

    def run_round(self, example_lists: list[list[Example]], shard_budget: float) -> list[ShardResult]:
        """Score one shard for each list of examples, and record their costs and answers."""
        run = self.divide_limits(len(example_lists), shard_budget)
        shards = [
            Shard(
                name=uuid4().hex,
                model_name=self.model_name,
                language=self.language_override,
                examples=examples,
                cached_answers=asyncio.run(self.collect_cached_answers(examples)) if self.uses_services else {},
                run=run,
            )
            for examples in example_lists
        ]
        responses = self.map_shards([shard.model_dump_json() for shard in shards])
        results = [ShardResult.model_validate_json(response) for response in responses]
        for result in results:
            self.budget.charge_cost(result.cost_usd)
            for key, answer in result.new_answers.items():
                stored_answer = self.store.put_if_absent(key, answer.model_copy(update={"author": ""}))
                if stored_answer.value != answer.value:
                    result.verdicts = None  # Another shard's answer was stored first, so this shard must use it.
        for result in results:
            if result.error:
                raise DeadpanError(f"On a worker: {result.error}")
        return results

    def divide_limits(self, shard_count: int, shard_budget: float) -> RunSettings:
        """Return the settings for one of `shard_count` shards that together keep to the job's limits."""
        limits = {"concurrency": max(self.run.concurrency // shard_count, 1), "max_cost_usd": shard_budget}
        for name in RATE_LIMIT_SETTINGS:
            if getattr(self.run, name):
                limits[name] = getattr(self.run, name) / shard_count
        return self.run.model_copy(update=limits)

    async def collect_cached_answers(self, examples: list[Example]) -> dict[str, Answer]:
        """Replay the examples against the response cache, and return the answers that they read."""
        async with RecordingSession(self.run, self.store) as session:
            for name, method in self.parts.items():
                job = ScoringJob(name, method, self.model.prompts)
                rows = ((example, Trace()) for example in examples)
                async for _ in score_rows(job, get_scoring_steps(method), rows, session):
                    pass
            return session.answers


@contextmanager
def publish_model(model: Model, client: Client) -> Iterator[str]:
    """Store the model's archive on the scheduler, where workers that join later find it too. Yield its name."""
    name = f"deadpan-{uuid4().hex}"
    with TemporaryDirectory() as temporary_directory:
        model_directory = model.directory or Path(temporary_directory, "model")
        if model.directory is None:
            save_model(model_directory, model.name, model.method, model.arbiter, model.prompts, model.language)
        archive_path = Path(shutil.make_archive(f"{temporary_directory}/model", "zip", model_directory))
        client.publish_dataset(archive_path.read_bytes(), name=name)
    try:
        yield name
    finally:
        client.unpublish_dataset(name)
