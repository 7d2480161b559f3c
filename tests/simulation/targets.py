"""Simulated files, logs and streams. Each poll tells the witness, in a word, how it should be judged."""

import asyncio
import json
from collections import defaultdict

from tests.simulation.plans import FOLLOWERS
from tests.simulation.processes import me, my_runner
from watchtui._control.readers import Readers
from watchtui._core.reading import Cause, CommandState, Reading, RunState

HINT = "mind the hint"
_FAILURES = {
    "down": Reading.failed(Cause.DOWN, "connection refused"),
    "denied": Reading.failed(Cause.DENIED, "HTTP 401"),
}
SAYS = ("ok", "running", "failed", "down", "denied", "hangs", "doubtful")
# What a check says in the end, and on how many polls it says "running" before that.
_GOOD_FATES = (("ok", 0), ("ok", 0), ("ok", 1))
_BAD_FATES = (*((says, polls) for says in SAYS[1:] for polls in (0, 1)), *[("failed", 0)] * 4)
# A slow target gets no extra polls, so those that are to get them are quick.
_POLL_SECONDS, _QUICK_POLL_SECONDS, _BASELINE_SECONDS = 0.2, 0.06, 0.15


class SimulatedReaders(Readers):
    """The way to every target of one history."""

    def __init__(self, world, config):
        super().__init__(world.home, lambda: config, world.time)
        self.world = world
        # By name: what a check has been made to say, and the lines of a log or a stream. The first is an old one.
        self.says = {}
        self.lines = defaultdict(lambda: ["ok"])
        # Nobody is ever unsubscribed, so an event can come after the end.
        self.subscribers = []

    def definition(self, watch, stored, secrets):
        key, known = (
            (str(stored.keys), str(_fields_of(stored.add_context)), *watch.values.items()),
            self.world.definitions,
        )
        if key not in known:
            known[key] = super().definition(watch, stored, secrets)
        return known[key]

    def open(self, definition, cursor, secrets, supervision=None, *, everything=False):
        if supervision:
            story = self.world.supervisors.story_in(supervision.folder)
        else:
            story = self.world.witness.named(definition.target.path)
        return _Probe(self, story, definition, cursor, secrets.mask, supervision)

    async def note_baseline(self, definition, secrets, supervision):
        if definition.kind not in ("log", "stream"):
            return None
        await asyncio.sleep(_BASELINE_SECONDS)
        name = definition.target.path if definition.kind == "log" else definition.target.run[0]
        return {"lines": len(self.lines[name])}

    def job_started(self, job):
        """It does at once what the step after it looks for, so a baseline that is taken any later misses that."""
        steps = job.group.steps if job.group and job.group.form == "steps" and not job.is_partner else []
        for step in steps[steps.index(job) + 1 :][:1] if steps else ():
            if step.form in FOLLOWERS:
                line = "ok" if step.form == "changed" else self.world.fate_of(step, ["ok"], ["failed", "running"])
                self.lines[step.name].append(line)


def _fields_of(value):
    return [getattr(value, name) for name in value.__match_args__]


class _Probe:
    """An open target."""

    internal_error = None

    def __init__(self, readers, story, definition, cursor, mask, supervision):
        self.definition, self.mask = definition, mask
        self._readers, self._world, self._story, self._supervision = readers, readers.world, story, supervision
        self._read_up_to = cursor["lines"] if cursor else None

    def subscribe(self, on_event):
        (self._story.job.listeners if self._story.job else self._readers.subscribers).append(on_event)

    async def close(self):
        pass

    async def read(self, *, cached=False):
        story, witness = self._story, self._world.witness
        if not cached and story.form != "check":
            await asyncio.sleep(_BASELINE_SECONDS)
            return self._followed()[1]
        if not cached and story.group and story.group.form == "served":  # the look before the server starts
            return self._checked(self._world.fate_of(story.group, ["down"], ["down", "ok"]))
        readings = witness.poll_began(story, my_runner())
        if story.is_job:
            says, reading = self._world.supervisors.read(self._supervision.folder)
        elif story.form in FOLLOWERS:
            says, reading = self._followed()
        else:
            return await self._poll_check(readings)
        readings.append(says)
        return reading

    async def _poll_check(self, readings):
        story = self._story
        last_word, polls = self._world.fate_of(story, _GOOD_FATES, _BAD_FATES)
        says = self._readers.says.get(story.name) or (last_word if len(story.poll_times) >= polls else "running")
        self._world.witness.check_polled(story, says)
        seconds = _QUICK_POLL_SECONDS if story.plan.unpaced else _POLL_SECONDS
        hangs, says = says == "hangs", "down" if says == "hangs" else says
        try:
            await asyncio.sleep(self.definition.poll_timeout if hangs else seconds)
        except asyncio.CancelledError:
            says = "down"
            raise
        finally:
            me()
            readings.append(says)
        return self._checked(says)

    def _checked(self, says):
        story = self._story
        doubt, state = ("it may be an old one", story.holds_on) if says == "doubtful" else (None, says)
        text = json.dumps({"state": state, "token": story.token})
        return _FAILURES.get(says) or Reading(text, warnings=(HINT,), doubt=doubt)

    def _followed(self):
        story, lines = self._story, self._readers.lines[self._story.name]
        job = story.earlier()[-1]
        # What an earlier run's job did counts for a step whose baseline was kept, which the witness doesn't follow.
        says = lines[-1] if job.job else "running" if len(lines) == 1 else "either"
        if story.form == "changed":
            return says, Reading(json.dumps({"starts": len(lines)}))
        start = len(lines) if self._read_up_to is None else self._read_up_to
        self._read_up_to = len(lines)
        command = CommandState(RunState.RUNNING) if story.form == "stream" else None
        return says, Reading(
            lines=list(enumerate(lines[start:], start + 1)), cursor={"lines": len(lines)}, command=command
        )
