"""Rows: commands that have nothing to wait for."""

from collections.abc import Iterator

from tests.benchmark.figures import Figure, Peer
from tests.benchmark.installing import PUEUE, PYTHON, START_SERVER_AND_TEST, WAIT_FOR_IT, WAIT_ON, WATCHTUI
from tests.benchmark.pueue import start_pueue
from tests.benchmark.site import site
from tests.benchmark.trial import Argv, Trial
from tests.support.waiting import free_port

# On a shared machine, a ratio from 21 rounds strays by more than these rows' distance from their limits.
_ROUNDS = 41
# For the rows that are far from any limit.
_FEW_ROUNDS = 7
_WAIT: Argv = [WATCHTUI, "wait", "--timeout", "30s"]
_WAIT_ON: Argv = [WAIT_ON, "--timeout", "30s"]


def start_to_exit(trial: Trial) -> Iterator[Figure]:
    server = trial.enter_context(site())
    (trial.folder / "report").write_text("done\n")
    url = server.url("/up")
    ours, peer = trial.race([[*_WAIT, "--http", url], [*_WAIT_ON, url.replace("http:", "http-get:")]], _ROUNDS)
    yield Figure("start to exit, URL up", ours, "ms", Peer("wait-on", peer), 0.5, 0.35)
    yield from _port(trial, f"127.0.0.1:{server.ports[0]}")
    yield from _file(trial, "report")


def _port(trial: Trial, port: str) -> Iterator[Figure]:
    reachable: Argv = [*_WAIT, "--tcp", port, "--until", "reachable"]
    ours, peer, script = trial.race([reachable, [*_WAIT_ON, f"tcp:{port}"], [WAIT_FOR_IT, "-t", "30", port]], _ROUNDS)
    work = "start to exit, port open, `--until reachable`"
    yield Figure(work, ours, "ms", Peer("wait-on", peer), 0.42, 0.25)
    yield Figure(work, ours, "ms", Peer("wait-for-it", script))
    [default] = trial.race([[*_WAIT, "--tcp", port]], _FEW_ROUNDS)
    yield Figure("the same by default, which listens to a silent port for 250 ms", default, "ms", Peer("wait-on", peer))


def _file(trial: Trial, name: str) -> Iterator[Figure]:
    # Left to itself, wait-on also sees the file's size stand still for 750 ms.
    at_once: Argv = [*_WAIT_ON, "--window", "0", "--interval", "1", f"file:{name}"]
    ours, peer = trial.race([[*_WAIT, "--file", name, "--until", "file.exists"], at_once], _ROUNDS)
    work = "start to exit, file there, `--until file.exists`"
    yield Figure(work, ours, "ms", Peer("wait-on `--window 0`", peer), 0.5, 0.25)
    ours, peer = trial.race([[*_WAIT, "--file", name], [*_WAIT_ON, f"file:{name}"]], _FEW_ROUNDS)
    yield Figure("the same by default", ours, "ms", Peer("wait-on", peer), 0.5, 0.25)


def server_and_test(trial: Trial) -> Iterator[Figure]:
    port = free_port()
    server, url = f"{PYTHON} -m http.server --bind 127.0.0.1 {port}", f"http://127.0.0.1:{port}/"
    commands: list[Argv] = [
        [*_WAIT, "--serve", server, url, "--", "true"],
        [START_SERVER_AND_TEST, server, url, "true"],
    ]
    ours, peer = trial.race(commands, _FEW_ROUNDS)
    yield Figure("start a server, run a test, stop the server", ours, "ms", Peer("start-server-and-test", peer))


def status(trial: Trial) -> Iterator[Figure]:
    start_pueue(trial)
    for _ in range(20):
        trial.run([PUEUE, "add", "--stashed", "true"])
    trial.add({"file": f"report-{number}"} for number in range(20))
    trial.start_runner()
    ours, bare, peer = trial.race([[WATCHTUI, "status"], [PYTHON, "-c", ""], [PUEUE, "status"]], _ROUNDS)
    yield Figure("`status`, 20 watches", ours, "ms", Peer('`python -c ""`', bare), 6, 3)
    yield Figure("`status`, 20 watches", ours, "ms", Peer("`pueue status`", peer))
