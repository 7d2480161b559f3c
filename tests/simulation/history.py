"""One history: its luck, and steps that are each a method of `Player`, its arguments, and the seconds that follow."""

import random
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType
from typing import NamedTuple

from tests.simulation.plans import random_plan
from tests.simulation.targets import SAYS

# So many histories in a row add the same definitions.
HISTORIES_PER_PLAN = 10
# After each step, so that the next may fall in the middle of a poll, a write or a delivery.
_SECONDS = (0, 0, 0.05, 0.11, 0.15, 0.23, 0.3, 0.45, 0.7, 1.1)
_ORDERS = (
    *(("cancel", flags) for flags in ((), ("kill",), ("keep",), ("kill", "now"), ("keep", "now"))),
    *(("skip", ()), ("skip", ()), ("skip", ("kill",)), ("approve", ()), ("reject", ())),
    *(("extend", 2), ("pause", 0.8), ("pause", 1.5), ("pause", 30), ("resume", ()), ("resume", ())),
)
_STORED_ORDERS = (
    *(("delete", ()), ("delete", ("kill",)), ("delete", ("keep",)), ("poll_now", ())),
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
_RUNNER_EVENTS = ("starts", "is killed", "is killed", "hands over", "is stopped", "dashboard")
_WEIGHTS = {
    "wait": {"target_changes": 2, "user_orders": 6, "clock_jumps": 2, "outage": 1},
    "memory": {"target_changes": 1, "user_orders": 10, "clock_jumps": 2, "outage": 1},
    "database": {
        "add": 1,
        "target_changes": 1,
        "user_orders": 10,
        "clock_jumps": 2,
        "outage": 2,
        "crash": 4,
        "runner": 4,
    },
}

_plan = lru_cache(64)(random_plan)


class History(NamedTuple):
    """`fates` says what becomes of a target whatever the luck, by its name and the number of its run."""

    steps: list
    seed: str = ""
    bad_luck: float = 0
    fates: Mapping = MappingProxyType({})


def random_history(store, seed, number, histories_per_plan=HISTORIES_PER_PLAN):
    chance, weights, stored = random.Random(f"{seed}/{number}"), _WEIGHTS[store], store == "database"
    pick, names = chance.choice, iter("abcdefghijklmnopqrstuvwxyz")

    def arguments(step):
        which = chance.randrange(60)
        match step:
            case "add":
                name = next(names)
                after = which if name != "a" and chance.random() < 0.6 else None
                return _plan(f"{seed}/{number // histories_per_plan}/{name}", name), after
            case "target_changes":
                return which, pick(SAYS), pick(list(EVENTS))
            case "user_orders":
                verb, argument = pick(_ORDERS + _STORED_ORDERS * stored)
                return verb, which, argument
            case "clock_jumps":
                return (pick([3, -3, 5, 100, 3600, -3600]),)
            case "crash":
                return (chance.randrange(40),)
            case "outage":
                return (pick(["full_until", "channels_down_until"]),)
            case "runner":
                return (pick(_RUNNER_EVENTS),)
        return pick(["retry", "retry", "rollback"]), pick([None, None, None, "start_from", "skip"]), which

    def disturbances(*counts):
        return chance.choices(list(weights), list(weights.values()), k=pick(counts))

    steps = ["add", *disturbances(0, 1, 2, 3, 4, 6)]
    for _ in range(0 if store == "wait" else pick([0, 0, 1, 1, 2, 3])):
        steps += ["goes_on", *disturbances(0, 0, 1, 2)]
    steps = [(step, *arguments(step), pick(_SECONDS)) for step in steps]
    return History(steps, f"{seed}/{number}", pick([0.05, 0.1, 0.2, 0.3]))


def play(world, history):
    """Returns a count of what the history held. Raises AssertionError if it breaks an invariant."""
    player = Player(world)
    world.begin(history.seed, history.bad_luck, history.fates)
    try:
        for step, *arguments, seconds in history.steps:
            getattr(player, step)(*arguments)
            world.pass_time(seconds)
            world.check()
        world.come_to_rest()
        world.witness.tally["histories"] = 1
        return world.witness.tally
    finally:
        world.end()


class Player:
    """The steps. `which` is a name, or a number that picks one of the stored watches, members included."""

    def __init__(self, world):
        self._world = world

    def _story(self, which):
        """Mostly one that is under way, or else an active one."""
        stored = [story for story in self._world.witness.by_id.values() if story.row]
        if isinstance(which, str):
            return next((story for story in reversed(stored) if story.name == which), None)
        active = [story for story in stored if not story.ending]
        among = (
            [story for story in active if story.began_at] if which < 32 else active if which < 54 else []
        ) or stored
        return among[which % len(among)] if among else None

    def add(self, plan, after):
        self._world.add(plan, None if after is None else self._story(after))

    def target_changes(self, which, says, events="lost"):
        self._world.send_events(EVENTS[events])
        for story in self._story(which).subtree if self._story(which) else ():
            self._world.readers.says[story.name] = says

    def user_orders(self, verb, which, argument):
        if story := self._story(which):
            self._world.order(verb, story.top if verb == "delete" else story, argument)

    def goes_on(self, verb, option, which):
        """The user waits for the newest run's end, and then retries it or rolls it back."""
        world = self._world
        world.recover()
        if not (runs := world.witness.runs) or not world.pass_time_until(lambda: runs[-1].ending, 12):
            return
        newest = next((run for run in reversed(runs) if run.row), runs[-1])
        steps = list(newest.own_steps())[1:]
        if isinstance(which, str):
            steps, which = [step for step in steps if step.name == which], 0
        is_possible = steps and (option == "skip" or (option and verb == "retry"))
        world.readers.says.clear()
        world.rerun(verb, newest, **{option: steps[which % len(steps)]} if is_possible else {})

    def clock_jumps(self, seconds):
        self._world.set_clock(seconds)

    def crash(self, writes):
        """Whichever process makes that write dies before it or, if it is a commit, just before or just after."""
        self._world.writes_to_crash = writes

    def outage(self, what):
        setattr(self._world, what, self._world.clock.monotonic() + 1.5)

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
