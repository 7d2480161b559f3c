"""The jobs and streams of a foreground engine: tied to its process, with their output passed on as it comes."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from watchtui._core.watch import Watch
from watchtui._targets.supervised.job_output import follow_output
from watchtui._targets.supervised.launch import Supervisors
from watchtui._targets.supervised.lifeline import Lifeline, ReleasedJob
from watchtui._targets.supervised.polling import Supervision

# It is given the path of a job in its group, or "", and whole lines that the job has printed, masked.
OnOutput = Callable[[str, bytes], None]

_DRAIN_SECONDS = 5


class TiedJobs:
    """None of them outlives this process, unless it is released."""

    def __init__(self, on_output: OnOutput | None) -> None:
        self._on_output = on_output
        self._lifeline = Lifeline()
        self._supervisors = Supervisors(self._lifeline)
        self._relays: dict[int | None, asyncio.Task[None]] = {}

    def supervision(self, watch: Watch) -> Supervision:
        return Supervision(self._lifeline.folder(watch.id), self._supervisors)

    def relay(self, job: Watch, path: str) -> None:
        async def pass_on(on_output: OnOutput) -> None:
            async for block in follow_output(self._lifeline.folder(job.id)):
                on_output(path, b"[some output was dropped]\n" if block is None else block)

        if self._on_output:
            self._relays[job.id] = asyncio.create_task(pass_on(self._on_output))

    async def drain(self, watch: Watch) -> None:
        """Wait until all has been passed on that those of its jobs printed which are over."""
        if relays := [self._relays[each.id] for each in watch.walk() if each.id in self._relays and not each.job_runs]:
            await asyncio.wait(relays, timeout=_DRAIN_SECONDS)

    def release(self, server: Watch) -> ReleasedJob | None:
        return self._lifeline.release(self._lifeline.folder(server.id))

    async def close(self) -> None:
        for relay in self._relays.values():
            relay.cancel()
        try:
            await asyncio.gather(*self._relays.values(), return_exceptions=True)
            await self._supervisors.close()
        finally:
            with suppress(OSError):
                await self._lifeline.close()
