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
from tests.benchmark.trial import Trial, stop

_ROUNDS = 7
_SECONDS = 10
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
    yield from _first_frame_and_keys(trial)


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
    yield Figure(f"{work}: CPU", ours.cpu_percent, "%", Peer("hwatch", peer.cpu_percent), 5, 2, absolute=True)
    written = Peer("hwatch", peer.bytes_a_second)
    yield Figure(f"{work}: output", ours.bytes_a_second, "B/s", written, 5000, 1000, absolute=True)
    yield Figure(f"{work}: memory", memory, "MB", Peer("hwatch", peer_memory))


def _first_frame_and_keys(trial: Trial) -> Iterator[Figure]:
    frames, imports = [], []
    for _ in range(_ROUNDS):
        terminal = Terminal(trial, [WATCHTUI])
        frames.append((terminal.shows(_CURSOR, terminal.began)[0] - terminal.began) * 1000)
        stop(terminal.process)
        imports.append(trial.milliseconds([PYTHON, "-c", "import textual.app"]))
    yield Figure(
        "first frame, 10,000 watches", median(frames), "ms", Peer("`import textual.app`", median(imports)), 3, 2
    )
    terminal = _open(trial)
    time.sleep(1)
    yield from _keys("key press, 10,000 watches", _press_down(terminal, _SECONDS))


def over_busy_watches(trial: Trial) -> Iterator[Figure]:
    load, server = Load(200, every=1, seconds=_SECONDS, judged=True), trial.enter_context(site())
    trial.add(load.watches(server))
    terminal, presses = _open(trial), list[float]()
    cost = measure(terminal.process, load, server, lambda seconds: presses.extend(_press_down(terminal, seconds)))
    work = "200 URLs each second, dashboard in use"
    yield Figure(f"{work}: p99 late", cost.p99_ms_late, "ms", limit=50)
    yield Figure(f"{work}: polls missed", cost.missed, "", limit=0)
    yield Figure(f"{work}: memory", cost.megabytes, "MB", limit=100)
    yield from _keys(f"{work}: key press", presses)


def _open(trial: Trial) -> Terminal:
    terminal = Terminal(trial, [WATCHTUI])
    terminal.shows(_CURSOR, terminal.began)
    return terminal


def _press_down(terminal: Terminal, seconds: float) -> list[float]:
    """The ms from each press until the cursor is drawn on the next watch. All but the first few scroll the list."""
    delays, until = [], time.monotonic() + seconds
    _, cursor = terminal.shows(_CURSOR, terminal.began)
    while time.monotonic() < until:
        pressed = terminal.press("j")
        drawn, cursor = terminal.shows(f"▸[ •]*(?!{cursor[1]} )(\\d+) ", pressed)
        delays.append((drawn - pressed) * 1000)
        time.sleep(_KEY_PAUSE)
    return delays


def _keys(work: str, delays: list[float]) -> Iterator[Figure]:
    yield Figure(f"{work}, median", median(delays), "ms", limit=50, aim=16)
    yield Figure(f"{work}, p95", percentile(delays, 95), "ms", limit=50, aim=16)
