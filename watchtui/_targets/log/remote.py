"""A log on another host, read through one shared ssh connection."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace

from watchtui._core.kinds.log import LogSpec
from watchtui._core.reading import Cause, Cursor, Reading
from watchtui._targets.command.ssh import SshConnection
from watchtui._targets.failures import Unreadable, unreadable
from watchtui._targets.log.beginning import note_log
from watchtui._targets.log.remote_disk import FileChanged, RemoteDisk
from watchtui._targets.log.target import LogReadState, LogTarget
from watchtui._targets.target import Context

_BASELINE_SECONDS = 10.0
_ATTEMPTS = 3


class RemoteLogTarget(LogTarget):
    """Follows a log as `LogTarget` does, whose thread hands each command to the event loop."""

    def __init__(self, spec: LogSpec, host: str, context: Context) -> None:
        super().__init__(spec, context, RemoteDisk(spec.path, self._run))
        self._connection = SshConnection(host, context)
        # The loop, while a read is under way. A thread whose read was cancelled must start no further command.
        self._loop: asyncio.AbstractEventLoop | None = None
        self._running: Future[bytes] | None = None

    async def read(self) -> Reading:
        self._loop = asyncio.get_running_loop()
        try:
            return await super().read()
        finally:
            self._stop_commands()

    async def take_baseline(self) -> Cursor | None:
        self._loop = asyncio.get_running_loop()
        try:
            with suppress(TimeoutError, OSError, Unreadable):
                async with asyncio.timeout(_BASELINE_SECONDS):
                    for _ in range(_ATTEMPTS):
                        with suppress(FileChanged):
                            return await self._thread.run(lambda: note_log(self._disk, self._begin))
            return None
        finally:
            await self.close()

    def timed_out(self, text: str) -> Reading:
        return Reading.failed(Cause.DOWN, f"ssh: {text}")

    async def close(self) -> None:
        self._stop_commands()
        await super().close()
        await self._connection.close()

    def _look(self, progress: LogReadState | None) -> tuple[Reading, LogReadState | None]:
        for _ in range(_ATTEMPTS):
            with suppress(FileChanged):
                return super()._look(progress)
        failure = Unreadable(Cause.THROTTLED, f"{self._typed} kept changing as it was read").failure
        return unreadable(failure), progress and replace(progress, goals={})

    def _run(self, script: str) -> bytes:
        if (loop := self._loop) is None:
            raise Unreadable(Cause.LOCAL, "the read was stopped")
        self._running = running = asyncio.run_coroutine_threadsafe(self._connection.output_of(script), loop)
        return running.result()

    def _stop_commands(self) -> None:
        self._loop = None
        if self._running:
            self._running.cancel()


class _NoSecrets:
    """The secrets of a target that refers to none."""

    async def fill(self, text: str) -> str:
        return text

    def hide(self, value: str) -> None:
        pass


def remote_baseline(spec: LogSpec, host: str, folder: str, env: Mapping[str, str]) -> Cursor | None:
    """It has a thread and a loop of its own, because the caller may be on a running loop."""
    target = RemoteLogTarget(spec, host, Context(folder, env, _NoSecrets()))
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(asyncio.run, target.take_baseline()).result()
