"""Simulated targets and jobs. Each does what the world's `targets` says for its name, and tells the witness."""

import asyncio
import os

from tests.simulation.processes import me
from watchtui._core.reading import Cause, Reading
from watchtui._system.process_groups import ProcessGroup
from watchtui._system.supervisor.folder import Exit, Status

READINGS = {
    "ok": Reading('{"state": "ok"}'),
    "running": Reading('{"state": "running"}'),
    "failed": Reading('{"state": "failed"}'),
    "down": Reading.failed(Cause.DOWN, "connection refused"),
    "denied": Reading.failed(Cause.DENIED, "HTTP 401"),
    "hangs": None,
}
# A slow target gets no extra polls, so those that are to get them are quick.
_POLL_SECONDS, _QUICK_POLL_SECONDS, _PREPARE_SECONDS = 0.2, 0.06, 0.1
_GROUP = ProcessGroup(4242, 4242)
_RUNNING, _NEVER_STARTED = Status(True, _GROUP, None, True), Status(False, None, None, False)
# A job that is "down" has lost its exit status, and one that is "denied" could not be executed.
_JOB_ENDS = {
    "ok": Status(False, _GROUP, Exit(0, 0), False),
    "failed": Status(False, _GROUP, Exit(1, 0), False),
    "down": Status(False, _GROUP, None, False),
    "denied": Status(False, _GROUP, Exit(None, 0, "permission denied"), False),
}


class Events:
    """Stands in for the system's file events. Nobody is ever unsubscribed, so an event can come after the end."""

    def __init__(self, world):
        self._world = world

    def subscribe(self, on_event):
        self._world.subscribers.append(on_event)

    def renew(self, *_):
        pass

    def close(self):
        pass


class Target:
    """What a poll reads."""

    def __init__(self, world, name):
        self._world, self._name = world, name
        self._seconds = _QUICK_POLL_SECONDS if world.witness.stories[name].plan.unpaced else _POLL_SECONDS

    def subscribe(self, on_event):
        Events(self._world).subscribe(on_event)

    async def read(self):
        readings = self._world.witness.poll_began(self._name, me())
        says = self._world.targets[self._name]
        self._world.witness.file_polled(self._name, says)
        try:
            await asyncio.sleep(self._seconds if READINGS[says] else 3600)
        except asyncio.CancelledError:
            says = "down"
            raise
        finally:
            me()
            readings.append(says)
        return READINGS[says]

    async def close(self):
        pass


class Supervisors:
    """Stands in for the jobs' supervisors, which outlive every runner."""

    def __init__(self, world):
        self._world = world

    async def prepare(self, folder, argv, environment, **_):
        await asyncio.sleep(_PREPARE_SECONDS)
        return _Standby(self._world, argv[0])

    def status(self, folder):
        world, watch_id = self._world, int(os.path.basename(folder.path).partition("-")[0])
        name = next(story.name for story in world.witness.stories.values() if story.id == watch_id)
        readings = world.witness.poll_began(name, me())
        if name not in world.jobs:
            readings.append("down")
            return _NEVER_STARTED
        if world.jobs[name] not in _JOB_ENDS:
            world.jobs[name] = world.targets[name]
        readings.append(world.jobs[name])
        return _JOB_ENDS.get(world.jobs[name], _RUNNING)


class _Standby:
    """A supervisor that waits for its word."""

    def __init__(self, world, name):
        self._world, self._name = world, name

    async def go(self, latest):
        me()
        if self._world.time() <= latest:
            self._world.jobs[self._name] = "running"
            self._world.witness.job_started(self._name)

    def close(self):
        pass
