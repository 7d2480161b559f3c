"""Row: how soon `wait` exits once a pod is ready, on a real API server."""

import time
from collections.abc import Iterator
from statistics import median

from tests.benchmark.figures import Figure, Peer
from tests.benchmark.installing import KUBECTL, WATCHTUI
from tests.benchmark.trial import Argv, Trial
from tests.benchmark.waiters import exit_of, start_waiting
from tests.support.servers.kubernetes import Kubernetes, kubernetes

# From 1 to 5 s, so that the rounds fall all over the preset's interval.
_PAUSES = [1 + 0.487 * number for number in range(9)]


def pod_ready(trial: Trial) -> Iterator[Figure]:
    cluster = trial.enter_context(kubernetes())
    trial.env |= cluster.env
    rounds = [(_watchtui_wait(trial, cluster, pause), kubectl_wait(trial, cluster, pause)) for pause in _PAUSES]
    ours, kubectl = map(median, zip(*rounds, strict=True))
    yield Figure("a pod is ready, to exit", ours, "ms", Peer("`kubectl wait`", kubectl), 150, 30, absolute=True)


def kubectl_wait(trial: Trial, cluster: Kubernetes, pause: float) -> float:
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
