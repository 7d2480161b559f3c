"""Rows: the cost of polling many URLs."""

import time
from collections.abc import Iterator
from dataclasses import astuple, replace
from statistics import median

from tests.benchmark.figures import Figure, Peer, Series
from tests.benchmark.installing import WATCHTUI
from tests.benchmark.load import Cost, Load, cost_of, dashboard, foreground, measure, runner, wait_on
from tests.benchmark.site import site
from tests.benchmark.trial import Trial

_ROUNDS = 3


def each_second(_: Trial) -> Iterator[Figure]:
    # Node.js needs some seconds to compile its hot code.
    load = Load(500, every=1, seconds=5, settling=1)
    runs = {
        "wait-on": (wait_on, replace(load, settling=6)),
        "`wait`": (foreground, load),
        "stored": (runner, load),
        "stored, judging JSON": (runner, replace(load, judged=True)),
    }
    rounds = [{name: cost_of(*run) for name, run in runs.items()} for _ in range(_ROUNDS)]
    costs = {name: _typical([each[name] for each in rounds]) for name in runs}
    peer = costs.pop("wait-on")
    for name, cost in costs.items():
        work = f"500 URLs each second, {name}"
        yield Figure(f"{work}: CPU per poll", cost.cpu_ms_a_poll, "ms", Peer("wait-on", peer.cpu_ms_a_poll), 2, 1)
        yield Figure(f"{work}: memory", cost.megabytes, "MB", Peer("wait-on", peer.megabytes), 0.5, 0.25)
    missed = sum(each[name].missed for each in rounds for name in costs)
    yield Figure("polls missed in all those runs", missed, "", limit=0)


def some_hanging(_: Trial) -> Iterator[Figure]:
    load = Load(1000, every=5, seconds=20, tenth_hanging=True)
    ours, peer = cost_of(dashboard, load), cost_of(wait_on, load)
    work = "1,000 URLs every 5 s, 100 hanging, dashboard open"
    yield Figure(f"{work}: p99 late", ours.p99_ms_late, "ms", Peer("wait-on", peer.p99_ms_late), 50, absolute=True)
    yield Figure(f"{work}: memory", ours.megabytes, "MB", Peer("wait-on", peer.megabytes), 90, absolute=True)
    ours = cost_of(dashboard, replace(load, count=10_000, settling=10))
    work = "10,000 URLs every 5 s, 1,000 hanging, dashboard open"
    yield Figure(f"{work}: p99 late", ours.p99_ms_late, "ms", aim=50)
    yield Figure(f"{work}: memory", ours.megabytes, "MB")


def growth(_: Trial) -> Iterator[Series]:
    units = {"Watches": "", "`add -f`": "ms", "`status`": "ms", "`list`": "ms", "CPU": "%", "CPU per poll": "ms"}
    units |= {"Memory": "MB", "p99 late": "ms", "Missed": "", "Database": "MB"}
    yield Series(units, [_costs_at(count) for count in (10, 100, 1000, 10_000)])


def _costs_at(count: int) -> list[float]:
    load = Load(count, every=5, seconds=15, judged=True)
    with site() as server, Trial() as trial:
        began = time.monotonic()
        trial.add(load.watches(server))
        adding = (time.monotonic() - began) * 1000
        cost = measure(trial.start([WATCHTUI, "run"]), load, server)
        looking = trial.race([[WATCHTUI, "status"], [WATCHTUI, "list"]], 3)
        polling = cost.cpu_percent, cost.cpu_ms_a_poll, cost.megabytes, cost.p99_ms_late, cost.missed
        return [count, adding, *looking, *polling, trial.database_megabytes()]


def _typical(costs: list[Cost]) -> Cost:
    return Cost(*map(median, zip(*map(astuple, costs), strict=True)))
