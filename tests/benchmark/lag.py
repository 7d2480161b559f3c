"""Rows: from the moment that a thing is ready to the exit of the command that waits for it."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median

import psutil

from tests.benchmark.figures import Figure, Peer
from tests.benchmark.installing import WAIT_ON, WATCHTUI
from tests.benchmark.trial import Argv, Trial
from tests.benchmark.waiters import PAUSES, exit_of, start_waiting
from tests.support.waiting import free_port
from tests.support.web import Web

_WAIT: Argv = [WATCHTUI, "wait", "--timeout", "1m"]


def url_and_file(trial: Trial) -> Iterator[Figure]:
    ours, theirs = _medians(partial(_url, trial), _WAIT, [WAIT_ON])
    yield Figure("a URL comes up, to exit", ours, "ms", Peer("wait-on", theirs), 1, 0.5)

    exists: Argv = [*_WAIT, "--until", "file.exists", "--file"]
    ours, theirs = _medians(partial(_file, trial), exists, [WAIT_ON, "--window", "0"])
    work = "a file appears, to exit, `--until file.exists`"
    yield Figure(work, ours, "ms", Peer("wait-on `--window 0`", theirs), 0.4, 0.2)

    # Both wait for the file to stand still, which takes most of the time, so fewer rounds will do.
    ours, theirs = _medians(partial(_file, trial), [*_WAIT, "--file"], [WAIT_ON], PAUSES[:5])
    yield Figure("a file is finished, to exit, by default", ours, "ms", Peer("wait-on", theirs), 0.8, 0.6)


def _medians(
    lag: Callable[[Argv, float], float], ours: Argv, theirs: Argv, pauses: Sequence[float] = PAUSES
) -> Iterator[float]:
    return map(median, zip(*((lag(ours, pause), lag(theirs, pause)) for pause in pauses), strict=True))


def log_and_job(trial: Trial) -> Iterator[Figure]:
    trial.start_runner()
    rounds = [(_log_line(trial, pause / 2), _job_end(trial, pause / 2)) for pause in PAUSES]
    line, end = map(median, zip(*rounds, strict=True))
    yield Figure("a log line, to `wait --id` returning", line, "ms", limit=100, aim=30)
    yield Figure("a job's end, to `wait --id` returning", end, "ms", limit=100, aim=30)


def _url(trial: Trial, argv: Argv, pause: float) -> float:
    """The port is closed until the server starts."""
    port = free_port()
    waiting = start_waiting(trial, [*argv, f"http://127.0.0.1:{port}/"], pause)
    with Web(port) as server:
        server.script("/", "up")
        return _lag(waiting, lambda: None)


def _file(trial: Trial, argv: Argv, pause: float) -> float:
    path = trial.folder / "appears"
    path.unlink(missing_ok=True)
    return _lag(start_waiting(trial, [*argv, path], pause), lambda: path.write_text("here"))


def _log_line(trial: Trial, pause: float) -> float:
    path = trial.folder / f"{pause:.3f}.log"
    with path.open("wb", buffering=0) as log:
        [watch_id] = trial.add([{"log": str(path), "contains": "ready"}])
        return _lag(_wait_for_id(trial, watch_id, pause), lambda: log.write(b"ready\n"))


def _job_end(trial: Trial, pause: float) -> float:
    os.mkfifo(gate := trial.folder / f"{pause:.3f}.gate")
    [watch_id] = trial.add([{"exec": ["cat", str(gate)]}])
    with gate.open("w") as writing:  # the job ends when this is closed
        return _lag(_wait_for_id(trial, watch_id, pause), writing.close)


def _wait_for_id(trial: Trial, watch_id: int, pause: float) -> psutil.Popen:
    return start_waiting(trial, [WATCHTUI, "wait", "--id", str(watch_id)], pause)


def _lag(waiting: psutil.Popen, make_ready: Callable[[], object]) -> float:
    began = time.monotonic()
    make_ready()
    return (exit_of(waiting) - began) * 1000
