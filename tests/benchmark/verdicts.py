"""Rows: how soon the user hears, once the answer is there."""

import os
import time
from collections.abc import Iterator
from statistics import median

from tests.benchmark.figures import Figure, Peer
from tests.benchmark.installing import PUEUE, WATCHTUI
from tests.benchmark.pueue import start_pueue
from tests.benchmark.site import Site, site
from tests.benchmark.terminal import Terminal
from tests.benchmark.trial import Trial, stop
from tests.benchmark.waiters import exit_of, start_waiting

_ROUNDS = 7
# Each round gives the waiting command a different time to settle, so that none falls into step with a tool's own beat.
_PAUSES = [0.5 + 0.163 * number for number in range(_ROUNDS)]


def delays(trial: Trial) -> Iterator[Figure]:
    server = trial.enter_context(site())
    start_pueue(trial)
    runner = trial.start_runner()
    rounds = [(_wait_for_id(trial, server, pause), _pueue(trial, pause)) for pause in _PAUSES]
    ours, pueue = map(median, zip(*rounds, strict=True))
    work = "deciding reply to `wait --id` returning"
    yield Figure(work, ours, "ms", Peer("`pueue wait`", pueue), 150, 30, absolute=True)

    terminal = Terminal(trial, [WATCHTUI])
    terminal.shows("runner: pid", terminal.began)
    viewing = median(_toast(trial, server, terminal, pause / 4) for pause in _PAUSES)
    stop(runner)
    trial.await_runner(terminal.process)
    running = median(_toast(trial, server, terminal, pause / 4) for pause in _PAUSES)
    yield Figure("deciding reply to the toast", running, "ms", limit=150, aim=30)
    yield Figure("the same, with the runner in another process", viewing, "ms", limit=150, aim=30)


def _add(trial: Trial, server: Site) -> tuple[str, int]:
    path = f"/down/{len(server.decided)}"
    [watch_id] = trial.add([{"name": f"job {path}", "http": server.url(path), "every": 0.1}])
    return path, watch_id


def _wait_for_id(trial: Trial, server: Site, pause: float) -> float:
    path, watch_id = _add(trial, server)
    waiting = start_waiting(trial, [WATCHTUI, "wait", "--id", str(watch_id)], pause)
    server.raised.add(path)
    return (exit_of(waiting) - server.decided[path]) * 1000


def _toast(trial: Trial, server: Site, terminal: Terminal, pause: float) -> float:
    path, _ = _add(trial, server)
    time.sleep(0.3 + pause)
    since = time.monotonic()
    server.raised.add(path)
    # The message also goes in the list's digest; only a toast has its left border before it.
    shown, _ = terminal.shows(f"█ job {path}: done", since)
    return (shown - server.decided[path]) * 1000


def _pueue(trial: Trial, pause: float) -> float:
    gate = trial.folder / f"gate-{pause:.3f}"
    os.mkfifo(gate)
    task = trial.run([PUEUE, "add", "--print-task-id", "cat", gate]).strip()
    with gate.open("w"):  # the task ends when this is closed
        waiting = start_waiting(trial, [PUEUE, "wait", task], pause)
    ended = time.monotonic()
    return (exit_of(waiting) - ended) * 1000
