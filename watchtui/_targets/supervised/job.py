"""The reader of an `exec` or `serve` target. It only ever reads, and never starts a job."""

import math
import os
import re
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from watchtui._core.kinds.exec import ExecSpec
from watchtui._core.kinds.serve import ServeSpec
from watchtui._core.reading import Cause, CommandState, Failure, Reading, RunState
from watchtui._home.environment import Environment
from watchtui._system.process_exits import ProcessExits
from watchtui._system.process_groups import ProcessGroup
from watchtui._system.supervisor.folder import OFFLINE, REMOTE
from watchtui._system.threads import in_shared_thread
from watchtui._targets.supervised.polling import Look, SupervisedOutput, Supervision
from watchtui._targets.supervised.work import work_done
from watchtui._targets.target import Context

_NEVER_RUN_HERE = "not run, since a job is never run to try it out"
_SHELL_COULD_NOT_RUN = re.compile(r"(?:/bin/)?sh: .*: (?:(?:command )?not found|Permission denied|No such file.*)")


class JobTarget:
    """Gives a job's new lines at each poll, and its exit status after the last of them."""

    def __init__(self, spec: ExecSpec | ServeSpec, context: Context, supervision: Supervision | None = None) -> None:
        """Without `supervision` the watch is only being tried out, and so has no job."""
        self._spec = spec
        self._supervision = supervision
        self._output = supervision and SupervisedOutput(supervision, context)
        self._environment = Environment(context.folder, context.env, context.hidden, context.umask)
        self._supervisor_exit = ProcessExits()
        # As of the latest look.
        self._running_group: ProcessGroup | None = None

    async def read(self) -> Reading:
        if not (self._supervision and self._output):
            return Reading(lines=[], summary=_NEVER_RUN_HERE)
        # Nothing may be awaited between a look and its reading, or a cancel would lose its lines.
        group = self._running_group
        work = await in_shared_thread(lambda: work_done(group)) if group else None
        place, look = self._output.place, await self._output.look()
        status, reading = look.status, look.reading(self._output.latest)
        self._running_group = status.group if status.running and status.pid and not look.more else None
        if self._supervisor_exit.on_exit:
            self._supervisor_exit.follow([status.group.session] if status.group and status.supervised else [])
        if status.is_lost and self._supervision.folder.has(REMOTE):
            self._output.rewind(place)
            await self._follow_again(self._supervision)
            return Reading(lines=[], summary="connecting again", command=CommandState(RunState.RUNNING))
        pid = status.pid
        dropped = look.place.dropped or bool(status.exit and status.exit.lost_output)
        facts: dict[str, object] = {"pid": pid} if pid else {}
        if status.running or status.supervised:
            offline = status.is_remote and self._supervision.folder.read(OFFLINE)
            summary = f"running, as far as is known; connecting again after {offline}" if offline else "running"
            state = CommandState(RunState.RUNNING, pid, dropped=dropped, work_done=work)
            return replace(reading, facts={**facts, "running": True}, summary=summary, command=state)
        if look.more:  # these lines came before the end, which is not to be judged with them
            return replace(reading, facts=facts, command=CommandState(RunState.ENDING, pid, dropped=dropped))
        if status.exit is None:
            # The folder is made before the job is marked, so without it nothing is known.
            never = status.group is None and os.path.isdir(self._supervision.folder.path)
            return Reading(lines=[], command=CommandState(RunState.NEVER_STARTED if never else RunState.LOST, pid))
        if error := status.exit.error or self._shell_error(look):
            return Reading(failure=Failure(Cause.UNKNOWABLE, error))
        return replace(
            reading,
            facts={**facts, "running": False, "exit_code": status.exit.code},
            summary=f"exited {status.exit.code}",
            absent=True,
            command=CommandState(RunState.EXITED, pid, dropped=dropped, ended_at=status.exit.at),
        )

    def subscribe(self, on_event: Callable[[], None]) -> None:
        if self._output:
            self._supervisor_exit.on_exit = on_event
            self._output.events.subscribe(on_event)

    async def close(self) -> None:
        """The job goes on."""
        if self._output:
            self._output.events.close()
        self._supervisor_exit.follow([])

    async def _follow_again(self, supervision: Supervision) -> None:
        """A job on another host outlives its supervisor here. A new one finds it started, and only follows it."""
        with closing(
            await supervision.supervisors.prepare_job(supervision.folder, self._spec, self._environment)
        ) as new:
            await new.go(math.inf)

    def _shell_error(self, look: Look) -> str | None:
        """Shell text that printed nothing but the shell's own complaint is a program that can't be started."""
        assert self._output and look.status.exit
        is_alone = isinstance(self._spec.run, str) and "|" not in self._spec.run  # the rest of a pipeline has run
        suspect = is_alone and look.status.exit.code in (126, 127) and look.place.count == 1
        return next((line for _, line in self._output.latest if suspect and _SHELL_COULD_NOT_RUN.fullmatch(line)), None)
