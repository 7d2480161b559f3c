"""One history: a list of steps, each the name of a method of `History`, its arguments, and the seconds that follow."""

import random
from collections import Counter

from tests.simulation.plans import GROUPS, SINGLES
from tests.simulation.targets import READINGS

STEPS = 10
# After each step, so that the next may fall in the middle of a poll, a write or a delivery.
_SECONDS = (0, 0, 0.05, 0.15, 0.23, 0.3, 0.45, 0.7, 1.1)
# Most targets take a while and then hold, or no later step would ever begin.
_SAYS = (*READINGS, "ok", "ok", "ok", "running", "running")
_ORDERS = (
    *((verb, None) for verb in ("cancel", "delete", "poll_now", "resume", "resume", "skip")),
    *(("skip", "kill"), ("extend", 2), ("pause", 0.8), ("pause", 1.5), ("pause", 30)),
    *(("edit", ("failed", "ok")), ("edit", ("failed", "ok")), ("edit", ("ok", "failed"))),
)
# After how many seconds the events of one change arrive.
EVENTS = {
    "prompt": (0,),
    "lost": (),
    "doubled": (0, 0.03),
    "late": (0.9,),
    "flooding": tuple(number / 25 for number in range(30)),
}
_RUNNER_EVENTS = ("starts", "is killed", "hands over", "is stopped", "dashboard")
_WEIGHTS = {
    "add": 1,
    "target_changes": 3,
    "user_orders": 7,
    "clock_jumps": 2,
    "crash_at_a_write": 2,
    "outage": 2,
    "runner": 3,
}


def random_steps(seed):
    chance = random.Random(seed)
    pick = chance.choice

    def arguments(step):
        which = chance.randrange(12)
        match step:
            case "add":
                after = which if chance.random() < 0.6 else None
                return pick(list(pick([SINGLES, GROUPS]))), chance.choices(_SAYS, k=3), after
            case "target_changes":
                return which, pick(_SAYS), pick(list(EVENTS))
            case "user_orders":
                verb, argument = pick(_ORDERS)
                return verb, which, argument
            case "clock_jumps":
                return (pick([3, -3, 5, 3600, -3600]),)
            case "crash_at_a_write":
                return (chance.randrange(25),)
            case "outage":
                return (pick(["full_until", "channels_down_until"]),)
        return (pick(_RUNNER_EVENTS),)

    steps = ["add", *chance.choices(list(_WEIGHTS), list(_WEIGHTS.values()), k=STEPS - 1)]
    return [(step, *arguments(step), pick(_SECONDS)) for step in steps]


def play(world, steps):
    """Returns a count of what the history held. Raises AssertionError if it breaks an invariant."""
    history = History(world)
    world.begin()
    try:
        for step, *arguments, seconds in steps:
            getattr(history, step)(*arguments)
            world.pass_time(seconds)
            world.check()
        world.come_to_rest()
        stories = [story for story in world.witness.stories.values() if story.id]
        tally = Counter(story.state for story in stories)
        tally.update({f"{verb}s": world.witness.orders[verb] for verb in ("edit", "pause", "skip")})
        tally.update(
            histories=1,
            crashes=sum(process.dead for process in world.processes),
            groups=sum(bool(story.members) for story in stories),
            jobs=len(world.jobs),
            unpaced=sum(story.plan.unpaced for story in stories),
            afters=sum(bool(story.after) for story in stories),
        )
        return tally
    finally:
        world.end()


class History:
    """The steps. `which` counts back from the newest stored watch, members included."""

    def __init__(self, world):
        self._world = world

    def _story(self, which):
        """Two times in three an active one, if there is any."""
        stored = [story for story in self._world.witness.stories.values() if story.row]
        among = [story for story in stored if not story.ending or which >= 8] or stored
        return among[-1 - which % len(among)] if among else None

    def add(self, kind, says, after):
        self._world.add(kind, says, None if after is None else self._story(after))

    def target_changes(self, which, says, events="lost"):
        self._world.send_events(EVENTS[events])
        for story in self._story(which).walk() if self._story(which) else ():
            self._world.targets[story.name] = says

    def user_orders(self, verb, which, argument):
        if story := self._story(which):
            self._world.order(verb, story, argument)

    def clock_jumps(self, seconds):
        self._world.set_clock(seconds)

    def crash_at_a_write(self, writes):
        """Whichever process makes that write dies before it or, if it is a commit, just before or just after."""
        self._world.writes_to_crash = writes

    def outage(self, what):
        setattr(self._world, what, self._world.monotonic() + 1.5)

    def runner(self, event):
        world = self._world
        if event in ("starts", "dashboard") or not world.runners():
            world.start_runner(dashboard=event == "dashboard")
        elif event == "is killed":
            world.kill(world.runners()[0])
        else:
            world.deserted |= event == "is stopped"
            world.runners()[0].runner.stop(hand_over=event == "hands over")
            # Until the runner has noticed, the stop comes after whatever else is done.
            world.pass_time(0.5 if event == "is stopped" else 0)
