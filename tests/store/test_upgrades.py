"""Watches that a real release has stored reach the verdict that the release would have given.

Each story is also finished by the release itself, which shows that the expected verdicts are its own.
"""

import json
import subprocess
import time
from functools import cache

import pytest

from tests.support.jobs import JOB, let_go, starts
from tests.support.releases import install_release
from tests.support.stored import sql
from tests.support.waiting import eventually
from tests.support.web import Reply

FEW = {"max_polls": 3}
GATE = {"file": "gate"}
CRASHING = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "app"},
    "status": {
        "phase": "Running",
        "conditions": [{"type": "Ready", "status": "False"}],
        "containerStatuses": [{"name": "app", "restartCount": 9, "state": {"waiting": {"reason": "CrashLoopBackOff"}}}],
    },
}
finishers = pytest.mark.parametrize("upgrades", [True, False], ids=["upgraded", "left to the release"])


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    return cache(lambda database_format: install_release(database_format, tmp_path_factory.mktemp("release")))


class Release:
    """An earlier `watchtui` in the test's home. Watches are known by their names."""

    def __init__(self, program, install):
        self.program, self.env = program, {"PYTHONPATH": str(install)}

    def run(self, *args):
        result = self.program.run(*args, env=self.env)
        assert result.code == 0, result
        return result

    def add(self, *definitions, start=False):
        batch = self.program.definition([{"every": 0.1, "timeout": "10m"} | keys for keys in definitions])
        return self.run("add", "--json", "-f", batch, *([] if start else ["--no-start"])).records

    def finish(self, *, upgrades):
        """The record of each outermost watch, once all have ended."""
        env = {} if upgrades else self.env
        self.program.start("run", env=env)
        eventually(lambda: not sql("SELECT name FROM watches WHERE state = 'active'"), 90)
        assert (sql("PRAGMA user_version")[0][0] > 2) == upgrades
        return self.program.records("list", env=env)


def id_of(name):
    return sql("SELECT id FROM watches WHERE name = ?", name)[0][0]


def outcomes(record):
    """Of the watch and all below it."""
    return " ".join([record["reason"] or record["state"], *map(outcomes, record.get("members") or ())])


@finishers
@pytest.mark.parametrize("database_format", [1, 2])
def test_single_watches_keep_the_old_defaults(program, web, secure_web, installed, database_format, upgrades):
    folder, release = program.folder, Release(program, installed(database_format))
    for name in ("lines", "same", "edited"):
        (folder / name).write_text("starting\nready\nstopping\n")
    (folder / "coloured").write_text("\x1b[31mdown\x1b[0m")
    (folder / "kubectl").write_text(f"#!/bin/sh\necho '{json.dumps(CRASHING)}'")
    (folder / "kubectl").chmod(0o755)
    release.env["PATH"] = f"{folder}:{program.env['PATH']}"
    with subprocess.Popen(["sh", "-c", "read line; exit 3"], stdin=subprocess.PIPE) as failing:
        cases = [
            ({"http": web.script("/accepted", Reply("", status=202)), **FEW}, "done"),
            ({"http": web.script("/health", '{"status": "DOWN"}'), **FEW}, "done"),
            ({"file": "being written", **FEW}, "done"),
            ({"process": failing.pid}, "done"),
            ({"log": "lines", "match": "^ready$", **FEW}, "done"),
            ({"command": "cat missing | wc -l", "until": "text == 0", **FEW}, "done"),
            ({"command": ["sh", "-c", "cat missing | wc -c"], "until": "text == 0", **FEW}, "done"),
            ({"file": "lines", "match": "^ready$", **FEW}, "max-polls"),
            ({"file": "lines", "match": "^starting", **FEW}, "done"),
            ({"file": "lines", "until": 'matches(default(text, "$"), "ready$")', **FEW}, "max-polls"),
            ({"file": "lines", "stages": [{"Match": "^ready"}], **FEW}, "max-polls"),
            ({"file": "same", "until": "changed(text)", **FEW}, "max-polls"),
        ]
        if database_format > 1:
            cases += [
                ({"file": "edited", "until": "changed(text)", **FEW}, "done"),
                ({"file": "coloured", "until": "changed(text)", **FEW}, "max-polls"),
                ({"file": "never there", "until": "gone()", **FEW}, "done"),
                ({"tls": secure_web.address, "until": "tls.cert_days > 0", **FEW}, "done"),
                ({"stream": "tail -f lines", "contains": "ready"}, "done"),
                ({"exec": "false; echo goes on"}, "done"),
                ({"exec": {"Run": "false | cat"}}, "done"),
                ({"exec": "cat; echo ready; sleep 30", "contains": "ready", "timeout": 25}, "done"),
                ({"exec": "echo ready; exit 3", "until": "exec.exit_code == 0"}, "fail-condition"),
                ({"tool": "kubernetes.ready", "args": {"name": "pod/app"}, **FEW}, "max-polls"),
            ]
        added = release.add(*(keys for keys, _ in cases))
    (folder / "edited").write_text("another text")
    with open(folder / "being written", "w"):
        records = release.finish(upgrades=upgrades)
    assert [(each["name"], outcomes(each)) for each in records] == [
        (each["name"], outcome) for each, (_, outcome) in zip(added, cases, strict=True)
    ]
    assert all(each["message"].startswith(f"{each['name']}: ") for each in records)


@finishers
def test_a_database_watch_takes_no_new_spelling_for_a_change_and_no_absent_key_for_a_slip(
    program, installed, redis, upgrades
):
    redis.client.mset({"same": "one", "edited": "one", "queue": "x"})
    queries = {"GET same": "changed(text)", "GET edited": "changed(value)", "LLEN queues": "value == 0"}
    release = Release(program, installed(2))
    release.add(
        *({"redis": {"url": redis.url, "query": query}, "until": until, **FEW} for query, until in queries.items())
    )
    redis.client.set("edited", "two")
    assert list(map(outcomes, release.finish(upgrades=upgrades))) == ["max-polls", "done", "done"]


@finishers
def test_groups_go_on_from_where_they_were(program, installed, upgrades):
    folder, release = program.folder, Release(program, installed(2))
    (folder / "app.log").write_text("ready\n")
    for name in ("version", "untouched"):
        (folder / name).write_text("one")
    ready, late_line = {"log": "app.log", "contains": "ready"}, "until [ -e gate ]; do sleep 0.1; done; echo up"
    cases = {
        "running job": (
            {"steps": [{"exec": JOB}, {"file": "untouched", "until": "changed(text)", **FEW}, GATE]},
            "max-polls done max-polls not-run",
        ),
        "running server": ({"steps": [{"exec": f"{late_line}; sleep 30", "contains": "up"}, GATE]}, "done done done"),
        "running stream": ({"stream": f"{late_line}; sleep 30", "contains": "up"}, "done"),
        "pending baseline": (
            {"steps": [GATE, {"exec": "echo two > version"}, {"file": "version", "until": "changed(text)", **FEW}]},
            "done done done done",
        ),
        "used line": (
            {"steps": [{**ready, "name": "first line"}, GATE, {**ready, "log": "./app.log", **FEW}]},
            "max-polls done done max-polls",
        ),
        "two of three": (
            {"all": [{"name": "bad", "file": "never", "max_polls": 1}, GATE, GATE, {"file": "never"}], "need": 2},
            "done max-polls done done cancelled",
        ),
        "paused member": ({"all": [{**GATE, "name": "resting"}, GATE]}, "done done done"),
        "paused turn": (
            {"steps": [{"name": "let off", "file": "never"}, {"name": "held back", "exec": "false; true"}]},
            "done cancelled done",
        ),
        "called off ahead": ({"steps": [GATE, {**GATE, "name": "dropped"}, GATE]}, "cancelled done cancelled not-run"),
        "skipped ahead": (
            {"steps": [GATE, {"steps": [{"name": "spared", "file": "never"}, GATE]}]},
            "done done done cancelled done",
        ),
    }
    release.add(*({"name": name, **keys} for name, (keys, _) in cases.items()), start=True)
    starts(program)
    eventually(lambda: sql("SELECT count(*) FROM watches WHERE state != 'active'") == [(2,)])
    release.run("stop")
    release.run("pause", id_of("resting"), id_of("held back"), "--for", "8s")
    release.run("skip", id_of("let off"), id_of("spared"))
    release.run("cancel", id_of("dropped"))
    later = {
        "unstarted job": ({"steps": [{"exec": "false; touch ran"}, {"file": "ran", **FEW}]}, "done done done"),
        "after good": ({"all": [{"exec": "false | cat"}, GATE], "after": id_of("paused member")}, "done done done"),
        "after bad": ({"exec": "true", "after": id_of("running job")}, "not-run"),
    }
    release.add(*({"name": name, **keys} for name, (keys, _) in later.items()))
    (folder / "gate").touch()
    let_go(program)
    found = {each["name"]: outcomes(each) for each in release.finish(upgrades=upgrades)}
    assert found == {name: outcome for name, (_, outcome) in (cases | later).items()}
    assert len(starts(program)) == 1


def test_a_group_that_the_release_would_never_end_gets_its_verdict(program, installed):
    release = Release(program, installed(2))
    release.add({"steps": [GATE, {"all": [{"file": "a"}, {"file": "b"}]}]}, start=True)
    release.run("cancel", 5)
    release.run("skip", 4)
    release.run("pause", 3, "--for", "1s")
    eventually(lambda: time.time() > sql("SELECT resume_at FROM watches WHERE id = 3")[0][0] + 1)
    (program.folder / "gate").touch()
    eventually(lambda: sql("SELECT id FROM watches WHERE state = 'active'") == [(1,), (3,)])
    release.run("stop")
    assert outcomes(release.finish(upgrades=True)[0]) == "cancelled done cancelled cancelled cancelled"


def test_a_retry_runs_again_what_a_rollback_of_format_3_had_begun_to_undo(program, installed):
    release = Release(program, installed(3))
    fleet = {"each": {"h": ["a", "b"]}, "parallel": 1, "exec": "echo {h} >> journal", "undo": {"exec": "test {h} = a"}}
    release.add({"steps": [fleet]}, start=True)
    release.run("wait", "--id", 1)
    first = program.records("rollback", 1, "--wait", env=release.env)[-1]
    second = release.run("rollback", first["id"], "--skip", "b", "--wait", "--json").records[-1]
    assert (first["state"], second["state"]) == ("failed", "done")
    release.run("stop")
    assert program.run("retry", second["id"], "--wait").code == 0
    assert (program.folder / "journal").read_text().split() == ["a", "b", "a", "b"]
