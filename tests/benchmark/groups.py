"""Rows: the cost of a group, and of a job's supervisor."""

import json
import time
from collections.abc import Iterator

from tests.benchmark.figures import Figure, Peer
from tests.benchmark.installing import WATCHTUI
from tests.benchmark.meters import peak_megabytes
from tests.benchmark.trial import PATIENCE, Trial
from tests.support.waiting import eventually


def members(_: Trial) -> Iterator[Figure]:
    small, large = _costs_at(500), _costs_at(5000)
    for verb in small:
        yield Figure(f"5,000 members: CPU to {verb}", large[verb], "ms", Peer("500 members", small[verb]), 12)


def _costs_at(count: int) -> dict[str, float]:
    with Trial() as trial:
        fleet = ["--each", f"number={{1..{count}}}", "--file", ".", "--until", "file.exists", "--progress", "{number}"]
        return {
            "add": trial.cpu_milliseconds([WATCHTUI, "add", "--no-start", *fleet]),
            "end": trial.cpu_milliseconds([WATCHTUI, "run", "--until-idle"]),
            "list": trial.cpu_milliseconds([WATCHTUI, "list", "--json"]),
        }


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
