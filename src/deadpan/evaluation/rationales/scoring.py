"""Score each rationale. Similarities and ratings go through the call cache, so a new report recomputes neither."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial

from tqdm import tqdm

from deadpan.data.example import Row
from deadpan.data.trace import Verdict
from deadpan.errors import DeadpanError, Failure
from deadpan.evaluation.rationales import similarity
from deadpan.evaluation.rationales.judge import JUDGE, Ratings
from deadpan.llm.agents import gather
from deadpan.llm.budget import Budget
from deadpan.llm.request import hash_json
from deadpan.llm.session import Session
from deadpan.pipeline.paths import SPENDING_JOURNAL_PATH
from deadpan.settings import RationaleSettings, Settings
from deadpan.workspace import resolve_resource_path

SIMILARITY_EXECUTOR = ThreadPoolExecutor(1, "similarity")


@dataclass
class ScoredRationale:
    """A verdict's rationale, scored against the row's reference explanation.

    Args:
        row: The test row.
        verdict: The verdict whose `reason` was scored.
        similarities: The score of each similarity metric, by title.
        ratings: The judge's ratings, or None if the judge is off or failed.
    """

    row: Row
    verdict: Verdict
    similarities: dict[str, float] = field(default_factory=dict)
    ratings: Ratings | None = None

    @property
    def is_correct(self) -> bool:
        """Whether the verdict matches the label."""
        return self.verdict.sarcastic == self.row.label


def select_metrics(options: RationaleSettings) -> dict[str, partial[float]]:
    """Return the configured similarity functions by title. Titles and keyword arguments are part of the cache key."""
    meteor_title = "METEOR" if options.wordnet else "METEOR, no synonyms"
    metrics: dict[str, tuple[str, partial[float]]] = {
        "rouge_l": ("ROUGE-L", partial(similarity.compute_rouge_l)),
        "meteor": (meteor_title, partial(similarity.compute_meteor, wordnet=options.wordnet)),
        "bertscore": ("BERTScore", partial(similarity.compute_bertscore, model=options.encoder, layer=options.layer)),
    }
    return dict(metrics[name] for name in options.metrics)


async def compute_similarity(metric: Callable[..., float], rationale: str, reference: str) -> float:
    """Run `metric` on the worker thread, so that it does not block the judge's requests."""
    try:
        return round(await asyncio.wrap_future(SIMILARITY_EXECUTOR.submit(metric, rationale, reference)), 5)
    except ModuleNotFoundError as error:
        raise DeadpanError(
            f"Scoring rationales needs {error.name}. In deadpan's source directory, run: pip install '.[rationales]'. "
            "Or set report.rationales.metrics to []."
        ) from None


async def score_rationales(
    pairs: Sequence[tuple[Row, Verdict]], method_name: str, settings: Settings
) -> list[ScoredRationale]:
    """Compute the similarities of each rationale and, if the judge is on, request its ratings.

    Args:
        pairs: Rows that have an explanation, each with a verdict that has a rationale.
        method_name: The method under which the cache records these entries.
        settings: The workspace's settings.
    """
    metrics = select_metrics(settings.report.rationales)
    judge_llm = settings.get_judge_llm()
    prompt_directory = resolve_resource_path("prompts")
    semaphore = asyncio.Semaphore(settings.run.concurrency)

    async def score_rationale(row: Row, verdict: Verdict) -> ScoredRationale:
        scored = ScoredRationale(row, verdict)
        reference = row.meta["explanation"]
        async with semaphore:
            agents = session.create_agents(judge_llm, prompt_directory, row.example, method_name)
            for title, metric in metrics.items():
                key = {"similarity": title, "texts": hash_json((verdict.reason, reference)), **metric.keywords}
                compute = partial(compute_similarity, metric, verdict.reason, reference)
                scored.similarities[title] = await agents.get_or_compute(key, compute)
            if settings.report.rationales.judge:
                with suppress(Failure):  # the report counts the unrated rows
                    scored.ratings = await agents.ask(JUDGE, verdict=verdict, label=row.label, reference=reference)
        progress.update()
        return scored

    async with Session(settings.run, budget=Budget(settings.run.max_cost_usd, SPENDING_JOURNAL_PATH)) as session:
        with tqdm(total=len(pairs), desc=f"rationales {method_name}", unit="row", disable=None) as progress:
            return await gather(*(score_rationale(row, verdict) for row, verdict in pairs))
