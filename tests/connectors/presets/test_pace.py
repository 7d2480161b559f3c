"""A state that may pass by itself gives no verdict until it has lasted, however close together the polls are."""

import re

import pytest

from tests.connectors.presets.test_kubernetes import EXCEEDED, deployment, pod
from tests.connectors.presets.test_kubernetes_objects import SELECTED, item, listing
from tests.connectors.presets.test_services import app
from tests.support.bench import outcome
from watchtui._connectors.catalog import load_catalog

NAMED = {"name": "app"}
OVERDUE = item("apps/Deployment", observedGeneration=2, conditions=EXCEEDED)
ENDED_BY_DELETION = pod("Failed", metadata={"deletionTimestamp": "2026-01-01T00:00:00Z"})
PACES = [({"every": 0.1}, 8, "active"), ({}, 2, "fail-condition"), ({"every": 1}, 30, "fail-condition")]


def run(bench, tool, args, pace, polls):
    return bench.run({"tool": tool, "args": args, "timeout": "1d", **pace}, polls)


@pytest.mark.parametrize(("pace", "polls", "expected"), PACES)
@pytest.mark.parametrize(
    ("tool", "args", "program", "reply"),
    [
        ("kubernetes.rollout", NAMED, "kubectl", deployment(conditions=EXCEEDED)),
        ("kubernetes.ready", {"name": "deployment/app"}, "kubectl", OVERDUE),
        ("kubernetes.pod", NAMED, "kubectl", ENDED_BY_DELETION),
        ("docker.health", NAMED, "docker", {"Status": "stopped"}),
        ("docker.health", NAMED, "docker", {"Status": "running", "Health": {"Status": "unhealthy"}}),
        ("slurm.job", {"id": "7"}, "sacct", "7|NODE_FAIL|1:0|0:0\n"),
        ("slurm.job", {"id": "7"}, "sacct", "7|PREEMPTED|0:0|0:0\n"),
    ],
)
async def test_a_failure_that_may_pass_has_to_last(bench, tool, args, program, reply, pace, polls, expected):
    bench.fake(program, reply)
    assert outcome(await run(bench, tool, args, pace, polls)) == expected


@pytest.mark.parametrize(("pace", "polls", "expected"), PACES)
async def test_a_degraded_application_has_to_stay_so(bench, web, pace, polls, expected):
    bench.configure(connectors={"argocd": {"base_url": web.url("")}})
    web.script("/api/v1/applications/app", app(health="Degraded"))
    assert outcome(await run(bench, "argocd.app", NAMED | {"revision": "any"}, pace, polls)) == expected


async def test_a_pod_that_ends_as_it_is_deleted_may_be_replaced(bench):
    bench.fake("kubectl", ENDED_BY_DELETION, ENDED_BY_DELETION, pod("Pending"), pod("Running", "True"))
    assert outcome(await run(bench, "kubernetes.pod", NAMED, {"every": 0.1}, 4)) == "done"


def pods_of(owner, *readiness):
    pods = [item("Pod", phase="Running", conditions=[{"type": "Ready", "status": str(each)}]) for each in readiness]
    return listing(*(each | {"metadata": {"name": "app", "ownerReferences": [{"kind": owner}]}} for each in pods))


@pytest.mark.parametrize(
    ("owner", "replies", "polls_taken"),
    [
        ("StatefulSet", [[False], [True], [True], [True, False], [True, True]], 9),
        ("StatefulSet", [[True, True]], 1),
        ("ReplicaSet", [[False], [True]], 2),
    ],
)
async def test_the_moment_between_two_pods_of_a_stateful_set_is_not_readiness(bench, owner, replies, polls_taken):
    bench.fake("kubectl", *(pods_of(owner, *each) for each in replies))
    watch = await run(bench, "kubernetes.ready", SELECTED, {"every": 0.25}, 20)
    assert (outcome(watch), watch.polls) == ("done", polls_taken)


def test_no_preset_takes_any_time_at_all_for_enough(bench):
    for tool in load_catalog(bench.home).tools.values():
        for key in ("until", "fail_when"):
            assert not re.search(r"(?s)unchanged\(.*\) > 0\b", str(tool.preset.get(key))), tool.name
