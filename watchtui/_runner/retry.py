"""Retrying database work through a full disk, a locked database or a lack of descriptors."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from watchtui._control.resource_errors import resource_error_behind
from watchtui._runner.problem_log import ProblemLog
from watchtui._store.format import StoreError, UnusableStore

T = TypeVar("T")

RETRY_SECONDS = 0.5


class Retrier:
    """Retries operations without limit, and reports a problem for as long as any of them is failing."""

    def __init__(self, problem_log: ProblemLog) -> None:
        self._problem_log = problem_log
        self._failing: dict[object, str] = {}

    async def retry(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Call `attempt` until it succeeds. An error that is not transient is raised."""
        key = object()
        try:
            while True:
                try:
                    result = await attempt()
                    break
                except Exception as error:
                    if not (text := transient_problem(error)):
                        raise
                    self._failing[key] = text
                    self._problem_log.begin(next(iter(self._failing.values())))
                await asyncio.sleep(RETRY_SECONDS)
        finally:
            self._failing.pop(key, None)
        # A read can succeed while writes still fail, so the problem ends only when nothing is failing.
        if not self._failing:
            self._problem_log.end()
        return result


def transient_problem(error: Exception) -> str | None:
    """A description of the error if a retry may succeed, and otherwise None."""
    if isinstance(error, StoreError):
        return None if isinstance(error, UnusableStore) else str(error)
    return resource_error_behind(error)
