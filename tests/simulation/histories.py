"""Random histories of the simulated world. It prints its seed, a tally every minute, and each breach at its shortest.

python -m tests.simulation.histories database --count 20000
"""

import argparse
import gc
import json
import os
import random
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager

from tests.simulation.history import play, random_history
from tests.simulation.memory_world import MemoryWorld, WaitWorld
from tests.simulation.plans import FOLLOWERS, definition_of
from tests.simulation.stored_world import StoredWorld
from tests.simulation.world import REAL
from watchtui._home.paths import Home

WORLDS = {"database": StoredWorld, "memory": MemoryWorld, "wait": WaitWorld}
_REPORT_SECONDS = 60
_DIARY_LINES = 50


@contextmanager
def simulated_world(store, product=REAL):
    with tempfile.TemporaryDirectory(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None) as folder:
        yield WORLDS[store](Home(folder, folder), product)


def explore(store, count, histories_per_plan):
    """Returns what `count` histories held, or raises for the first that breaks an invariant."""
    with simulated_world(store) as world:
        histories = (random_history(store, 0, number, histories_per_plan) for number in range(count))
        return sum((play(world, history) for history in histories), Counter())


def breach_in(world, history):
    try:
        play(world, history)
    except AssertionError as breach:
        return str(breach)
    return None


def shortened(world, history):
    """Without each step, and each part of a definition, that it breaks the same invariant without."""
    invariant = breach_in(world, history).partition(":")[0]
    while True:
        for steps in _shorter(history.steps):
            try:
                if (breach_in(world, history._replace(steps=steps)) or "").startswith(invariant):
                    history = history._replace(steps=steps)
                    break
            except Exception:  # the smaller definition may be none
                continue
        else:
            return history


def _shorter(steps):
    for index, step in reversed(list(enumerate(steps))):
        yield steps[:index] + steps[index + 1 :]
        for plan in _smaller(step[1]) if step[0] == "add" else ():
            yield [*steps[:index], ("add", plan, *step[2:]), *steps[index + 1 :]]


def _smaller(plan):
    members = plan.members
    for index, member in enumerate(members):
        if len(members) > 1 and not any(each.form in FOLLOWERS for each in members[index + 1 :][:1]):
            yield plan._replace(members=members[:index] + members[index + 1 :])
        for smaller in _smaller(member):
            yield plan._replace(members=(*members[:index], smaller, *members[index + 1 :]))
    yield from (plan._replace(**{part: None}) for part in ("undo", "cleanup", "uses") if getattr(plan, part))
    if len(plan.hosts) > 2:
        yield plan._replace(hosts=plan.hosts[:-1])


def _tell_of(world, history):
    breach = breach_in(world, history := shortened(world, history))
    print(f"BREACH in history {history.seed}: {breach}")
    for step, *arguments in history.steps:
        print(" ", step, *([json.dumps(definition_of(arguments[0])), *arguments[1:]] if step == "add" else arguments))
    for moment, words in world.witness.diary[-_DIARY_LINES:]:
        print(f"    {moment:6.2f}", *words, flush=True)


def _report(tally, cpu_seconds):
    counts = ", ".join(f"{name} {count}" for name, count in sorted(tally.items()) if count and name != "histories")
    histories = tally["histories"]
    print(
        f"{histories} histories in {cpu_seconds:.0f} s of CPU ({cpu_seconds * 1000 / histories:.1f} ms each): {counts}",
        flush=True,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", choices=WORLDS)
    parser.add_argument("--count", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="a new one by default")
    parser.add_argument("--first", type=int, default=0, help="the number of the first history")
    given = parser.parse_args()
    print(f"seed {given.seed}", flush=True)
    tally, breaches, reported_at = Counter(), Counter(), time.monotonic()
    with simulated_world(given.store) as world:
        gc.freeze()
        gc.set_threshold(50_000)
        for number in range(given.first, given.first + given.count):
            history = random_history(given.store, given.seed, number)
            try:
                tally.update(play(world, history))
            except AssertionError as breach:
                tally.update(histories=1, breaches=1)
                breaches[invariant := str(breach).partition(":")[0]] += 1
                if breaches[invariant] == 1:
                    _tell_of(world, history)
                else:
                    print(f"BREACH in history {history.seed}: {breach}", flush=True)
            if time.monotonic() - reported_at >= _REPORT_SECONDS:
                reported_at = time.monotonic()
                _report(tally, time.process_time())
    _report(tally, time.process_time())
    sys.exit(1 if breaches else 0)


if __name__ == "__main__":
    main()
