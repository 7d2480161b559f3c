"""Events from a real API server. The presets are given an `every` of an hour, so no poll here is the timer's."""

import signal
import uuid
from contextlib import suppress
from importlib.resources import files

import psutil
import pytest

from tests.support.jobs import keepers_of
from tests.support.outcomes import DONE, FAILED, ending, verdict_of
from tests.support.processes import family, kill
from tests.support.waiting import alive, eventually

PRESETS = (files("watchtui._connectors") / "presets/kubernetes.yaml").read_text()


@pytest.fixture(autouse=True)
def configured(program, kubernetes):
    program.env |= kubernetes.env
    program.config(default_timeout="1d")
    program.connector("kubernetes", PRESETS.replace("every: 5s", "every: 1h"))


@pytest.fixture
def name():
    return f"app-{uuid.uuid4().hex[:8]}"


def preset(tool, name="", **args):
    return {"tool": f"kubernetes.{tool}", "args": {"name": name, **args}}


def polled(program, watch, times):
    eventually(lambda: program.show(watch)["polls"] >= times, 60)


def listening(program, keys):
    """Add a watch, and wait for the poll that follows the start of its stream."""
    polled(program, watch := program.add(**keys), 2)
    assert program.show(watch)["state"] == "active"
    return watch


def running(pid, argument):
    found = []
    for process in family(pid):
        with suppress(psutil.Error):
            found += [process] if argument in process.cmdline() else []
    return found


def streams(pid):
    return running(pid, "--watch-only")


def logging_kubectl(program, kubernetes):
    """Put a kubectl on the PATH that notes its arguments. Returns a function that counts the runs that had a word."""
    wrapper, log = program.folder / "bin/kubectl", program.folder / "kubectl.log"
    wrapper.parent.mkdir()
    log.touch()
    wrapper.write_text(f'#!/bin/sh\necho "$@" >> {log}\nexec {kubernetes.kubectl} "$@"\n')
    wrapper.chmod(0o755)
    program.env["PATH"] = f"{wrapper.parent}:{program.env['PATH']}"
    return lambda word: log.read_text().split().count(word)


@pytest.mark.parametrize(
    ("tool", "typed", "make", "phase", "expected"),
    [
        ("pod", "{}", "create_pod", "Running", DONE),
        ("job", "{}", "create_job", "Succeeded", DONE),
        ("job", "{}", "create_job", "Failed", FAILED),
        ("rollout", "{}", "create_deployment", "Running", DONE),
        ("ready", "deployments.apps/{}", "create_deployment", "Running", DONE),
    ],
)
def test_a_change_of_its_object_wakes_a_watch(program, kubernetes, name, tool, typed, make, phase, expected):
    getattr(kubernetes, make)(name)
    watch = listening(program, preset(tool, typed.format(name)))
    kubernetes.move_pods(name, phase, ready=phase == "Running")
    assert verdict_of(program, watch) == expected


def test_a_custom_resource_wakes_its_watch(program, kubernetes, name):
    path = kubernetes.create_custom_object(name)
    watch = listening(program, preset("ready", name, kind=f"widgets.{name}.test"))
    kubernetes.set_condition(path, "Ready")
    assert verdict_of(program, watch) == DONE


@pytest.mark.parametrize("kind", ["", "pods", "jobs,pods", "all"])
def test_an_object_that_comes_later_and_its_deletion_wake_a_watch(program, kubernetes, name, kind):
    args = {"kind": kind, "selector": f"app={name}"} if kind else {"name": f"pod/{name}"}
    ready = listening(program, preset("ready", **args))
    kubernetes.create_pod(name)
    kubernetes.set_pod_status(name, "Running", ready=True)
    assert verdict_of(program, ready) == DONE

    deleted = listening(program, preset("deleted", **args))
    kubernetes.delete_pod(name)
    assert verdict_of(program, deleted) == DONE


def test_watches_of_one_kind_share_a_stream_that_wakes_only_those_concerned(program, kubernetes, name):
    pods = [f"{name}-{number}" for number in range(6)]
    for pod in pods:
        kubernetes.create_pod(pod)
    watches = [listening(program, preset("pod", pods[0]))]
    [narrow] = streams(runner := program.runner())
    assert f"metadata.name={pods[0]}" in narrow.cmdline()

    watches += [listening(program, preset("ready", f"po/{pod}")) for pod in pods[1:-1]]
    watches.append(listening(program, preset("ready", kind="pods", selector=f"app={pods[-1]}")))
    [shared] = streams(runner)
    polls = program.show(watches[0])["polls"]
    for pod, watch in zip(pods[1:], watches[1:], strict=True):
        kubernetes.set_pod_status(pod, "Running", ready=True)
        assert verdict_of(program, watch) == DONE
    assert (program.show(watches[0])["polls"], streams(runner)) == (polls, [shared])


def test_another_namespace_has_a_stream_of_its_own_which_ends_with_its_last_watch(program, name):
    listening(program, preset("pod", name))
    [first] = streams(runner := program.runner())
    other = listening(program, preset("pod", name, namespace="kube-public"))
    assert len(streams(runner)) == 2

    program.run("cancel", other)
    eventually(lambda: streams(runner) == [first])


def test_a_killed_stream_is_started_again_and_what_it_missed_is_found(program, kubernetes, name):
    kubernetes.create_pod(name)
    watch = listening(program, preset("pod", name))
    [stream] = streams(program.runner())
    stream.suspend()
    kubernetes.set_pod_status(name, "Running", ready=True)
    kill([stream])
    assert verdict_of(program, watch) == DONE


@pytest.mark.parametrize("verbs", [("get",), ("get", "list")])
def test_a_user_who_may_not_watch_gets_the_timer_s_verdict_and_no_complaint(program, kubernetes, name, verbs):
    program.connector("kubernetes", PRESETS)
    runs = logging_kubectl(program, kubernetes)
    kubernetes.create_pod(name)
    waiting = program.start_wait(**preset("pod", name, context=kubernetes.restricted_context(*verbs)))
    eventually(lambda: runs("--watch-only") >= 2, 60)

    kubernetes.set_pod_status(name, "Running", ready=True)
    result = waiting.finish()
    assert (ending(result), result.record["error"], result.err) == (DONE, None, "")


def test_a_change_is_judged_from_its_event_with_no_further_kubectl(program, kubernetes, name):
    runs = logging_kubectl(program, kubernetes)
    kubernetes.create_pod(name)
    watch = listening(program, preset("pod", name))
    started = runs(name)

    kubernetes.set_pod_status(name, "Running", ready=True)
    assert (verdict_of(program, watch), runs(name)) == (DONE, started)


@pytest.mark.parametrize("number", [None, signal.SIGINT, signal.SIGKILL])
def test_wait_leaves_no_process_behind(program, kubernetes, name, number):
    kubernetes.create_pod(name)
    waiting = program.start_wait(**preset("pod", name))
    children = _settled_children(waiting.pid)
    try:
        if number:
            waiting.signal(number)
        else:
            kubernetes.set_pod_status(name, "Running", ready=True)
        waiting.finish()
        eventually(lambda: not any(alive(child.pid) for child in children))
    finally:
        kill(children)


def test_a_killed_runner_leaves_no_process_behind(program, kubernetes, name):
    kubernetes.create_pod(name)
    listening(program, preset("pod", name))
    kill(keepers_of(runner := program.runner()))
    children = _settled_children(runner)
    try:
        psutil.Process(runner).kill()
        eventually(lambda: not any(alive(child.pid) for child in children))
    finally:
        kill(children)


def _settled_children(pid):
    """Once the stream has connected. Before that, its next line of log would end it anyway."""
    eventually(lambda: any(stream.net_connections() for stream in streams(pid)), 60)
    return family(pid)[1:]
