"""What a later step sees, in a stored group and under `wait`, through the real command."""

import pytest

from tests.support.waiting import eventually

PACE = {"every": 0.1, "timeout": 600}


@pytest.fixture(params=["stored", "wait"])
def verdict_of(request, program):
    def run(**keys):
        if request.param == "wait":
            return program.wait(**keys, **PACE).record
        return program.record("add", "--wait", "-f", program.definition(keys | PACE))

    return run


def states(record):
    return [member["state"] for member in record["members"]]


def write(program, **texts):
    for name, text in texts.items():
        (program.folder / name).write_text(text)


def test_a_later_step_on_the_same_log_goes_on_after_the_line_that_passed(program, verdict_of):
    write(program, log="up 1\nERROR old\ndown\nup 2\n")
    up = {"log": "./log", "contains": "up", "fail_match": "ERROR", "max_polls": 2}
    record = verdict_of(steps=[{"log": "log", "contains": "down"}, up, up])
    assert states(record) == ["done", "done", "timed_out"]
    assert "up 2" in record["members"][1]["detail"]


@pytest.mark.parametrize("rotate", ["mv log log.1; echo up > log", "echo up > log"])
def test_a_later_step_reads_the_top_of_a_log_that_was_rotated_in_between(program, verdict_of, rotate):
    write(program, log="one\ntwo\ndown\n")
    steps = [{"log": "log", "contains": "down"}, {"command": rotate}, {"log": "log", "contains": "up", "max_polls": 5}]
    assert states(verdict_of(steps=steps)) == ["done"] * 3


@pytest.mark.parametrize(
    ("path", "rotate"),
    [("log", "mv log log.1"), ("log", "cp log log.1"), ("l*g", "mv log log.1"), ("log", "mv log elsewhere")],
)
def test_later_steps_go_on_through_a_rotated_file_that_can_be_found(program, path, rotate):
    write(program, log="up 0\ndown\nup 1\n")
    up = {"log": path, "contains": "up", "max_polls": 1}
    steps = [{"log": path, "contains": "down"}, {"command": f"{rotate}; printf 'up 2\\nup 3\\n' > log"}, up, up]
    later = program.wait(steps=steps, **PACE).record["members"][2:]
    expected = ["up 2", "up 3"] if "elsewhere" in rotate else ["up 1", "up 2"]
    assert all(line in step["detail"] for line, step in zip(expected, later, strict=True)), later


def test_a_later_step_goes_on_in_a_log_on_another_host(program, sshd, tmp_path_factory):
    program.env |= sshd.configured(tmp_path_factory.mktemp("ssh"), "")
    write(program, log="up 0\ndown\nup 1\n")
    log = {"path": str(program.folder / "log"), "ssh": sshd.host}
    up = {"log": log, "contains": "up", "max_polls": 1}
    record = program.wait(
        steps=[{"log": log, "contains": "down"}, up, {"command": "echo up 2 > log"}, up], **PACE
    ).record
    assert "up 1" in record["members"][1]["detail"] and "up 2" in record["members"][3]["detail"]


def test_a_later_step_sees_what_the_step_before_it_did_and_nothing_older(program, verdict_of):
    write(program, log="", version="1", old="", new="")
    steps = [
        {"command": "echo stale >> log; echo 2 > version; echo x > old"},
        {"command": "echo ready >> log; echo 3 > version; echo x > new"},
        {
            "all": [
                {"log": {"path": "log", "from": "end"}, "contains": "ready", "fail_match": "stale", "max_polls": 2},
                {"command": "cat version", "until": "changed(text)", "max_polls": 2},
                {"file": "new", "until": "file.fresh", "max_polls": 2},
                {"file": "old", "until": "file.fresh", "max_polls": 2},
            ]
        },
    ]
    assert states(verdict_of(steps=steps)["members"][2]) == ["done", "done", "done", "timed_out"]


def test_later_steps_compare_with_the_moment_before_the_nearest_job(program):
    write(program, log="", version="1", built="")
    steps = [
        {"exec": "echo stale >> log"},
        {"exec": "echo ready >> log; echo 2 > version; echo x > built"},
        {"command": "true"},
        {"command": "cat version", "until": "changed(text)", "max_polls": 2},
        {"file": "built", "until": "file.fresh", "max_polls": 2},
        {"log": {"path": "log", "from": "end"}, "contains": "ready", "fail_match": "stale", "max_polls": 2},
    ]
    assert states(program.record("add", "--wait", "-f", program.definition({"steps": steps, **PACE}))) == ["done"] * 6


def test_a_pidfile_is_read_when_its_step_begins(program, verdict_of):
    daemon = "setsid sh -c 'echo $$ > app.pid; while [ ! -e seen ]; do sleep 0.1; done; sleep 1' >/dev/null 2>&1"
    start = f"{daemon} & while [ ! -s app.pid ]; do sleep 0.1; done"
    beside = [{"process": {"pidfile": "app.pid"}}, {"command": "touch seen"}]
    assert verdict_of(steps=[{"command": start}, {"all": beside}])["state"] == "done"


def test_each_beside_steps_makes_a_row_of_steps_for_each_value(program, verdict_of):
    write(program, a="", **{"a.up": "", "b.up": ""})
    record = verdict_of(each={"h": "a,b"}, steps=[{"file": "{h}", "max_polls": 1}, {"file": "{h}.up"}])
    assert (record["reason"], [member["name"] for member in record["members"]]) == ("max-polls", ["a", "b"])
    assert list(map(states, record["members"])) == [["done", "done"], ["timed_out", "errored"]]


def test_a_group_with_a_job_begins_after_a_group_and_its_member_can_be_waited_for(program):
    first = program.add(each={"h": "a,b"}, file="{h}", **PACE)
    second = program.add("--after", first, steps=[{"exec": "touch ran"}, {"file": "never"}], **PACE)
    assert program.run("extend", second, "1h").code == 0
    queued = program.show(second)
    assert (queued["phase"], queued["deadline"], (program.folder / "ran").exists()) == ("queued", None, False)
    write(program, a="", b="")
    job = program.record("wait", "--id", queued["members"][0]["id"])
    assert (job["state"], job["parent"], (program.folder / "ran").exists()) == ("done", second, True)
    begun = program.show(second)
    assert begun["deadline"] and begun["deadline"] == begun["members"][1]["deadline"]


def test_a_pause_runs_out_by_itself_and_the_next_step_begins(program):
    watch = program.add(steps=[{"file": "a"}, {"exec": "true"}], **PACE)
    before = program.show(watch)["deadline"]
    assert program.record("pause", watch, "--for", "1s")["phase"] == "paused"
    write(program, a="")
    ended = eventually(lambda: (record := program.show(watch))["state"] != "active" and record)
    assert ended["state"] == "done" and ended["deadline"] > before


def test_the_step_after_a_skipped_job_is_not_missed_by_a_later_one(program):
    write(program, version="1")
    upgrade, changed = {"command": "echo 2 > version"}, {"file": "version", "until": "changed(text)", "max_polls": 3}
    group = program.add("--no-start", steps=[{"file": "."}, {"exec": "true"}, upgrade, changed], **PACE)
    program.run("skip", program.show(group)["members"][1]["id"])
    assert states(program.record("wait", "--id", group)) == ["done", "cancelled", "done", "done"]


def test_a_late_host_inside_a_step_is_named_in_the_list_and_in_the_verdict_once_skipped(program):
    write(program, web1="")
    group = program.add(steps=[{"name": "fleet", "each": {"host": ["web1", "web2"]}, "file": "{host}"}], **PACE)
    eventually(lambda: "(1 of 2 held); web2: no such file" in program.run("list").out)
    program.run("skip", program.show(group)["members"][0]["members"][1]["id"])
    assert program.record("wait", "--id", group)["detail"] == "1 of 1 steps held; skipped: web2"
