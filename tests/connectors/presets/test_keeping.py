"""A preset keeps only the fields of a reply that its watch reads."""

import json

import pytest

from tests.connectors.presets.test_kubernetes import FULL, deployment, job, pod
from tests.connectors.presets.test_kubernetes_objects import SELECTED, item, listing
from tests.connectors.presets.test_services import app, task
from tests.support.bench import outcome

SECRET = "hunter2-in-the-reply"
NAMED = {"name": "app"}
CONTAINERS = {"containers": [{"name": "main", "env": [{"name": "DSN", "value": SECRET}]}]}
POD = pod("Running", "True", {"annotations": {"applied": SECRET}}) | {"spec": CONTAINERS}


def syncing():
    reply = app() | {"operation": {"sync": {"manifests": [SECRET]}}, "spec": {"syncPolicy": {"labels": SECRET}}}
    reply["status"]["operationState"]["syncResult"]["source"] = {"helm": SECRET}
    reply["status"]["sync"]["comparedTo"] = {"helm": SECRET}
    return reply


@pytest.mark.parametrize(
    ("tool", "args", "reply"),
    [
        ("kubernetes.pod", NAMED, POD),
        ("kubernetes.job", NAMED, job(Complete="True") | {"spec": {"template": CONTAINERS}}),
        ("kubernetes.rollout", NAMED, deployment(**FULL) | {"spec": {"replicas": 2, "template": CONTAINERS}}),
        ("kubernetes.ready", SELECTED, listing(item("ConfigMap") | {"data": {"dsn": SECRET}})),
        ("kubernetes.deleted", SELECTED, listing(item("Pod", CONTAINERS))),
        ("kubernetes.pod", NAMED, json.dumps({"spec": CONTAINERS})[:-1]),
        ("docker.health", NAMED, {"Status": "running", "Health": {"Status": "healthy", "Log": [{"Output": SECRET}]}}),
    ],
)
@pytest.mark.parametrize("keys", [{}, {"contains": "never there"}, {"until": "has(spec) and not has(items)"}])
async def test_what_no_rule_reads_of_a_program_s_reply_is_not_kept(bench, tool, args, reply, keys):
    bench.fake("docker" if tool == "docker.health" else "kubectl", reply)
    watch = await bench.run({"tool": tool, "args": args, "max_polls": 2, **keys})
    assert watch.last
    assert SECRET not in repr(watch)


@pytest.mark.parametrize(
    ("tool", "args", "path", "reply"),
    [
        ("argocd.app", NAMED | {"revision": "any"}, "/api/v1/applications/app", syncing()),
        ("jenkins.queued_build", {"job_path": "a", "queue_id": 1}, "/queue/item/1/api/json", {"params": SECRET}),
        ("redfish.task", {"id": 1}, "/redfish/v1/TaskService/Tasks/1", task("Running", Payload={"JsonBody": SECRET})),
        ("gitlab.pipeline", {"project": 5, "id": 1}, "/api/v4/projects/5/pipelines/1", {"variables": [SECRET]}),
    ],
)
async def test_what_no_rule_reads_of_a_server_s_reply_is_not_kept(bench, web, tool, args, path, reply):
    bench.configure(connectors={tool.partition(".")[0]: {"base_url": web.base}})
    web.script(path, reply)
    watch = await bench.watch(tool, 2, **args)
    assert (watch.active, watch.error) == (True, None)
    assert SECRET not in repr(watch)


async def test_conditions_see_every_field_and_keep_those_that_they_name(bench):
    bench.fake("kubectl", POD)
    until = 'any(c.name == "main" for c in spec.containers) and "DSN" in text'
    watch = await bench.run({"tool": "kubernetes.pod", "args": NAMED, "until": until, "max_polls": 1})
    assert (outcome(watch), json.loads(watch.last)["spec"]) == ("done", {"containers": [{"name": "main"}]})


async def test_a_template_and_a_later_step_keep_all_of_what_they_name(bench):
    status = {"podIPs": [{"ip": "127.0.0.8"}, {"ip": "::1"}], "hostIP": "127.0.0.9"}
    bench.fake("kubectl", pod("Running", "True", {"labels": {"a.io/b": "c"}}, **status))
    keys = {"tool": "kubernetes.pod", "args": NAMED, "message": "{poll.status.podIPs.-1}", "max_polls": 1}
    watch = await bench.run(keys, kept_fields=("metadata.labels.a.io/b",))
    last = json.loads(watch.last)
    assert (last["status"]["podIPs"], last["metadata"]) == ([None, {"ip": "::1"}], {"labels": {"a.io/b": "c"}})
    assert "hostIP" not in last["status"]


async def test_a_program_that_fails_halfway_shows_only_its_errors(bench):
    bench.fake("kubectl", POD)
    with (bench.programs / "kubectl.0").open("a") as script:
        script.write("; echo lost >&2; exit 1")
    watch = await bench.watch("kubernetes.pod", 1, **NAMED)
    assert (watch.explanation.output, SECRET in repr(watch)) == ("lost", False)


@pytest.mark.parametrize(("keys", "last"), [({}, {"a": 1, "b": 2, "c": 3}), ({"keep": ["b"]}, {"a": 1, "b": 2})])
async def test_a_user_s_tool_keeps_everything_unless_it_says_what_to_keep(bench, keys, last):
    bench.install({"id": "lab", "tools": {"get": {"command": ["get"], "watch": {"until": "a"}, **keys}}})
    bench.fake("get", {"a": 1, "b": 2, "c": 3})
    assert json.loads((await bench.watch("lab.get")).last) == last
