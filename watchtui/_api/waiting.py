"""`wait`, `wait_async` and `serving`: a foreground engine for one watch."""

import asyncio
import os
import warnings
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from watchtui._api.arguments import Arguments
from watchtui._api.engine_thread import EngineThread, real_clock
from watchtui._api.results import LeftServer, NotHeld, Result, error_for
from watchtui._api.verdicts import error_of, result_of
from watchtui._control.readers import Readers
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import Refusal
from watchtui._core.kinds.call import CallSpec
from watchtui._core.verdicts.groups.unit_of_work import id_of
from watchtui._core.watch import JOB_KINDS, Watch
from watchtui._engine.foreground import DETACHED, MESSAGE_SECONDS, Foreground, undelivered_in_words
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets

__tracebackhide__ = True


@dataclass
class _Verdict:
    """What the engine's thread hands to the caller's."""

    result: Result
    error: NotHeld | None
    warnings: list[str] = field(default_factory=list)

    def deliver(self, stacklevel: int = 4) -> Result:
        """`stacklevel` leads to the line of the user's program."""
        while self.warnings:
            warnings.warn(self.warnings.pop(0), RuntimeWarning, stacklevel)
        if self.error:
            raise self.error
        return self.result


class _WholeReaders(Readers):
    """Nothing is stored, so a reading is kept whole, and a definition that was just admitted is not parsed again."""

    def __init__(self, home: Home, config: Config, definitions: Sequence[Definition]) -> None:
        super().__init__(home, lambda: config, real_clock())
        self._admitted = definitions

    def definition(self, watch: Watch, stored: StoredDefinition, secrets: Secrets) -> Definition:
        admitted = super().definition(watch, stored, secrets) if watch.values else self._admitted[id_of(watch) - 1]
        return replace(admitted, keeps_whole_reading=True)


def wait(targets: Sequence[object], keywords: Mapping[str, Any]) -> Result:
    engine: EngineThread[_Verdict] = EngineThread()
    return engine.run(_wait(Arguments(targets, keywords, engine))).deliver()


async def wait_async(targets: Sequence[object], keywords: Mapping[str, Any]) -> Result:
    engine: EngineThread[_Verdict] = EngineThread(asyncio.get_running_loop())
    return (await engine.run_async(_wait(Arguments(targets, keywords, engine)))).deliver()


class Serving:
    """The context manager of `serving`. The engine lives for as long as its block does."""

    def __init__(self, command: object, targets: Sequence[object], keywords: Mapping[str, Any]) -> None:
        self._command, self._targets, self._keywords = command, targets, keywords

    def __enter__(self) -> Result:
        self._engine: EngineThread[None] = EngineThread()
        self._verdict: _Verdict | None = None
        try:
            self._engine.start(self._serve())
            self._engine.attend(until=lambda: self._verdict)
            if not self._verdict:
                self._engine.outcome()
            assert self._verdict
            return self._verdict.deliver(stacklevel=3)
        except BaseException:
            self._engine.stop()
            raise

    def __exit__(self, *_: object) -> None:
        self._engine.stop()
        assert self._verdict
        self._verdict.deliver(stacklevel=3)

    async def _serve(self) -> None:
        if "serve" in self._keywords:
            raise Refusal("the server is the first argument; for several, nest the blocks", key="serve")
        arguments = Arguments(self._targets, {**self._keywords, "serve": self._command}, self._engine)
        async with _until_verdict(arguments, holds_servers=True) as (foreground, verdict):
            self._engine.at_caller(lambda: setattr(self, "_verdict", verdict))
            try:
                await asyncio.Future()
            finally:
                for server in foreground.detached_servers() if not verdict.error else ():
                    verdict.warnings.append(f"{server.name}: {DETACHED}")


async def _wait(arguments: Arguments) -> _Verdict:
    async with _until_verdict(arguments, holds_servers=False) as (foreground, verdict):
        if not verdict.error:
            verdict.result.servers.extend(LeftServer(*job) for job in foreground.release_servers())
        return verdict


@asynccontextmanager
async def _until_verdict(arguments: Arguments, *, holds_servers: bool) -> AsyncIterator[tuple[Foreground, _Verdict]]:
    """The block begins once the watch has ended, and its messages and its action are done with."""
    batch, home = arguments.admit(stored=False)
    definitions = [each.definition for each in batch.watches[0].walk()]
    if any(each.kind in JOB_KINDS for each in definitions) and not arguments.again and os.path.exists(home.database):
        from watchtui._control.left_over_jobs import refuse_repeats_unstored

        await refuse_repeats_unstored(home, batch)
    # By the ids of their watches, which count from 1 in this order.
    calls: dict[int | None, Any] = {}
    for watch_id, definition in enumerate(definitions, 1):
        if isinstance(definition.target, CallSpec):
            calls[watch_id] = definition.target.function
            calls[watch_id].wanted += (path for condition in definition.conditions for path in condition.fields)
    readers = _WholeReaders(home, batch.config, definitions)
    try:
        async with Foreground(batch, home, readers=readers, holds_servers=holds_servers) as foreground:
            async with aclosing(foreground.endings()) as endings:
                _, watch = await anext(endings)
            result = result_of(watch, {watch_id: call.value for watch_id, call in calls.items()})
            verdict = _Verdict(result, error_of(watch, result))
            causes = [calls[each.id].error for each in watch.walk() if each.id in calls and each.went_badly]
            if verdict.error and any(causes):
                verdict.error.__cause__ = next(filter(None, causes))
            for delivery in await foreground.finish(0 if holds_servers else MESSAGE_SECONDS):
                if not (delivery.channel or verdict.error) and delivery.payload["key"] == "on_done":
                    verdict.error = error_for(result, False, undelivered_in_words(delivery))
                else:
                    verdict.warnings.append(undelivered_in_words(delivery))
            yield foreground, verdict
    finally:
        for call in arguments.calls:
            call.close()
