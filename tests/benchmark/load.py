"""Many URLs polled at one interval: how each tool is given them, and what the server sees."""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import psutil

from tests.benchmark.figures import percentile
from tests.benchmark.installing import WAIT_ON, WATCHTUI
from tests.benchmark.meters import cpu_seconds, peak_megabytes
from tests.benchmark.site import Site, site
from tests.benchmark.terminal import Terminal
from tests.benchmark.trial import PATIENCE, Keys, Trial
from tests.support.waiting import eventually

_POLL_TIMEOUT = "10s"


@dataclass(frozen=True)
class Load:
    count: int
    every: int
    # How long it is measured for, and how long it is left to settle before that, once every URL has been polled.
    seconds: float
    settling: float = 1
    # The URLs answer 503, as a service does while it starts. With this, they answer 200 and their JSON is judged.
    judged: bool = False
    tenth_hanging: bool = False

    @property
    def paths(self) -> list[str]:
        kinds = ["up" if self.judged else "down"] * 10
        if self.tenth_hanging:
            kinds[-1] = "hanging"
        return [f"/{kinds[number % 10]}/{number}" for number in range(self.count)]

    def urls(self, server: Site) -> list[str]:
        return [server.url(path, number // 10 + number) for number, path in enumerate(self.paths)]

    def watches(self, server: Site) -> list[Keys]:
        keys = {"until": 'state == "done"', "fail_when": "steps.failed > 0"} if self.judged else {}
        return [{"http": url, "every": self.every, "poll_timeout": _POLL_TIMEOUT, **keys} for url in self.urls(server)]


@dataclass(frozen=True)
class Cost:
    cpu_percent: float
    cpu_ms_a_poll: float
    megabytes: float
    # These two leave out the URLs that hang.
    missed: float
    p99_ms_late: float


# Starts polling, and returns the process that does it.
Tool = Callable[[Trial, Load, Site], psutil.Process]


def wait_on(trial: Trial, load: Load, server: Site) -> psutil.Process:
    config = trial.folder / "wait-on.json"
    config.write_text(json.dumps({"resources": [url.replace("http:", "http-get:") for url in load.urls(server)]}))
    flags = f"--interval {load.every * 1000} --simultaneous 1 --httpTimeout {_POLL_TIMEOUT} --timeout 20m"
    return trial.start([WAIT_ON, "--config", config, *flags.split()])


def foreground(trial: Trial, load: Load, server: Site) -> psutil.Process:
    return trial.start([WATCHTUI, "wait", "-f", trial.definitions(load.watches(server))])


def runner(trial: Trial, load: Load, server: Site) -> psutil.Process:
    trial.add(load.watches(server))
    return trial.start([WATCHTUI, "run"])


def fleet(trial: Trial, load: Load, server: Site) -> psutil.Process:
    places = [url.removeprefix("http://") for url in load.urls(server)]
    trial.add([{**load.watches(server)[0], "each": {"place": places}, "http": "http://{place}"}])
    return trial.start([WATCHTUI, "run"])


def dashboard(trial: Trial, load: Load, server: Site) -> psutil.Process:
    trial.add(load.watches(server))
    return Terminal(trial, [WATCHTUI]).process


def cost_of(tool: Tool, load: Load) -> Cost:
    with site() as server, Trial() as trial:
        return measure(tool(trial, load, server), load, server)


def measure(process: psutil.Process, load: Load, server: Site, meanwhile: Callable[[float], None] = time.sleep) -> Cost:
    """`meanwhile` is given the seconds that it is to take."""
    eventually(lambda: len(server.arrivals) == load.count, PATIENCE)
    time.sleep(load.settling)
    began, cpu = time.monotonic(), cpu_seconds(process.pid)
    meanwhile(load.seconds)
    ended, cpu = time.monotonic(), cpu_seconds(process.pid) - cpu
    polls = {path: [at for at in server.arrivals[path] if began <= at <= ended] for path in load.paths}
    healthy = [times for path, times in polls.items() if "hanging" not in path]
    return Cost(
        cpu_percent=cpu / (ended - began) * 100,
        cpu_ms_a_poll=cpu * 1000 / sum(map(len, polls.values())),
        megabytes=peak_megabytes(process.pid),
        missed=sum(_missed([began, *times, ended], load.every) for times in healthy),
        p99_ms_late=percentile([late for times in healthy for late in _lateness(times, load.every)], 99) * 1000,
    )


def _missed(times: Sequence[float], every: float) -> int:
    return sum(max(round((later - earlier) / every) - 1, 0) for earlier, later in pairwise(times))


def _lateness(times: Sequence[float], every: float) -> list[float]:
    """Against the strict beat on which the promptest of these polls was on time."""
    phases = [at - number * every for number, at in enumerate(times)]
    promptest = min(phases, default=math.inf)
    return [phase - promptest for phase in phases]
