"""Simulated jobs and their supervisors, which outlive every runner."""

import asyncio
import os

from tests.simulation.processes import me
from watchtui._core.reading import Cause, CommandState, Reading, RunState
from watchtui._system.process_groups import ProcessGroup
from watchtui._system.supervisor.folder import Exit, RunStatus

_PREPARE_SECONDS, _DYING_SECONDS = 0.1, 0.3
# No system gives out such process ids.
_GROUP = ProcessGroup(2**30, 2**30 + 1)
NEVER_STARTED, RUNNING = RunStatus(False, None, None, False), RunStatus(True, _GROUP, None, True)
UNSTARTABLE = RunStatus(False, _GROUP, Exit(None, 0, "permission denied"), False)
_EXIT_CODES = {"failed": 1, "killed": 143}
# How a job ends, and after how many seconds. A "mute" one prints no value, and a "stubborn" one can't be killed.
GOOD_FATES = (("ok", 0.05), ("ok", 0.3), ("ok", 0.3), ("ok", 0.7))
BAD_FATES = (
    *(("failed", 0.05), ("failed", 0.3), ("failed", 0.7), ("failed", 0.3), ("failed", 3), ("ok", 3), ("ok", 9)),
    *(("mute", 0.3), ("lost", 0.3), ("unstartable", 0), ("stubborn", 4), ("ok", None)),
)


class Job:
    """One that has started."""

    def __init__(self, world, story, folder, fate, seconds):
        self._world, self._story, self._folder, self.fate = world, story, folder, fate
        self.status = RUNNING
        self.token = None if fate == "mute" else f"{story.name}#{story.effects.starts + 1}"
        self.was_signalled = False
        self.listeners = []
        if seconds is not None:
            world.clock.loop.call_later(seconds, self.end, fate)

    @property
    def runs(self):
        return self.status.running

    def end(self, how):
        if self.runs:
            exited = None if how == "lost" else Exit(_EXIT_CODES.get(how, 0), self._world.time())
            self.status = RunStatus(False, _GROUP, exited, False, self.was_signalled)
            self._world.set_status(self._folder, self.status)
            for listener in self.listeners:
                listener()

    async def kill(self):
        if self.runs:
            self._world.witness.job_signalled(self._story)
            self.was_signalled = True
            if self.fate != "stubborn":
                self._world.clock.loop.call_later(_DYING_SECONDS, self.end, "killed")
            await asyncio.sleep(_DYING_SECONDS + 0.01)
        return not self.runs


class Supervisors:
    """Stands in for the product's."""

    def __init__(self, world):
        self._world = world

    def story_in(self, folder):
        return self._world.witness.by_id[int(os.path.basename(folder.path).partition("-")[0])]

    async def prepare_job(self, folder, spec, environment):
        self._world.set_status(folder, NEVER_STARTED)
        await asyncio.sleep(_PREPARE_SECONDS)
        return _Standby(self._world, self.story_in(folder), folder, spec.run)

    def status(self, folder):
        return self._world.statuses.get(folder.path, NEVER_STARTED)

    async def ended(self, folder):
        if (job := self.story_in(folder).job) and job.runs:
            job.listeners.append((over := asyncio.Event()).set)
            await over.wait()
        return self.status(folder)

    async def end(self, folder):
        me()
        return not (job := self.story_in(folder).job) or await job.kill()

    def keep_spare(self):
        pass

    def drop_spare(self):
        pass

    def read(self, folder):
        """What the target says in a word, and the reading, as the product's reader of jobs would give it."""
        status, job = self.status(folder), (story := self.story_in(folder)).job
        if status is UNSTARTABLE:
            return "denied", Reading.failed(Cause.UNKNOWABLE, status.exit.error)
        if not job or status.is_lost:
            return "down", Reading(lines=[], command=CommandState(RunState.LOST if job else RunState.NEVER_STARTED))
        is_server, facts = story.form == "server", {"pid": status.pid, "running": status.running}
        line = "listening" if is_server else f"token {job.token}"
        lines = [(1, line)] if job.token and not (is_server and job.fate == "failed") else []
        if status.running:
            holds = "until" in story.plan.keys or (is_server and lines and story.role != "server")
            state = CommandState(RunState.RUNNING, status.pid)
            return "ok" if holds else "running", Reading(lines=lines, facts=facts, summary="running", command=state)
        code, state = status.exit.code, CommandState(RunState.EXITED, status.pid, ended_at=status.exit.at)
        holds = "until" in story.plan.keys or (not code and (lines or not is_server or story.role == "server"))
        facts["exit_code"] = code
        reading = Reading(lines=lines, facts=facts, summary=f"exited {code}", absent=True, command=state)
        return "ok" if holds else "failed", reading


class _Standby:
    """A supervisor that waits for its word."""

    def __init__(self, world, story, folder, argv):
        self._world, self._story, self._folder, self._argv = world, story, folder, argv

    async def go(self, latest):
        me()
        world, story = self._world, self._story
        if world.time() > latest:
            return
        good = (("ok", None),) if story.form == "server" else GOOD_FATES
        fate, seconds = world.fate_of(story, good, BAD_FATES)
        if fate == "unstartable":
            story.is_unstartable = True
            world.set_status(self._folder, UNSTARTABLE)
            return
        world.set_status(self._folder, RUNNING)
        world.witness.job_started(story, Job(world, story, self._folder, fate, seconds), self._argv[1:])
        world.readers.job_started(story)

    def close(self):
        pass
