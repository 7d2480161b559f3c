"""Rows: commands that have nothing to wait for."""

from collections.abc import Iterator

from tests.benchmark.figures import Figure, Peer
from tests.benchmark.installing import PUEUE, PYTHON, WAIT_FOR_IT, WAIT_ON, WATCHTUI
from tests.benchmark.pueue import start_pueue
from tests.benchmark.site import site
from tests.benchmark.trial import Argv, Trial

# On a shared machine, a ratio from 21 rounds strays by more than these rows' distance from their limits.
_ROUNDS = 101


def start_to_exit(trial: Trial) -> Iterator[Figure]:
    server = trial.enter_context(site())
    url, port = server.url("/up"), f"127.0.0.1:{server.ports[0]}"
    (trial.folder / "report").write_text("done\n")
    wait: Argv = [WATCHTUI, "wait", "--timeout", "30s"]
    wait_on: Argv = [WAIT_ON, "--timeout", "30s"]

    ours, peer = trial.race([[*wait, "--http", url], [*wait_on, url.replace("http:", "http-get:")]], _ROUNDS)
    yield Figure("start to exit, URL already up", ours, "ms", Peer("wait-on", peer), 0.75, 0.4)

    commands: list[Argv] = [[*wait, "--tcp", port], [*wait_on, f"tcp:{port}"], [WAIT_FOR_IT, "-t", "30", port]]
    ours, peer, script = trial.race(commands, _ROUNDS)
    yield Figure("start to exit, port already open", ours, "ms", Peer("wait-on", peer), 0.5, 0.25)
    yield Figure("start to exit, port already open", ours, "ms", Peer("wait-for-it", script))

    # Left to itself, wait-on also sees the file's size stand still for 750 ms.
    at_once: Argv = ["--window", "0", "--interval", "1"]
    commands = [[*wait, "--file", "report"], [*wait_on, *at_once, "file:report"], [*wait_on, "file:report"]]
    ours, peer, usual = trial.race(commands, _ROUNDS)
    yield Figure("start to exit, file already there", ours, "ms", Peer("wait-on `--window 0`", peer), 0.5, 0.25)
    yield Figure("start to exit, file already there", ours, "ms", Peer("wait-on", usual), 0.5, 0.25)


def status(trial: Trial) -> Iterator[Figure]:
    start_pueue(trial)
    for _ in range(20):
        trial.run([PUEUE, "add", "--stashed", "true"])
    trial.add({"file": f"report-{number}"} for number in range(20))
    trial.start_runner()
    ours, bare, peer = trial.race([[WATCHTUI, "status"], [PYTHON, "-c", ""], [PUEUE, "status"]], _ROUNDS)
    yield Figure("`status`, 20 watches", ours, "ms", Peer('`python -c ""`', bare), 6, 3)
    yield Figure("`status`, 20 watches", ours, "ms", Peer("`pueue status`", peer))
