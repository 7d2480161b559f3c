"""Rows: the cost of a group, and of a job's supervisor."""

import json
import resource
import time
from collections.abc import Iterator
from statistics import median

import psutil

from tests.benchmark.figures import Figure, Peer
from tests.benchmark.installing import WATCHTUI
from tests.benchmark.load import Load, cost_of, runner
from tests.benchmark.meters import peak_megabytes
from tests.benchmark.site import Site
from tests.benchmark.trial import PATIENCE, Argv, Trial
from tests.support.waiting import eventually

_ROUNDS = 3


def _fleet(trial: Trial, load: Load, server: Site) -> psutil.Process:
    keys = {key: value for key, value in load.watches(server)[0].items() if key != "http"}
    places = [url.removeprefix("http://") for url in load.urls(server)]
    trial.add([{"each": {"place": places}, "http": "http://{place}", **keys}])
    return trial.start([WATCHTUI, "run"])


def fleet(_: Trial) -> Iterator[Figure]:
    load = Load(500, every=1, seconds=5)
    rounds = [(cost_of(_fleet, load), cost_of(runner, load)) for _ in range(_ROUNDS)]
    for name, unit, field in (("CPU per poll", "ms", "cpu_ms_a_poll"), ("memory", "MB", "megabytes")):
        ours, apart = (median(getattr(cost, field) for cost in costs) for costs in zip(*rounds, strict=True))
        yield Figure(f"a fleet of 500 URLs: {name}", ours, unit, Peer("500 separate watches", apart), 1.2)
    small, large = _costs_at(500), _costs_at(5000)
    for verb in small:
        yield Figure(f"5,000 members: CPU to {verb}", large[verb], "ms", Peer("500 members", small[verb]), 12)


def _costs_at(count: int) -> dict[str, float]:
    with Trial() as trial:
        members = ["--each", f"number={{1..{count}}}", "--file", ".", "--progress", "{number}"]
        return {
            "add": _cpu_milliseconds(trial, [WATCHTUI, "add", "--no-start", *members]),
            "end": _cpu_milliseconds(trial, [WATCHTUI, "run", "--until-idle"]),
            "list": _cpu_milliseconds(trial, [WATCHTUI, "list", "--json"]),
        }


def _cpu_milliseconds(trial: Trial, argv: Argv) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    trial.run(argv)
    return (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before) * 1000


def flooding_job(trial: Trial) -> Iterator[Figure]:
    line = "a line of output of about the length that a build prints, again and again"
    script = (
        f"echo $PPID > supervisor; yes {line} | head -c 1000000000; touch printed; until [ -e go ]; do sleep 0.1; done"
    )
    [watch_id] = trial.add([{"exec": script}])
    trial.callback((trial.folder / "go").touch)
    trial.start_runner()
    on_disk, give_up = 0, time.monotonic() + PATIENCE
    while not (trial.folder / "printed").exists() and time.monotonic() < give_up:
        on_disk = max(on_disk, _bytes_in(trial))
        time.sleep(0.005)
    supervisor = peak_megabytes(int((trial.folder / "supervisor").read_text()))
    (trial.folder / "go").touch()
    eventually(lambda: json.loads(trial.run([WATCHTUI, "show", "--json", str(watch_id)]))["state"] == "done", PATIENCE)
    yield Figure("a job that prints 1 GB: most on disk", on_disk / 2**20, "MB", limit=100)
    yield Figure("a job that prints 1 GB: its supervisor's memory", supervisor, "MB", limit=15)


def _bytes_in(trial: Trial) -> int:
    try:
        return sum(path.stat().st_size for path in (trial.home / "jobs").rglob("*"))
    except FileNotFoundError:  # the oldest part of the output was removed meanwhile
        return 0
