"""Rows: the cost of polling many URLs."""

import time
from collections.abc import Iterator
from dataclasses import astuple, replace
from statistics import median

from tests.benchmark.figures import Figure, Peer, Series
from tests.benchmark.installing import WATCHTUI
from tests.benchmark.load import Cost, Load, cost_of, dashboard, fleet, foreground, measure, runner, wait_on
from tests.benchmark.site import site
from tests.benchmark.trial import Trial

_ROUNDS = 3


def each_second(_: Trial) -> Iterator[Figure]:
    # Node.js needs some seconds to compile its hot code.
    load = Load(500, every=1, seconds=4, settling=1)
    runs = {
        "wait-on": (wait_on, replace(load, settling=6)),
        "`wait`": (foreground, load),
        "stored": (runner, load),
        "stored, judging JSON": (runner, replace(load, judged=True)),
        "fleet": (fleet, load),
    }
    rounds = [{name: cost_of(*run) for name, run in runs.items()} for _ in range(_ROUNDS)]
    costs = {name: _typical([each[name] for each in rounds]) for name in runs}
    peer, together = costs.pop("wait-on"), costs.pop("fleet")
    for name, cost in costs.items():
        work = f"500 URLs each second, {name}"
        yield Figure(f"{work}: CPU per poll", cost.cpu_ms_a_poll, "ms", Peer("wait-on", peer.cpu_ms_a_poll), 1, 0.7)
        yield Figure(f"{work}: memory", cost.megabytes, "MB", Peer("wait-on", peer.megabytes), 0.5, 0.25)
    work, apart = "the same as one fleet", costs["stored"]
    yield Figure(f"{work}: CPU per poll", together.cpu_ms_a_poll, "ms", Peer("apart", apart.cpu_ms_a_poll), 1.2)
    yield Figure(f"{work}: memory", together.megabytes, "MB", Peer("apart", apart.megabytes), 1.2)
    missed = sum(each[name].missed for each in rounds for name in runs if name != "wait-on")
    yield Figure("polls missed in all those runs", missed, "", limit=0)


def some_hanging(_: Trial) -> Iterator[Figure]:
    load = Load(1000, every=5, seconds=15, tenth_hanging=True)
    ours, peer = cost_of(dashboard, load), cost_of(wait_on, load)
    work = "1,000 URLs every 5 s, 100 hanging, dashboard open"
    yield Figure(f"{work}: p99 late", ours.p99_ms_late, "ms", Peer("wait-on", peer.p99_ms_late), 50, absolute=True)
    yield Figure(f"{work}: memory", ours.megabytes, "MB", Peer("wait-on", peer.megabytes), 90, absolute=True)
    ours = cost_of(dashboard, replace(load, count=10_000, settling=5))
    work = "10,000 URLs every 5 s, 1,000 hanging, dashboard open"
    yield Figure(f"{work}: p99 late", ours.p99_ms_late, "ms", aim=50)
    yield Figure(f"{work}: memory", ours.megabytes, "MB")


def growth(_: Trial) -> Iterator[Figure | Series]:
    units = {"Watches": "", "`add -f`": "ms", "`status`": "ms", "`list`": "ms", "CPU": "%", "CPU per poll": "ms"}
    units |= {"Memory": "MB", "p99 late": "ms", "Missed": "", "Database": "MB"}
    rows = [_costs_at(count) for count in (1000, 10_000)]
    lateness = rows[-1][list(units).index("p99 late")]
    yield Figure("10,000 URLs every 5 s: p99 late", lateness, "ms", limit=250, aim=50)
    yield Series(units, rows)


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
