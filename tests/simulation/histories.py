"""Random histories of the simulated world. It prints a tally every minute, and each breach with its fewest steps.

python -m tests.simulation.histories --count 100000 --seed 1 --jobs 2
"""

import argparse
import gc
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing.util import Finalize

from tests.simulation.history import play, random_steps
from tests.simulation.world import REAL, simulated_world

_BATCH = 100
_REPORT_SECONDS = 60
_FIRST = ("histories", "breaches", "crashes", "groups", "jobs", "edits", "pauses", "skips", "afters", "unpaced")

# A worker keeps one world, and with it the definitions that it has parsed.
_worker_world = None


def explore(count, seed=0, product=REAL):
    """Returns what `count` histories held, or raises for the first that breaks an invariant."""
    with simulated_world(product) as world:
        return sum((play(world, random_steps(f"{seed}/{number}")) for number in range(count)), Counter())


def breach_in(world, steps):
    try:
        play(world, steps)
    except AssertionError as breach:
        return str(breach)
    return None


def shortened(world, steps):
    """Without each step that the history breaks an invariant without."""
    for index in reversed(range(len(steps))):
        if breach_in(world, fewer := steps[:index] + steps[index + 1 :]):
            return shortened(world, fewer)
    return steps


def _start_worker():
    global _worker_world
    opened = ExitStack()
    _worker_world = opened.enter_context(simulated_world())
    Finalize(None, opened.close, exitpriority=0)
    gc.freeze()
    gc.set_threshold(50_000)


def _batch(seeds):
    tally, started = Counter(), time.process_time()
    for seed in seeds:
        try:
            tally += play(_worker_world, random_steps(seed))
        except AssertionError as breach:
            tally.update(histories=1, breaches=1)
            steps = shortened(_worker_world, random_steps(seed))
            print(f"BREACH in history {seed}: {breach_in(_worker_world, steps) or breach}\n  {steps}", flush=True)
    return tally, time.process_time() - started


def _report(tally, cpu_seconds):
    counts = ", ".join(f"{name} {tally[name]}" for name in (*_FIRST, *sorted(tally.keys() - {*_FIRST})))
    print(f"{counts}; CPU {cpu_seconds:.0f} s, {cpu_seconds * 1000 / tally['histories']:.1f} ms each", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1, help="runs with different seeds are independent")
    given = parser.parse_args()
    seeds = [f"{given.seed}/{number}" for number in range(given.count)]
    batches = [seeds[start : start + _BATCH] for start in range(0, len(seeds), _BATCH)]
    total, cpu_seconds, reported_at = Counter(), 0, time.monotonic()
    with ProcessPoolExecutor(given.jobs, initializer=_start_worker) as pool:
        for tally, seconds in pool.map(_batch, batches):
            total, cpu_seconds = total + tally, cpu_seconds + seconds
            if time.monotonic() - reported_at >= _REPORT_SECONDS or total["histories"] == given.count:
                reported_at = time.monotonic()
                _report(total, cpu_seconds)
    if total["breaches"]:
        sys.exit(1)
    print("no invariant was broken")


if __name__ == "__main__":
    main()
