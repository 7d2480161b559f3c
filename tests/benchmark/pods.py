"""Rows: how soon `wait` exits once a pod is ready, and what many pods cost, on a real API server."""

import json
import time
from collections.abc import Iterator
from contextlib import suppress
from statistics import median

import psutil

from tests.benchmark.figures import Figure, Peer
from tests.benchmark.installing import KUBECTL, WATCHTUI
from tests.benchmark.trial import PATIENCE, Argv, Trial
from tests.benchmark.waiters import exit_of, start_waiting
from tests.support.processes import family
from tests.support.servers.kubernetes import Kubernetes, kubernetes
from tests.support.waiting import eventually

_MANY = 200
# From one of the lists with which watchtui checks a quiet stream to the next.
_SECONDS = 20
_PAUSES = [1 + 0.187 * number for number in range(7)]


def on_a_cluster(trial: Trial) -> Iterator[Figure]:
    cluster = trial.enter_context(kubernetes())
    trial.env |= cluster.env
    yield from _one_pod(trial, cluster)
    yield from _many_pods(trial, cluster)


def _one_pod(trial: Trial, cluster: Kubernetes) -> Iterator[Figure]:
    rounds = [(_watchtui_wait(trial, cluster, pause), _kubectl_wait(trial, cluster, pause)) for pause in _PAUSES]
    ours, kubectl = map(median, zip(*rounds, strict=True))
    yield Figure("a pod is ready, to exit", ours, "ms", Peer("`kubectl wait`", kubectl), 150, 30, absolute=True)


def _many_pods(trial: Trial, cluster: Kubernetes) -> Iterator[Figure]:
    """The CPU of the runner and every kubectl that it starts: while nothing changes, and for the whole wait."""
    pods = [f"pod-{number}" for number in range(_MANY)]
    for pod in pods:
        cluster.create_pod(pod)
    trial.add({"tool": "kubernetes.pod", "args": {"name": pod}} for pod in pods)
    kubectl = trial.start([KUBECTL, "wait", "--for=condition=Ready", "pods", "--all", "--timeout=20m"])
    waiters, began = [trial.start_runner(), kubectl], time.monotonic()
    eventually(lambda: all(record["polls"] > 2 for record in _records(trial)), PATIENCE)

    before = list(map(_cpu_with_children, waiters))
    time.sleep(_SECONDS)
    ours, theirs = (
        (_cpu_with_children(each) - start) * 100 / _SECONDS for each, start in zip(waiters, before, strict=True)
    )
    yield Figure(f"{_MANY} pods of one namespace: CPU", ours, "%", Peer("`kubectl wait`", theirs), 10, absolute=True)

    for pod in pods:
        cluster.set_pod_status(pod, "Running", ready=True)
    eventually(lambda: all(record["state"] == "done" for record in _records(trial)), PATIENCE)
    eventually(lambda: kubectl.status() == psutil.STATUS_ZOMBIE, PATIENCE)  # its times can be read until it is reaped
    ours, theirs = (_cpu_with_children(each) * 100 / (time.monotonic() - began) for each in waiters)
    yield Figure("the same, from the start until all are ready", ours, "%", Peer("`kubectl wait`", theirs))


def _records(trial: Trial) -> list[dict[str, object]]:
    return [json.loads(line) for line in trial.run([WATCHTUI, "list", "--json"]).splitlines()]


def _cpu_with_children(process: psutil.Process) -> float:
    """In seconds. A child that has ended counts among its parent's."""
    seconds = 0.0
    for each in family(process.pid):
        with suppress(psutil.Error):
            seconds += sum(each.cpu_times()[:4])
    return seconds


def _kubectl_wait(trial: Trial, cluster: Kubernetes, pause: float) -> float:
    pod = f"kubectl-{pause:.3f}"
    return _after_pod_is_ready(trial, cluster, pod, [KUBECTL, "wait", "--for=condition=Ready", f"pod/{pod}"], pause)


def _watchtui_wait(trial: Trial, cluster: Kubernetes, pause: float) -> float:
    pod = f"watchtui-{pause:.3f}"
    argv: Argv = [WATCHTUI, "wait", "--tool", "kubernetes.pod", "--arg", f"name={pod}"]
    return _after_pod_is_ready(trial, cluster, pod, argv, pause)


def _after_pod_is_ready(trial: Trial, cluster: Kubernetes, pod: str, argv: Argv, pause: float) -> float:
    cluster.create_pod(pod)
    waiting = start_waiting(trial, argv, pause)
    cluster.set_pod_status(pod, "Running", ready=True)
    ready = time.monotonic()
    return (exit_of(waiting) - ready) * 1000
