"""Classifies new texts with the code that the pipeline trains and evaluates."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

from deadpan.data.example import DetectionExample, Example
from deadpan.data.tables.cells import format_cell, split_turns
from deadpan.data.tables.table import MAX_CELL_CHARACTERS
from deadpan.data.text.cleaning import build_example
from deadpan.data.trace import Case, Trace, Verdict
from deadpan.errors import DeadpanError
from deadpan.inference.event_loop import run_coroutine
from deadpan.inference.inputs import convert_to_list
from deadpan.inference.original_text import restore_original_offsets
from deadpan.inference.routing import LanguageRouter, get_base_language, identify_example_language
from deadpan.llm.budget import Budget
from deadpan.llm.cache.store import DiskResponseCache, ResponseCache
from deadpan.llm.session import Session
from deadpan.llm.settings import RunSettings
from deadpan.methods.cases import assemble_cases, predict_cases
from deadpan.methods.runner import ScoringJob, attach_definitions, get_scoring_steps, score_rows
from deadpan.models.persistence import Model, load_model
from deadpan.settings import load_settings
from deadpan.workspace import GENERAL_MODEL_DIRECTORY, resolve_resource_path

if TYPE_CHECKING:
    import pandas as pd

# Module-level, so that a detector can be pickled.
_cache_opening_lock = Lock()


class Detector:
    """Detects sarcasm with one model. Create it with `load` or `from_method`. Threads can share it.

    Args:
        model: The method and its arbiter.
        run: Concurrency, rate limits and the budget, which covers all calls of this detector. The default is `run`
            in the workspace's params.yaml.
        raw: If true, do not remove markup, quoted messages or signatures.
        language: The ISO 639 code of every text, which also selects the prompts. By default each text's language is
            identified, and the prompts are those of the model's language.
    """

    batch_size = 1024  # rows of a file per call of `detect_examples`

    def __init__(
        self, model: Model, run: RunSettings | None = None, *, raw: bool = False, language: str | None = None
    ) -> None:
        self.model = model
        self.raw = raw
        self.language = language or model.language
        self.language_override = None if language is None else get_base_language(language)
        if self.language_override is not None and not re.fullmatch("[a-z]{2,3}", self.language_override):
            raise DeadpanError(f"language must be an ISO 639 code such as en or es, got {language!r}.")
        self.router = LanguageRouter(model)
        self.parts = model.method.get_parts(model.name)
        self.uses_services = any(map(get_scoring_steps, self.parts.values()))
        self.run = run or (load_settings().run if self.uses_services else RunSettings())
        self.budget = Budget(self.run.max_cost_usd)

    @classmethod
    def load(
        cls,
        directory: str | Path | None = None,
        run: RunSettings | None = None,
        *,
        raw: bool = False,
        language: str | None = None,
    ) -> Self:
        """Load a trained model. The other arguments are those of `Detector`.

        Args:
            directory: A model directory. The default is the bundled general model.
        """
        model = load_model(Path(directory or GENERAL_MODEL_DIRECTORY).absolute())
        return cls(model, run, raw=raw, language=language)

    @classmethod
    def from_method(
        cls, name: str, run: RunSettings | None = None, *, raw: bool = False, language: str | None = None
    ) -> Self:
        """Create a detector for a method that needs no training. The other arguments are those of `Detector`.

        Args:
            name: A method or variant, which is configured by the current workspace's params.yaml.
        """
        if name in ("local", "general"):
            return cls.load(run=run, raw=raw, language=language)
        method = load_settings().build_method(name)
        if method.needs_training:
            raise DeadpanError(
                f"{name} must be trained first. List it under `methods` in params.yaml, run `dvc repro`, "
                f"and use the model in models/<dataset>/{name}."
            )
        model = Model(name, method, method.load(Path()), resolve_resource_path("prompts"))
        return cls(model, run, raw=raw, language=language)

    def detect(self, texts: Iterable[str], contexts: Iterable[Sequence[str]] | None = None) -> list[Verdict]:
        """Return one verdict for each text, in order.

        Args:
            texts: An iterable of texts, a pandas column, a one-column frame or a single text.
            contexts: For each text, the earlier turns of its conversation, oldest first.
        """
        return self.detect_examples(self.build_examples(texts, contexts))

    def detect_frame(
        self,
        frame: pd.DataFrame,
        text_column: str | None = None,
        *,
        context_column: str | None = None,
        conversation_column: str | None = None,
        order_column: str | None = None,
    ) -> pd.DataFrame:
        """Return the verdict columns of `deadpan detect` as a DataFrame with the index of `frame`.

        Args:
            frame: One text per row.
            text_column: The name or dotted path of the texts. It is required if several columns are plausible.
            context_column: The column of earlier turns.
            conversation_column: The column of conversation IDs, from which each row's earlier turns are built.
            order_column: The column that orders a conversation. The default is the order of the rows.
        """
        from deadpan.inference.frames import build_verdict_frame, read_frame

        rows = read_frame(
            frame,
            text_column,
            context_column=context_column,
            conversation_column=conversation_column,
            order_column=order_column,
            extra_columns=self.model.method.required_columns,
        )
        examples = [self.build_example(row.text, row.context, extras=row.extras) for row in rows]
        return build_verdict_frame(self.detect_examples(examples), frame.index)

    def build_examples(self, texts: Iterable[str], contexts: Iterable[Sequence[str]] | None = None) -> list[Example]:
        """Build an example for each text. The arguments are those of `detect`."""
        text_list = convert_to_list(texts, "texts")
        context_list = [()] * len(text_list) if contexts is None else convert_to_list(contexts, "contexts")
        if len(context_list) != len(text_list):
            raise ValueError(f"Expected one context for each of the {len(text_list)} texts, got {len(context_list)}.")
        return list(map(self.build_example, text_list, context_list, strict=True))

    def build_example(self, text: Any, context: Any = (), **fields: Any) -> Example:
        """Build an example from a text cell and a context cell. `fields` are further fields of `Example`."""
        original_text = format_cell(text)
        example = build_example(
            original_text,
            split_turns(context),
            raw=self.raw or len(original_text) > MAX_CELL_CHARACTERS,  # an oversized text is rejected without cleaning
            id="",
            language=self.language,
            genre=self.model.genre,
            label_definition=self.model.label_definition,
            **fields,
        )
        return DetectionExample.model_construct(original_text=original_text, **vars(example))

    def detect_examples(self, examples: Sequence[Example]) -> list[Verdict]:
        """Return one verdict for each example. Examples that are equal after cleaning are scored once."""
        verdicts: dict[int, Verdict] = {}
        duplicate_groups: dict[str, list[int]] = defaultdict(list)
        for index, example in enumerate(examples):
            error = get_input_error(example)
            if error:
                verdicts[index] = Verdict(error=error)
            else:
                duplicate_groups[example.model_dump_json(exclude={"id", "original_text"})].append(index)
        unique_examples = [examples[indices[0]] for indices in duplicate_groups.values()]
        unique_verdicts = self.detect_valid_examples(unique_examples) if unique_examples else []
        for indices, verdict in zip(duplicate_groups.values(), unique_verdicts, strict=True):
            for index in indices:
                unshared_verdict = verdict if index == indices[0] else verdict.model_copy(deep=True)
                verdicts[index] = restore_original_offsets(unshared_verdict, examples[index], raw=self.raw)
        return [verdicts[index] for index in range(len(examples))]

    def detect_valid_examples(self, examples: Sequence[Example]) -> list[Verdict]:
        """Score each example with the model for its language. Offsets refer to `Example.text`."""
        languages = [self.language_override or identify_example_language(example) for example in examples]
        verdicts: dict[int, Verdict] = {}
        batches: dict[int, tuple[Model, dict[int, Example]]] = {}
        for index, (example, language) in enumerate(zip(examples, languages, strict=True)):
            model = self.router.select_model(language)
            if model is None:
                verdicts[index] = self.router.build_unsupported_verdict(language)
                continue
            _, batch = batches.setdefault(id(model), (model, {}))
            # `Example.language` selects an LLM's prompts, so changing it for `self.model` would change cache keys.
            batch[index] = example if model is self.model else example.model_copy(update={"language": language})
        for model, batch in batches.values():
            for index, verdict in zip(batch, self.predict_examples(model, list(batch.values())), strict=True):
                verdicts[index] = verdict.model_copy(update={"language": languages[index]})
        return [verdicts[index] for index in range(len(examples))]

    def predict_examples(self, model: Model, examples: Sequence[Example]) -> list[Verdict]:
        """Return the model's verdicts, calling the LLM only for examples that the arbiter cannot decide without it."""
        jobs = [ScoringJob(name, part, model.prompts) for name, part in model.method.get_parts(model.name).items()]
        local_cases = {job.name: self.build_cases(job, examples) for job in jobs if not job.method.uses_llm}
        early_verdicts: Sequence[Verdict | None] = [None] * len(examples)
        if local_cases:
            early_verdicts = model.arbiter.predict_without_llm(assemble_cases(model.name, local_cases))
        pending_indices = [index for index, verdict in enumerate(early_verdicts) if verdict is None]
        pending_cases = {}
        for job in jobs:
            if job.name in local_cases:
                pending_cases[job.name] = [local_cases[job.name][index] for index in pending_indices]
            else:
                pending_cases[job.name] = self.build_cases(job, [examples[index] for index in pending_indices])
        late_verdicts = iter(predict_cases(model.arbiter, assemble_cases(model.name, pending_cases)))
        return [next(late_verdicts) if verdict is None else verdict for verdict in early_verdicts]

    def build_cases(self, job: ScoringJob, examples: Sequence[Example]) -> list[Case]:
        """Run the job's retrieval and LLM steps, if it has any, and return the arbiter's inputs."""
        if not get_scoring_steps(job.method) or not examples:
            return [Case(example) for example in examples]
        traces = run_coroutine(self.analyse_examples(job, examples, self.open_session()))
        cases = []
        for example, trace in zip(examples, traces, strict=True):
            case = Case(attach_definitions(example, trace))
            if trace.error:
                case.trace = trace
            elif job.method.uses_llm:
                case.trace, case.features = trace, job.method.features(trace)
            cases.append(case)
        return cases

    @cached_property
    def store(self) -> ResponseCache:
        """The response cache. It stays open, since opening it takes tens of milliseconds."""
        return DiskResponseCache()

    def open_session(self) -> Session:
        with _cache_opening_lock:
            return Session(self.run, self.store, self.budget)

    async def analyse_examples(self, job: ScoringJob, examples: Sequence[Example], session: Session) -> list[Trace]:
        async with session:
            rows = ((example, Trace(id=example.id)) for example in examples)
            return [trace async for trace in score_rows(job, get_scoring_steps(job.method), rows, session)]


def get_input_error(example: Example) -> str | None:
    """Return the reason why `example` cannot be scored, or None."""
    if not example.text and not example.media:
        return "The text is empty."
    if len(example.text) > MAX_CELL_CHARACTERS:
        return f"The text has over {MAX_CELL_CHARACTERS:,} characters."
    return None
