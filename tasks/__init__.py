"""The registry of Prefect tasks. The module tasks/NAME.py declares the task NAME.

Importing Prefect takes longer than most stages do. A declaration therefore becomes a `prefect.Task` only in a flow or
when PREFECT_API_URL is set, and a plain `dvc repro` calls it directly, with the same retry policy.
"""

from __future__ import annotations  # Lets an older Python reach the advice in __main__.py.

import inspect
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from prefect import Task


class RedactedError(RuntimeError):
    """Stands in for an error whose message must not be stored by Prefect."""

    def __init__(self, message: str, is_retryable: bool = False) -> None:
        super().__init__(message)
        self.is_retryable = is_retryable


@contextmanager
def redact_exceptions(retry_on: tuple[type[Exception], ...] = ()) -> Iterator[None]:
    """Print an error to standard error and raise `RedactedError`, because its message may quote a user's text."""
    try:
        yield
    except RedactedError:
        raise
    except Exception as error:
        print(f"\nError: {error}\n", file=sys.stderr)
        message = f"Stopped by {type(error).__name__}. The cause is on the process's standard error."
        raise RedactedError(message, is_retryable=isinstance(error, retry_on)) from None


@dataclass(frozen=True)
class TaskDeclaration:
    """A function with the options of its Prefect task.

    Args:
        function: The task's body.
        name: The task's name.
        description: The text that Prefect shows for the task.
        retry_on: The exception types after which the task is retried.
        retry_delays: The number of seconds to wait before each retry.
    """

    function: Callable[..., Any]
    name: str
    description: str = ""
    retry_on: tuple[type[Exception], ...] = ()
    retry_delays: tuple[float, ...] = ()

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """Run the task in this process, without Prefect."""
        for delay in self.retry_delays:
            try:
                return self.function(*arguments, **options)
            except self.retry_on as error:
                print(f"{error}\nRetrying {self.name} in {delay:g} s.", file=sys.stderr)
                time.sleep(delay)
        return self.function(*arguments, **options)

    def create_prefect_task(self) -> Task[..., Any]:
        """Create the Prefect task. It neither caches nor persists results, since DVC does both."""
        from prefect import task
        from prefect.cache_policies import NO_CACHE

        @wraps(self.function)
        def run_redacted(*arguments: Any, **options: Any) -> Any:
            with redact_exceptions(self.retry_on):
                return self.function(*arguments, **options)

        return task(
            name=self.name,
            description=self.description,
            retries=len(self.retry_delays),
            retry_delay_seconds=list(self.retry_delays) or None,
            retry_condition_fn=is_retryable_state,
            cache_policy=NO_CACHE,
            persist_result=False,
        )(run_redacted)


def is_retryable_state(task: Any, task_run: Any, state: Any) -> bool:
    """Return whether the error in a failed `state` is one of the task's `retry_on` types."""
    return isinstance(state.data, RedactedError) and state.data.is_retryable


def declare_task(
    name: str, retry_on: tuple[type[Exception], ...] = (), retry_delays: tuple[float, ...] = ()
) -> Callable[[Callable[..., Any]], TaskDeclaration]:
    """Return a decorator that declares the task `name`, with the function's docstring as its description."""
    return lambda function: TaskDeclaration(function, name, inspect.getdoc(function) or "", retry_on, retry_delays)


def get_task(name: str) -> TaskDeclaration:
    """Import and return the declaration of the task `name`."""
    declaration: TaskDeclaration = getattr(import_module(f"tasks.{name}"), name)
    return declaration
