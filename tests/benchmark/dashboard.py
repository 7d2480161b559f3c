"""Rows: what the open dashboard costs, and how quickly it answers."""

import time
from collections.abc import Iterator
from statistics import median

from tests.benchmark.figures import Figure, Peer, percentile
from tests.benchmark.installing import HWATCH, PYTHON, WATCHTUI
from tests.benchmark.load import Load, measure
from tests.benchmark.meters import peak_megabytes
from tests.benchmark.site import site
from tests.benchmark.terminal import Terminal
from tests.benchmark.trial import HOLDS_AT_ONCE, PATIENCE, Trial, stop
from tests.support.waiting import eventually

_ROUNDS = 5
# Twice the time for which a runner keeps quiet polls to itself.
_SECONDS = 8
# Long enough for the toasts of start-up to have gone.
_SETTLING = 4
_KEY_PAUSE = 0.07
# The cursor, and the id of the watch that it is on.
_CURSOR = r"▸[ •]*(\d+) "


def over_ended_watches(trial: Trial) -> Iterator[Figure]:
    trial.add_ended(5000)
    terminal = _open(trial)
    time.sleep(_SETTLING)
    idle = terminal.upkeep(_SECONDS)
    yield Figure("dashboard over 5,000 ended watches: CPU", idle.cpu_percent, "%", limit=1, aim=0.2)
    yield Figure("dashboard over 5,000 ended watches: output", idle.bytes_a_second, "B/s", limit=100, aim=0)
    yield from _with_file_watches(trial, terminal)
    trial.add_ended(4950)
    yield _first_frame(trial, "first frame, 10,000 watches")
    terminal = _open(trial)
    time.sleep(1)
    yield from _keys("key press, 10,000 watches", _press(terminal, "j", _SECONDS))


def _with_file_watches(trial: Trial, terminal: Terminal) -> Iterator[Figure]:
    files = [f"report-{number}" for number in range(50)]
    watch_ids = trial.add({"file": name, "every": 1} for name in files)
    time.sleep(1)
    terminal.press("g")  # the cursor has stayed on its watch, below the new ones
    time.sleep(_SETTLING)
    ours, memory = terminal.upkeep(_SECONDS), peak_megabytes(terminal.process.pid)
    stop(terminal.process)
    trial.run([WATCHTUI, "cancel", *map(str, watch_ids)])

    terminal = Terminal(trial, [HWATCH, "--interval", "1", "ls", "-l", *files])
    terminal.shows("report-0", terminal.began)
    peer, peer_memory = terminal.upkeep(_SECONDS), peak_megabytes(terminal.process.pid)
    stop(terminal.process)
    work = "the same with 50 file watches at 1 s"
    yield Figure(f"{work}: CPU", ours.cpu_percent, "%", Peer("hwatch", peer.cpu_percent), 2.5, 1, absolute=True)
    written = Peer("hwatch", peer.bytes_a_second)
    yield Figure(f"{work}: output", ours.bytes_a_second, "B/s", written, 5000, 1000, absolute=True)
    yield Figure(f"{work}: memory", memory, "MB", Peer("hwatch", peer_memory))


def over_a_runbook(trial: Trial) -> Iterator[Figure]:
    """Of its 1,000 hosts 200 have held, 50 are polled each second, and the rest are queued. The cursor is on it."""
    trial.add_ended(1)
    for number in range(1, 201):
        (trial.folder / f"web{number}").touch()
    each_host = [
        {"name": "drained", **HOLDS_AT_ONCE},
        {"name": "up", "file": "{host}", "until": "file.exists", "every": 1},
    ]
    fleet = {"name": "fleet", "each": {"host": "web{1..1000}"}, "parallel": 50, "steps": each_host}
    [watch_id] = trial.add([{"name": "release", "steps": [{"name": "backup", **HOLDS_AT_ONCE}, fleet]}])
    runner = trial.start_runner()
    eventually(lambda: "200 of 1" in trial.run([WATCHTUI, "show", "--json", str(watch_id)]), PATIENCE)
    stop(runner)

    terminal = _open(trial)
    terminal.press("g")
    time.sleep(_SETTLING)
    work, upkeep = "dashboard over a runbook of 1,000 hosts", terminal.upkeep(_SECONDS)
    yield Figure(f"{work}: CPU", upkeep.cpu_percent, "%", limit=2.5, aim=1)
    yield Figure(f"{work}: output", upkeep.bytes_a_second, "B/s", limit=5000, aim=1000)
    yield from _keys(f"{work}: key press", _press(terminal, "jk", _SECONDS / 2))
    stop(terminal.process)
    yield _first_frame(trial, f"{work}: first frame")


def _first_frame(trial: Trial, work: str) -> Figure:
    frames, imports = [], []
    for _ in range(_ROUNDS):
        terminal = Terminal(trial, [WATCHTUI])
        frames.append((terminal.shows(_CURSOR, terminal.began)[0] - terminal.began) * 1000)
        stop(terminal.process)
        imports.append(trial.milliseconds([PYTHON, "-c", "import textual.app"]))
    return Figure(work, median(frames), "ms", Peer("`import textual.app`", median(imports)), 3, 2)


def over_busy_watches(trial: Trial) -> Iterator[Figure]:
    load, server = Load(200, every=1, seconds=_SECONDS, judged=True), trial.enter_context(site())
    trial.add(load.watches(server))
    terminal, presses = _open(trial), list[float]()
    cost = measure(terminal.process, load, server, lambda seconds: presses.extend(_press(terminal, "j", seconds)))
    work = "200 URLs each second, dashboard in use"
    yield Figure(f"{work}: p99 late", cost.p99_ms_late, "ms", limit=50)
    yield Figure(f"{work}: polls missed", cost.missed, "", limit=0)
    yield Figure(f"{work}: memory", cost.megabytes, "MB", limit=100)
    yield from _keys(f"{work}: key press", presses)


def _open(trial: Trial) -> Terminal:
    terminal = Terminal(trial, [WATCHTUI])
    terminal.shows(_CURSOR, terminal.began)
    return terminal


def _press(terminal: Terminal, keys: str, seconds: float) -> list[float]:
    """Press the keys in turn. The ms from each press until the cursor is drawn on another watch."""
    delays, until = [], time.monotonic() + seconds
    _, cursor = terminal.shows(_CURSOR, terminal.began)
    while time.monotonic() < until:
        pressed = terminal.press(keys[len(delays) % len(keys)])
        drawn, cursor = terminal.shows(f"▸[ •]*(?!{cursor[1]} )(\\d+) ", pressed)
        delays.append((drawn - pressed) * 1000)
        time.sleep(_KEY_PAUSE)
    return delays


def _keys(work: str, delays: list[float]) -> Iterator[Figure]:
    yield Figure(f"{work}, median", median(delays), "ms", limit=50, aim=16)
    yield Figure(f"{work}, p95", percentile(delays, 95), "ms", limit=50, aim=16)
