"""What a preset makes of a reply depends on what its watch is for: the user's own condition, or a new run."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.connectors.presets.test_kubernetes import job
from tests.connectors.presets.test_kubernetes_objects import ON_DELETE, stateful
from tests.connectors.presets.test_machines import container, oneshot, unit
from tests.connectors.presets.test_services import app
from tests.support.bench import Exit, outcome
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.parse import define

PROGRAMS = {"kubernetes": "kubectl", "docker": "docker", "systemd": "systemctl"}


def run(bench, tool, replies, name="app", added=None, **keys):
    bench.fake(PROGRAMS[tool.partition(".")[0]], *replies)
    return bench.run({"tool": tool, "args": {"name": name}, "timeout": "1d", **keys}, 4, **added or {})


@pytest.mark.parametrize(
    ("tool", "name", "until", "replies"),
    [
        ("docker.health", "app", 'Status == "running"', [container("running")]),
        ("docker.health", "app", 'Status == "exited"', [*[container("running", "unhealthy")] * 3, container("exited")]),
        ("docker.health", "app", "gone()", [container("exited", "unhealthy"), Exit("Error: No such container: app")]),
        ("kubernetes.rollout", "sts/app", "status.readyReplicas == 1", [stateful(ON_DELETE, readyReplicas=1)]),
        ("systemd.unit", "app", 'captured.active == "inactive"', [unit("inactive", LoadState="masked")]),
    ],
)
async def test_the_user_s_condition_decides_over_a_rule_that_serves_the_preset_s(bench, tool, name, until, replies):
    assert outcome(await run(bench, tool, replies, name, until=until)) == "done"


async def test_a_condition_about_health_still_fails_on_an_unhealthy_container(bench):
    watch = await run(bench, "docker.health", [container("running", "unhealthy")], until='Health.Status == "healthy"')
    assert outcome(watch) == "fail-condition"


def ended(what, seconds_ago):
    moment = (datetime.now(UTC) - timedelta(seconds=seconds_ago)).strftime("%Y-%m-%dT%H:%M:%S.123456789Z")
    if what in ("Complete", "Failed"):
        reply = job(**{what: "True"})
        reply["status"]["conditions"][0]["lastTransitionTime"] = moment
        return reply
    if isinstance(what, int):
        return container("exited") | {"ExitCode": what, "FinishedAt": moment}
    return oneshot(what, StateChangeTimestampMonotonic=max(int((time.monotonic() - seconds_ago) * 1e6), 1))


@pytest.mark.parametrize(
    ("tool", "what", "verdict"),
    [
        ("kubernetes.job", "Complete", "done"),
        ("kubernetes.job", "Failed", "fail-condition"),
        ("docker.health", 0, "done"),
        ("docker.health", 1, "fail-condition"),
        ("systemd.unit", "active", "done"),
        ("systemd.unit", "failed", "fail-condition"),
    ],
)
@pytest.mark.parametrize("added", [{"stored": True}, {"after_job": True}])
async def test_an_earlier_run_s_end_decides_only_a_wait_or_a_watch_that_asks_for_it(bench, tool, what, verdict, added):
    old = ended(what, 90)
    assert "waiting for a new run" in (await run(bench, tool, [old], added=added)).progress
    watch = await run(bench, tool, [old, ended(what, 0)], added=added)
    assert (outcome(watch), watch.polls) == (verdict, 2)
    assert outcome(await run(bench, tool, [old], added=added, until="ready()")) == verdict
    assert outcome(await run(bench, tool, [old])) == verdict


@pytest.mark.parametrize(
    ("stderr", "expected"),
    [
        ("The connection to the server was refused", "done"),
        ("Error from server (TooManyRequests): slow down", "active"),
        ("Error from server (InternalError): etcd", "active"),
    ],
)
async def test_a_cluster_that_answers_with_an_error_is_not_unreachable(bench, stderr, expected):
    assert outcome(await run(bench, "kubernetes.job", [Exit(stderr)], until="not reachable")) == expected


async def test_a_watch_that_was_stored_without_a_revision_goes_on_by_its_own_conditions(bench, web):
    bench.configure(connectors={"argocd": {"base_url": web.base}})
    web.script("/api/v1/applications/shop", app(health="Progressing"), app())
    preset = {"until": 'status.health.status == "Healthy" and args.revision == ""'}
    added = AddContext(preset=preset, facts="http", args={"name": "shop", "revision": ""}, stored=True)
    definition = define({"tool": "argocd.app", "args": {"name": "shop"}, "timeout": "1d"}, added)
    watch = await bench.follow(definition, bench.environment)
    assert (outcome(watch), watch.polls) == ("done", 2)
