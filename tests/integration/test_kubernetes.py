"""Jobs, rollouts and pods on a real API server, through kubectl."""

import uuid

import pytest

from tests.support.outcomes import DONE, FAILED, UNREADABLE, ending, still_waiting, verdict_of
from tests.support.waiting import eventually


@pytest.fixture(autouse=True)
def configured(program, kubernetes):
    program.env |= kubernetes.env
    program.config(default_timeout="2m")


@pytest.fixture
def name():
    return f"app-{uuid.uuid4().hex[:8]}"


def preset(tool, name, **args):
    return {"tool": f"kubernetes.{tool}", "args": {"name": name, **args}, "every": 0.3}


def plain_job(name):
    return {
        "command": f"kubectl get job {name} -o json",
        "until": 'any(c.type == "Complete" and c.status == "True" for c in status.conditions)',
        "fail_when": 'any(c.type == "Failed" and c.status == "True" for c in status.conditions)',
        "every": 0.3,
    }


def preset_job(name):
    return preset("job", name)


@pytest.mark.parametrize("definition", [plain_job, preset_job])
@pytest.mark.parametrize(("phase", "expected"), [("Succeeded", DONE), ("Failed", FAILED)])
def test_a_job_is_waited_for_and_ends_as_its_pod_did(program, kubernetes, name, definition, phase, expected):
    kubernetes.create_job(name)
    watch = program.add(**definition(name))
    still_waiting(program, watch)

    kubernetes.move_pods(name, phase)
    assert verdict_of(program, watch) == expected


def test_a_job_with_a_retry_left_has_not_failed(program, kubernetes, name):
    kubernetes.create_job(name, retries=1)
    watch = program.add(**preset("job", name))
    kubernetes.move_pods(name, "Failed")
    kubernetes.pending_pods(name)
    assert still_waiting(program, watch)["last"]["status"]["failed"] == 1

    kubernetes.move_pods(name, "Succeeded")
    assert verdict_of(program, watch) == DONE


def test_a_rollout_is_done_when_its_last_pod_is_ready(program, kubernetes, name):
    kubernetes.create_deployment(name, replicas=2)
    watch = program.add(**preset("rollout", name, namespace="default", context=kubernetes.context))
    first, last = kubernetes.pending_pods(name, count=2)
    kubernetes.set_pod_status(first, "Running", ready=True)
    still_waiting(program, watch)

    kubernetes.set_pod_status(last, "Running", ready=True)
    assert verdict_of(program, watch) == DONE


def test_the_old_pods_of_a_deployment_do_not_pass_for_the_new_rollout(program, kubernetes, name):
    kubernetes.create_deployment(name)
    kubernetes.move_pods(name, "Running", ready=True)
    assert ending(program.wait(**preset("rollout", name))) == DONE

    kubernetes.set_image(name, "app:2")
    watch = program.add(**preset("rollout", name))
    still_waiting(program, watch)

    kubernetes.move_pods(name, "Running", ready=True)
    assert verdict_of(program, watch) == DONE


def test_a_rollout_fails_when_it_passes_its_progress_deadline(program, kubernetes, name):
    kubernetes.create_deployment(name, progressDeadlineSeconds=1)
    assert ending(program.wait(**preset("rollout", name))) == FAILED


def test_a_running_pod_is_done_only_once_it_is_ready(program, kubernetes, name):
    kubernetes.create_pod(name)
    kubernetes.set_pod_status(name, "Running")
    watch = program.add(**preset("pod", name))
    still_waiting(program, watch)

    kubernetes.set_pod_status(name, "Running", ready=True)
    assert verdict_of(program, watch) == DONE


def test_a_failed_pod_is_not_waited_out(program, kubernetes, name):
    kubernetes.create_pod(name)
    kubernetes.set_pod_status(name, "Failed")
    assert ending(program.wait(**preset("pod", name))) == FAILED


def test_a_pod_of_the_same_name_in_another_namespace_does_not_count(program, kubernetes, name):
    kubernetes.create_pod(name)
    kubernetes.set_pod_status(name, "Running", ready=True)
    result = program.wait(**preset("pod", name, namespace="kube-public"), max_polls=2)
    assert ending(result) == UNREADABLE
    assert "not found" in result.record["error"]


@pytest.mark.parametrize(("kind", "typed"), [("statefulset", "sts"), ("daemonset", "daemonsets.apps")])
def test_a_set_is_rolled_out_when_its_pod_is_ready(program, kubernetes, name, kind, typed):
    if kind == "daemonset":
        kubernetes.create_node(name)
    kubernetes.create_set(kind, name)
    watch = program.add(**preset("rollout", f"{typed}/{name}"))
    still_waiting(program, watch)

    kubernetes.move_pods(name, "Running", ready=True)
    assert verdict_of(program, watch) == DONE


def test_a_custom_resource_is_not_ready_before_it_has_a_status(program, kubernetes, name):
    path = kubernetes.create_custom_object(name)
    watch = program.add(**preset("ready", f"widgets.{name}.test/{name}"))
    assert still_waiting(program, watch)["last"]["readiness"]["text"] == "no status yet"

    kubernetes.set_condition(path, "Ready")
    assert verdict_of(program, watch) == DONE


def test_neither_an_empty_selection_nor_a_running_job_is_ready_and_a_failed_pod_fails(program, kubernetes, name):
    pods = program.add(**preset("ready", "", kind="pods", selector=f"app={name}"))
    assert still_waiting(program, pods)["last"]["readiness"]["total"] == 0

    kubernetes.create_job(name)
    [pod] = kubernetes.pending_pods(name)
    kubernetes.set_pod_status(pod, "Running")
    still_waiting(program, program.add(**preset("ready", f"job/{name}")))

    kubernetes.set_pod_status(pod, "Failed")
    assert verdict_of(program, pods) == FAILED


def test_an_object_is_deleted_when_the_api_no_longer_has_it(program, kubernetes, name):
    kubernetes.create_pod(name)
    named = program.add(**preset("deleted", f"pod/{name}"))
    selected = program.add(**preset("deleted", "", kind="all", selector=f"app={name}"))
    still_waiting(program, named)
    still_waiting(program, selected)

    kubernetes.delete_pod(name)
    assert (verdict_of(program, named), verdict_of(program, selected)) == (DONE, DONE)


@pytest.mark.parametrize("by_name", [True, False])
def test_a_pod_is_deleted_although_its_stateful_set_makes_another(program, kubernetes, name, by_name):
    kubernetes.create_set("statefulset", name)
    [pod] = kubernetes.pending_pods(name)
    args = {"name": f"pod/{pod}"} if by_name else {"name": "", "kind": "pods", "selector": f"app={name}"}
    watch = program.add(**preset("deleted", **args))
    still_waiting(program, watch)

    program.run("pause", watch)
    kubernetes.delete_pod(pod)
    kubernetes.pending_pods(name)
    program.run("resume", watch)
    assert verdict_of(program, watch) == DONE


def test_a_deletion_that_comes_before_its_first_poll_is_seen(program, kubernetes, name):
    kubernetes.create_pod(name)
    watch = program.record("add", "--no-start", "--tool", "kubernetes.deleted", "--arg", f"name=pod/{name}")["id"]
    kubernetes.delete_pod(name)
    program.run("run", "--until-idle")
    assert verdict_of(program, watch) == DONE


def test_an_object_is_deleted_with_its_resource_definition(program, kubernetes, name):
    path = kubernetes.create_custom_object(name)
    watch = program.add(**preset("deleted", f"widgets.{name}.test/{name}"))
    still_waiting(program, watch)

    program.run("pause", watch)
    kubernetes.delete_custom_kind(name)
    eventually(
        lambda: kubernetes.http.get(f"/apis/{name}.test/v1").status_code == 404 == kubernetes.http.get(path).status_code
    )
    program.run("resume", watch)
    assert verdict_of(program, watch) == DONE


def test_a_pod_in_a_crash_loop_fails_at_its_third_restart(program, kubernetes, name):
    kubernetes.create_pod(name)
    kubernetes.crash(name, restarts=2)
    watch = program.add(**preset("pod", name))
    assert "crash loop" in still_waiting(program, watch)["progress"]

    kubernetes.crash(name, restarts=3)
    assert verdict_of(program, watch) == FAILED


def test_an_ingress_without_an_address_is_not_ready(program, kubernetes, name):
    spec = {"defaultBackend": {"service": {"name": "web", "port": {"number": 80}}}}
    ingresses = "/apis/networking.k8s.io/v1/namespaces/default/ingresses"
    kubernetes.http.post(ingresses, json={"metadata": {"name": name}, "spec": spec}).raise_for_status()
    assert "no address" in still_waiting(program, program.add(**preset("ready", f"ingress/{name}")))["progress"]


@pytest.mark.parametrize(
    "args",
    [
        {"name": "nowhere/app"},
        {"name": "pod/app", "context": "nowhere"},
        {"name": "pod/nowhere", "namespace": "nowhere"},
        {"name": "", "kind": "pods", "selector": "app=shop", "namespace": "nowhere"},
    ],
)
def test_an_unknown_kind_context_or_namespace_is_not_a_deletion(program, args):
    result = program.wait(**preset("deleted", **args))
    assert ending(result) == UNREADABLE
    assert "nowhere" in result.record["error"]
