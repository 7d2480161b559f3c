"""Random histories of the simulated world.

python -m tests.simulation.histories --count 100000 --jobs 4
"""

import argparse
import gc
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from tests.simulation.world import KINDS, READINGS, REAL, simulated_world

STEPS = 10
_BATCH = 250

_new_watch = st.sampled_from([(kind, says) for says in READINGS for kind in KINDS])
_says = st.sampled_from(list(READINGS))
_which = st.integers(0, 3)
# Each step ends with a pause, so that the next may fall in the middle of a poll, a write or a delivery.
_pause = st.sampled_from([0.3, 0, 0.05, 0.15, 0.23, 0.45, 0.7, 1.1])


class History(RuleBasedStateMachine):
    def __init__(self, world, tally):
        super().__init__()
        self.world, self.tally = world, tally
        world.begin()

    def _then(self, pause):
        self.tally["steps"] += 1
        self.world.pass_time(pause)
        self.world.check()

    def _id(self, which):
        return len(self.world.targets) - which % len(self.world.targets)

    @initialize(new=_new_watch, pause=_pause)
    def first_watch(self, new, pause):
        self.add(new, pause)

    @rule(new=_new_watch, pause=_pause)
    def add(self, new, pause):
        self.world.add(*new)
        self._then(pause)

    @rule(which=_which, says=_says, pause=_pause)
    def target_changes(self, which, says, pause):
        self.world.targets[f"watch-{self._id(which)}"] = says
        self._then(pause)

    @rule(order=st.sampled_from(["cancel", "delete", "poll_now", "extend"]), which=_which, pause=_pause)
    def user_orders(self, order, which, pause):
        watch_id = self._id(which)
        self.world.order(
            getattr(self.world.product.commands, order), *((watch_id, 2) if order == "extend" else ([watch_id],))
        )
        self._then(pause)

    @rule(seconds=st.sampled_from([3, -3, 5, 3600, -3600]), pause=_pause)
    def clock_jumps(self, seconds, pause):
        self.world.set_clock(seconds)
        self._then(pause)

    @rule(writes=st.integers(0, 24), pause=_pause)
    def crash_at_a_write(self, writes, pause):
        """Whichever process makes that write dies before it or, if it is a commit, just before or just after."""
        self.world.writes_to_crash = writes
        self._then(pause)

    @rule(what=st.sampled_from(["full_until", "channels_down_until"]), pause=_pause)
    def outage(self, what, pause):
        setattr(self.world, what, self.world.monotonic() + 1.5)
        self._then(pause)

    @rule(event=st.sampled_from(["starts", "is killed", "hands over", "is stopped", "dashboard"]), pause=_pause)
    def runner(self, event, pause):
        world = self.world
        if event in ("starts", "dashboard") or not world.runners():
            world.start_runner(dashboard=event == "dashboard")
        elif event == "is killed":
            world.kill(world.runners()[0])
        else:
            world.deserted |= event == "is stopped"
            world.runners()[0].runner.stop(hand_over=event == "hands over")
            # Until the runner has noticed, the stop comes after whatever else is done.
            world.pass_time(0.5 if event == "is stopped" else 0)
        self._then(pause)

    def teardown(self):
        try:
            if self.world.targets:
                self.world.come_to_rest()
                self.tally.update(story.state for story in self.world.witness.stories.values() if story.ending)
                self.tally.update(histories=1, crashes=sum(process.dead for process in self.world.processes))
        finally:
            self.world.end()


def explore(count, number=0, shrink=True, product=REAL):
    """Run `count` histories from seed `number`. Returns what they held, or raises for the first that breaks a rule."""
    tally = Counter()
    limits = settings(
        max_examples=count,
        stateful_step_count=STEPS,
        phases=[Phase.generate, Phase.shrink] if shrink else [Phase.generate],
        deadline=None,
        database=None,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(HealthCheck),
    )
    with simulated_world(product) as world:
        run_state_machine_as_test(seed(number)(lambda: History(world, tally)), settings=limits)
    return tally


def _batch(number):
    gc.set_threshold(50_000)
    started = time.process_time()
    return explore(_BATCH, number) + Counter(cpu_ms=round((time.process_time() - started) * 1000))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=1, help="of the first batch; the others count up from it")
    given = parser.parse_args()
    total, number = Counter(), given.seed
    with ProcessPoolExecutor(given.jobs) as pool:
        while total["histories"] < given.count:
            for tally in pool.map(_batch, range(number, number + given.jobs)):
                total += tally
            number += given.jobs
            print(", ".join(f"{name} {count}" for name, count in sorted(total.items())), flush=True)
    print("no invariant was broken")


if __name__ == "__main__":
    main()
