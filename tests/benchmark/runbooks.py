"""Rows: how soon a runbook goes on after a job, and how its cost grows with its steps and its hosts."""

import json
from collections.abc import Iterator
from statistics import median

from tests.benchmark.figures import Figure, Peer, percentile
from tests.benchmark.installing import ANSIBLE_PLAYBOOK, PEERS_PYTHON, WATCHTUI
from tests.benchmark.trial import HOLDS_AT_ONCE, Argv, Keys, Trial

_PARALLEL = 10
_ROLLING_HOSTS = 50


def steps(_: Trial) -> Iterator[Figure]:
    for name, stored in (("stored", True), ("`wait`", False)):
        with Trial() as trial:
            _cpu_to_run(trial, {"steps": [_timed_job(0.15) for _ in range(21)]}, stored=stored)
            gap = median(_gaps(trial, at_once=1))
        yield Figure(f"a job's end to the next step's start, {name}", gap, "ms", limit=50, aim=20)
        costs = []
        for count in (100, 1000):
            with Trial() as trial:
                costs.append(_cpu_to_run(trial, {"steps": [HOLDS_AT_ONCE] * count}, stored=stored))
        yield Figure(f"1,000 steps, {name}: CPU", costs[1], "ms", Peer("100 steps", costs[0]), 12)


def hosts(_: Trial) -> Iterator[Figure]:
    (small, _few_gaps), (large, gaps) = _fleet_of(100), _fleet_of(1000)
    work = f"1,000 hosts, `parallel: {_PARALLEL}`"
    yield Figure(f"{work}: CPU", large, "ms", Peer("100 hosts", small), 12)
    yield Figure(f"{work}: a job's end to the next host's, median", median(gaps), "ms", limit=150)
    yield Figure(f"{work}: the same, p95", percentile(gaps, 95), "ms")


def _fleet_of(count: int) -> tuple[float, list[float]]:
    each_host = [_timed_job(0.5), {"name": "check {host}", **HOLDS_AT_ONCE}]
    with Trial() as trial:
        fleet = {"each": {"host": f"web{{1..{count}}}"}, "parallel": _PARALLEL, "steps": each_host}
        return _cpu_to_run(trial, fleet, stored=True), _gaps(trial, at_once=_PARALLEL)


def _timed_job(seconds: float) -> Keys:
    """It notes its own start and end, so watchtui is not taken at its word."""
    return {"exec": ["bash", "-c", f"echo $EPOCHREALTIME >>starts; sleep {seconds}; echo $EPOCHREALTIME >>ends"]}


def _gaps(trial: Trial, at_once: int) -> list[float]:
    """The ms from each job's end to the start of the job that takes its place."""
    starts, ends = (
        sorted(map(float, (trial.folder / name).read_text().replace(",", ".").split())) for name in ("starts", "ends")
    )
    return [(start - end) * 1000 for start, end in zip(starts[at_once:], ends, strict=False)]


def _cpu_to_run(trial: Trial, runbook: Keys, *, stored: bool) -> float:
    path = trial.definitions([runbook])
    if not stored:
        return trial.cpu_milliseconds([WATCHTUI, "wait", "-f", path])
    adding = trial.cpu_milliseconds([WATCHTUI, "add", "--no-start", "-f", path])
    running = trial.cpu_milliseconds([WATCHTUI, "run", "--until-idle"])
    trial.require_done(1)
    return adding + running


def rolling_change(trial: Trial) -> Iterator[Figure]:
    """For each host, ten at a time, one command makes a file and another checks it. All run on this machine."""
    each_host = [{"exec": ["touch", "{host}.watchtui"]}, {"command": ["test", "-e", "{host}.watchtui"]}]
    runbook = {"each": {"host": f"web{{1..{_ROLLING_HOSTS}}}"}, "waves": [_PARALLEL], "steps": each_host}
    ours = median(trial.milliseconds([WATCHTUI, "wait", "-f", trial.definitions([runbook])]) for _ in range(3))
    peer = trial.milliseconds(_playbook(trial))
    for tool in ("watchtui", "ansible"):
        if len(list(trial.folder.glob(f"web*.{tool}"))) != _ROLLING_HOSTS:
            raise RuntimeError(f"{tool} has left hosts out")
    work = f"a rolling change of {_ROLLING_HOSTS} local hosts, in waves of {_PARALLEL}"
    yield Figure(work, ours, "ms", Peer("`ansible-playbook`", peer))


def _playbook(trial: Trial) -> Argv:
    """Ansible at its quickest: it gathers no facts, looks for no Python, and copies no module to a file."""
    tasks = [{"command": f"{verb} {{{{ inventory_hostname }}}}.ansible"} for verb in ("touch", "test -e")]
    play = {"hosts": "all", "connection": "local", "gather_facts": False, "serial": _PARALLEL, "tasks": tasks}
    (playbook := trial.folder / "playbook.yaml").write_text(json.dumps([play]))
    trial.env |= {
        "ANSIBLE_HOME": str(trial.folder / "ansible"),
        "ANSIBLE_REMOTE_TMP": str(trial.folder / "ansible/remote"),
        "ANSIBLE_PYTHON_INTERPRETER": str(PEERS_PYTHON),
        "ANSIBLE_PIPELINING": "true",
        "ANSIBLE_FORKS": str(_PARALLEL),
        "LC_ALL": "C.UTF-8",
    }
    inventory = ",".join(f"web{number}" for number in range(1, _ROLLING_HOSTS + 1))
    return [ANSIBLE_PLAYBOOK, "--connection", "local", "--inventory", inventory, playbook]
