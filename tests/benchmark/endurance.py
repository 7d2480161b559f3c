"""Rows: whether anything piles up in a runner that polls for weeks."""

import json
import time
from collections.abc import Iterator
from statistics import median

import psutil

from tests.benchmark.figures import Figure, Peer, Series
from tests.benchmark.installing import WATCHTUI
from tests.benchmark.site import Site, site
from tests.benchmark.trial import Keys, Trial

# By the first of these, each watch has filled its history of changes.
_MARKS = (100_000, 250_000, 500_000, 750_000, 1_000_000)
_LONGEST_SECONDS = 1100
_UNITS = {"Polls": "", "Memory": "MB", "Descriptors": "", "Threads": "", "Database": "MB"}


def million_polls(trial: Trial) -> Iterator[Figure | Series]:
    server = trial.enter_context(site())
    (trial.folder / "app.log").write_text("starting\n")
    trial.add({**keys, "every": 0.1} for keys in _watches(server))
    runner, give_up = trial.start_runner(), time.monotonic() + _LONGEST_SECONDS
    rows = []
    for mark in _MARKS:
        while (polls := _polls(trial)) < mark:
            if time.monotonic() > give_up:
                raise TimeoutError(f"only {polls:,} polls were made in {_LONGEST_SECONDS} s")
            with (trial.folder / "app.log").open("a") as log:
                log.write(f"still starting after {polls} polls\n")
            time.sleep(2)
        rows.append([polls, *_held_by(runner), trial.database_megabytes()])
    for (name, unit), first, last in list(zip(_UNITS.items(), rows[0], rows[-1], strict=True))[1:]:
        if name != "Threads":
            yield Figure(f"after a million polls: {name.lower()}", last, unit, Peer("after 100,000:", first), 1.1)
    yield Series(_UNITS, rows)


def _watches(server: Site) -> Iterator[Keys]:
    """Most see something new on every poll, which is the most that a watch ever has to record."""
    for number in range(300):
        yield {"http": server.url(f"/counting/{number}", number), "until": "steps.done > 1000000"}
    for number in range(20):
        yield {"http": server.url(f"/down/{number}", number)}
        yield {"tcp": f"127.0.0.1:{server.ports[number]}", "until": "not reachable"}
        yield {"file": f"report-{number}"}
    for _ in range(5):
        yield {"log": "app.log", "match": "ready"}
    yield {"command": ["false"]}


def _polls(trial: Trial) -> int:
    watches = [json.loads(line) for line in trial.run([WATCHTUI, "list", "--json"]).splitlines()]
    if ended := [watch["message"] for watch in watches if watch["state"] != "active"]:
        raise RuntimeError(f"a watch has ended: {ended[0]}")
    return sum(watch["polls"] for watch in watches)


def _held_by(runner: psutil.Process) -> list[float]:
    """The median of several looks, since polls that are under way hold a little more."""
    looks = []
    for _ in range(9):
        looks.append((runner.memory_info().rss / 1e6, runner.num_fds(), runner.num_threads()))
        time.sleep(0.037)
    return list(map(median, zip(*looks, strict=True)))
