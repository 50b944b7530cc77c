"""Finds the requests that a run would make, without sending any."""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property

from deadpan.errors import Failure
from deadpan.llm.answer import Answer
from deadpan.llm.request import Origin, Request
from deadpan.llm.session import Fetch, Session


class CacheMissError(Failure):
    """Ends a row at the first requests that are not in the cache."""


@dataclass
class RowRequests:
    """The requests that one row made before it finished or missed the cache."""

    cached: dict[str, Answer] = field(default_factory=dict)  # by key
    missing: list[Request] = field(default_factory=list)
    missing_lookup_count: int = 0


class DryRunSession(Session):
    """A session that answers only from the cache, and records each row's requests under the row's id."""

    @cached_property
    def requests_by_row(self) -> defaultdict[str, RowRequests]:
        return defaultdict(RowRequests)

    async def get_answer(self, request: Request) -> Answer:
        row_requests = self.requests_by_row[request.origin.row]
        try:
            answer = await super().get_answer(request)
        except CacheMissError:
            row_requests.missing.append(request)
            raise
        row_requests.cached[request.key] = answer
        return answer

    async def fetch_answer(self, request: Request) -> Answer:
        raise CacheMissError("not in the cache")

    async def fetch_lookup(self, origin: Origin, fetch: Fetch) -> Answer:
        self.requests_by_row[origin.row].missing_lookup_count += 1
        raise CacheMissError("not in the cache")
