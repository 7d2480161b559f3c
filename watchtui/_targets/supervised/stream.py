"""The reader of a `stream` target. It starts the command, and starts it again whenever it has ended."""

import asyncio
import math
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from watchtui._core.kinds.stream import StreamSpec
from watchtui._core.reading import Cause, CommandState, Cursor, Failure, Reading, RunState
from watchtui._home.environment import Environment
from watchtui._system import real_time
from watchtui._system.supervisor.folder import LOCK, READ_UP_TO, JobFolder, RunStatus
from watchtui._system.threads import in_thread
from watchtui._targets.supervised.launch import Standby, Supervisors, argv_of
from watchtui._targets.supervised.output_reader import OutputPlace
from watchtui._targets.supervised.polling import Look, SupervisedOutput, Supervision
from watchtui._targets.target import Context

# After a start, the first poll waits this long for the first lines, or for a failure.
_FIRST_LINES_SECONDS = 0.2
# A command that has run for this long has started, so it is not misspelt.
_STARTED_SECONDS = 3
# After this long, the failures of its earlier runs no longer count. One that fails by timing out takes less.
_STEADY_SECONDS = 60
_KEEPS_ENDING = "the command keeps ending, and is started again; to poll a command that ends, give it as command"
_STOP_SECONDS = 2
_SSH_FAILED = 255

# By folder, the streams of watches that are not stored. Each stops when its entry is closed, or this process ends.
_temporary: dict[str, Standby] = {}


async def start_stream(spec: StreamSpec, environment: Environment, supervision: Supervision | None) -> Cursor | None:
    """Start it, unless it has been started, ahead of its first poll. Returns the cursor for its reader."""
    place = supervision or _temporary_place()
    if not (status := place.supervisors.status(place.folder)).group and not status.supervised:
        await _start(spec, environment, place, temporary=not supervision)
    return None if supervision else {"temporary": place.folder.path}


async def stop_temporary_stream(cursor: Cursor | None) -> None:
    """Nothing happens unless this is the cursor of a stream that is not stored."""
    if cursor and (standby := _temporary.pop(cursor.get("temporary", ""), None)):
        standby.close()
        folder, give_up = JobFolder(cursor["temporary"]), real_time.monotonic() + _STOP_SECONDS
        while folder.is_locked(LOCK) and real_time.monotonic() < give_up:
            await asyncio.sleep(0.01)
        await _kill_leftovers(folder.status())
        folder.remove_all()


def _temporary_place(path: str | None = None) -> Supervision:
    return Supervision(JobFolder(path or tempfile.mkdtemp(prefix="watchtui-stream-")), Supervisors())


async def _start(spec: StreamSpec, environment: Environment, place: Supervision, *, temporary: bool) -> None:
    argv = argv_of(spec.run)
    if spec.ssh:
        from watchtui._targets.command.ssh import unshared_ssh

        argv = await unshared_ssh(spec.ssh, spec.run, environment.folder, environment.env)
    standby = await place.supervisors.prepare(place.folder, argv, environment, is_stream=True, temporary=temporary)
    if temporary:
        earlier, _temporary[place.folder.path] = _temporary.get(place.folder.path), standby
        if earlier:
            earlier.close()
    try:
        await standby.go(math.inf)
    finally:
        if not temporary:
            standby.close()


async def _kill_leftovers(status: RunStatus) -> None:
    """The command of a supervisor that was killed has nobody to read it."""
    if (group := status.group) and status.running and not status.supervised:
        await in_thread(lambda: group.end(grace=0))


class StreamTarget:
    """Gives a stream's new lines at each poll."""

    def __init__(self, spec: StreamSpec, context: Context, supervision: Supervision | None = None) -> None:
        """Without `supervision` the watch is not stored, and the stream lasts until `close`."""
        self._spec = spec
        self._environment = Environment(context.folder, context.env, context.hidden, context.umask)
        cursor = context.cursor or {}
        self._is_temporary = supervision is None
        self._place = supervision or _temporary_place(cursor.get("temporary"))
        self._output = SupervisedOutput(self._place, context)
        self._had_a_batch = bool(cursor.get("had_a_batch"))
        self._has_worked = bool(cursor.get("has_worked"))
        # How many runs in a row have ended before they were steady.
        self._short_runs = int(cursor.get("short_runs", 0))
        # None until the folder has been looked at.
        self._must_start: bool | None = None
        self._started_at = -math.inf

    async def read(self) -> Reading:
        await self._start_if_due()
        before, look = self._output.place, await self._output.look()
        if look.place.segment and look.place.segment != before.segment:
            with suppress(OSError):  # the command then waits until the next segment's number can be written
                self._place.folder.write(READ_UP_TO, look.place.segment.number)
        return self._reading(before, look)

    def subscribe(self, on_event: Callable[[], None]) -> None:
        self._output.events.subscribe(on_event)

    async def close(self) -> None:
        """A stored watch's stream goes on, for the next runner."""
        self._output.events.close()
        if self._is_temporary:
            await stop_temporary_stream({"temporary": self._place.folder.path})
            self._place.folder.remove_all()

    async def _start_if_due(self) -> None:
        if self._must_start is False:
            return
        status = self._place.supervisors.status(self._place.folder)
        if not status.supervised and (self._must_start or not status.group):
            await _kill_leftovers(status)
            await _start(self._spec, self._environment, self._place, temporary=self._is_temporary)
            self._started_at = real_time.monotonic()
            await asyncio.sleep(_FIRST_LINES_SECONDS)
        self._must_start = False

    def _reading(self, before: OutputPlace, look: Look) -> Reading:
        status, reading = look.status, look.reading(self._output.latest)
        ended = not status.supervised and not look.more
        age = real_time.monotonic() - self._started_at
        failure = self._failure(status, age) if not status.supervised else None
        self._short_runs = 0 if age >= _STEADY_SECONDS else self._short_runs + ended
        steady = age >= _STEADY_SECONDS if status.supervised else not failure
        state = CommandState(
            RunState.RUNNING,
            dropped=look.place.dropped or bool(status.exit and status.exit.lost_output),
            first_batch=not self._had_a_batch and look.place.count > 0,
            restarts=ended or look.place.run != before.run,
            unproven=not steady,
            has_ended=ended,
        )
        self._had_a_batch |= look.place.count > 0 and not look.more
        self._has_worked |= age >= _STARTED_SECONDS if status.supervised else not failure
        self._must_start = ended
        if ended:
            self._output.forget_latest()
            reading = Reading(lines=[], failure=failure, summary="the command has ended, and will be started again")
        kept = {"had_a_batch": self._had_a_batch, "has_worked": self._has_worked, "short_runs": self._short_runs}
        not_ready = _KEEPS_ENDING if self._short_runs > 1 else None
        return replace(reading, cursor={**self._output.place.cursor(), **kept}, command=state, not_ready=not_ready)

    def _failure(self, status: RunStatus, age: float) -> Failure | None:
        """Why a command that was started `age` seconds ago has ended, unless that is in order."""
        if status.exit is None:
            return Failure(Cause.LOCAL, "its supervisor was killed, so lines may have been missed")
        if (code := status.exit.code) == 0:
            has_worked = self._output.latest or age >= _STARTED_SECONDS
            return None if has_worked else Failure(Cause.DOWN, "it exited 0 at once, and printed nothing")
        said = "".join(line.strip() for _, line in self._output.latest)
        cause = Cause.DENIED if code in (None, 126, 127) else Cause.DOWN
        failure = Failure(cause, status.exit.error or f"exit code {code}" + (f": {said}" if said else ""))
        if self._spec.ssh and code == _SSH_FAILED:
            from watchtui._targets.command.ssh import ssh_failure

            failure = ssh_failure(said).failure
        # The complaint itself was read as a line, so the rule for a target that was never read would not apply.
        hopeless = failure.cause in (Cause.DENIED, Cause.UNPREPARED) and not self._has_worked
        return failure._replace(cause=Cause.UNKNOWABLE) if hopeless else failure
