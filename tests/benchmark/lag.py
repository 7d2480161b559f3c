"""Rows: from the moment that a thing is ready to the exit of the command that waits for it, with default settings."""

import os
import subprocess
import time
from collections.abc import Callable, Iterator
from statistics import median

from tests.benchmark.figures import Figure, Peer
from tests.benchmark.installing import WAIT_ON, WATCHTUI
from tests.benchmark.trial import Argv, Trial
from tests.support.waiting import free_port
from tests.support.web import Web

_ROUNDS = 13
# From 1 to 5 s, in steps that fall in with no tool's beat.
_PAUSES = [1 + 0.331 * number for number in range(_ROUNDS)]
_WAIT: Argv = [WATCHTUI, "wait", "--timeout", "1m"]


def url_and_file(trial: Trial) -> Iterator[Figure]:
    rounds = [(_url(trial, _WAIT, pause), _url(trial, [WAIT_ON], pause)) for pause in _PAUSES]
    ours, theirs = map(median, zip(*rounds, strict=True))
    yield Figure("a loopback URL comes up, to exit", ours, "ms", Peer("wait-on", theirs), 1, 0.5)

    waiters: list[Argv] = [[*_WAIT, "--file"], [WAIT_ON, "--window", "0"]]
    ours, theirs = map(
        median, zip(*([_file(trial, argv, pause) for argv in waiters] for pause in _PAUSES), strict=True)
    )
    yield Figure("a file appears, to exit", ours, "ms", Peer("wait-on `--window 0`", theirs), 0.4, 0.2)


def log_and_job(trial: Trial) -> Iterator[Figure]:
    trial.start_runner()
    rounds = [(_log_line(trial, pause / 2), _job_end(trial, pause / 2)) for pause in _PAUSES]
    line, end = map(median, zip(*rounds, strict=True))
    yield Figure("a log line, to `wait --id` returning", line, "ms", limit=100, aim=30)
    yield Figure("a job's end, to `wait --id` returning", end, "ms", limit=100, aim=30)


def _url(trial: Trial, argv: Argv, pause: float) -> float:
    """The port is closed until the server starts."""
    port = free_port()
    waiting = _start(trial, [*argv, f"http://127.0.0.1:{port}/"], pause)
    with Web(port) as server:
        server.script("/", "up")
        return _lag(waiting, lambda: None)


def _file(trial: Trial, argv: Argv, pause: float) -> float:
    path = trial.folder / "appears"
    path.unlink(missing_ok=True)
    return _lag(_start(trial, [*argv, path], pause), lambda: path.write_text("here"))


def _log_line(trial: Trial, pause: float) -> float:
    path = trial.folder / f"{pause:.3f}.log"
    with path.open("wb", buffering=0) as log:
        [watch_id] = trial.add([{"log": str(path), "contains": "ready"}])
        return _lag(_start(trial, [WATCHTUI, "wait", "--id", str(watch_id)], pause), lambda: log.write(b"ready\n"))


def _job_end(trial: Trial, pause: float) -> float:
    os.mkfifo(gate := trial.folder / f"{pause:.3f}.gate")
    [watch_id] = trial.add([{"exec": ["cat", str(gate)]}])
    with gate.open("w") as writing:  # the job ends when this is closed
        return _lag(_start(trial, [WATCHTUI, "wait", "--id", str(watch_id)], pause), writing.close)


def _start(trial: Trial, argv: Argv, pause: float) -> subprocess.Popen[bytes]:
    waiting = trial.start(argv, stdout=subprocess.PIPE)
    time.sleep(pause)
    if waiting.poll() is not None:
        raise RuntimeError(f"{argv} didn't wait")
    return waiting


def _lag(waiting: subprocess.Popen[bytes], make_ready: Callable[[], object]) -> float:
    began = time.monotonic()
    make_ready()
    waiting.communicate()
    if waiting.returncode:
        raise RuntimeError(f"{waiting.args!r} exited with {waiting.returncode}")
    return (time.monotonic() - began) * 1000
