"""The way from a stored definition to its target: opening it, taking its baseline, and polling it once."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from watchtui._control.admitted import load_definition
from watchtui._control.probe import Probe
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import WatchtuiError
from watchtui._core.kinds import KINDS
from watchtui._core.kinds.stream import StreamSpec
from watchtui._core.reading import Cursor, Reading
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._core.verdicts.lifecycle import GRACE, Poll, step, with_baseline
from watchtui._core.watch import Watch, copy_with
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets
from watchtui._system.threads import in_thread
from watchtui._targets.readers import take_baseline

if TYPE_CHECKING:
    from watchtui._targets.supervised.polling import Supervision

# Baselines and first polls.
MAX_AT_ONCE = 100


class Readers:
    """Every target is reached through one of these. The simulation stands in for `open` and `note_baseline`."""

    def __init__(self, home: Home, config: Callable[[], Config], now: Callable[[], float] = time.time) -> None:
        self.home, self.config, self.now = home, config, now

    def definition(self, watch: Watch, stored: StoredDefinition, secrets: Secrets) -> Definition:
        """With the values of earlier steps, once the watch has begun. Raises Refusal."""
        hidden = TypedSecrets(secrets.environment.hidden)
        if stored.add_context.template is None or not watch.values:
            return load_definition(stored.keys, stored.add_context, hidden)
        from watchtui._control.step_values import with_values

        return with_values(stored, watch.values, hidden, self.home, self.config)

    def open(
        self,
        definition: Definition,
        cursor: Cursor | None,
        secrets: Secrets,
        supervision: "Supervision | None" = None,
        *,
        everything: bool = False,
    ) -> Probe:
        return Probe(
            definition, cursor, secrets, self.home, self.config, everything=everything, supervision=supervision
        )

    async def note_baseline(
        self, definition: Definition, secrets: Secrets, supervision: "Supervision | None"
    ) -> Cursor | None:
        """What its kind notes of the present moment, such as a log's end. A stream under `supervision` is started."""
        place = secrets.environment
        if isinstance(definition.target, StreamSpec) and supervision:
            from watchtui._targets.supervised.stream import start_stream

            with suppress(OSError, WatchtuiError):  # its first poll tries again, and says what is wrong
                await start_stream(definition.target, place, supervision)
        if not KINDS[definition.kind].baseline:
            return None
        return await in_thread(lambda: take_baseline(definition.target, place.folder, place.env, definition.names))

    async def with_baseline(
        self,
        definition: Definition,
        watch: Watch,
        secrets: Secrets,
        supervision: "Supervision | None" = None,
        *,
        poll: bool = True,
    ) -> Watch:
        """A watch that was never polled, with what `from: end`, `file.fresh`, changed() and gone() will compare with.

        It has the time limit of a poll. Without a baseline, the first good reading takes its place. Without `poll`,
        whoever calls is about to make the watch's first poll.
        """
        with suppress(TimeoutError):
            async with asyncio.timeout(min(definition.poll_timeout, definition.timeout or definition.poll_timeout)):
                cursor = await self.note_baseline(definition, secrets, supervision)
                watch = copy_with(watch, memory=copy_with(watch.memory, cursor=cursor, first_cursor=cursor))
                if poll and definition.needs_first_look and not KINDS[definition.kind].supervised:
                    probe = self.open(definition, cursor, secrets)
                    try:
                        reading = await probe.read()
                    finally:
                        await probe.close()
                    watch = await in_thread(partial(with_baseline, definition, watch, reading, self.now()))
                    if definition.kind == "tool" and reading.cursor:  # it says which objects are meant
                        watch = copy_with(watch, memory=copy_with(watch.memory, cursor=reading.cursor))
        return watch

    async def poll_once(
        self, definition: Definition, watch: Watch, secrets: Secrets, *, everything: bool = False
    ) -> tuple[Watch, Reading | None]:
        """The watch after one poll, and the reading, which is not masked. None if the deadline cut that short."""
        probe, started = self.open(definition, watch.memory.cursor, secrets, everything=everything), self.now()
        try:
            while True:
                reading = None
                with suppress(TimeoutError):
                    async with asyncio.timeout(watch.deadline and watch.deadline + GRACE - self.now()):
                        reading = await probe.read()
                watch = await in_thread(
                    partial(step, definition, watch, Poll(started, reading), self.now(), probe.mask)
                )
                if not (watch.active and reading and reading.more and self.now() - started < definition.poll_timeout):
                    return watch, reading
        finally:
            await probe.close()
