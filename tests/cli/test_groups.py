"""Groups, variables and saved definitions, through the real command."""

import json

import pytest
import yaml

from tests.support.waiting import eventually

SECRET = "it's-s3cret.value"


def names(record):
    return [member["name"] for member in record["members"]]


def touch(program, *files):
    for name in files:
        (program.folder / name).write_text("x")


def stored_bytes(program):
    return b"".join(path.read_bytes() for path in program.home.glob("watchtui.db*"))


@pytest.mark.parametrize(
    "words", [["h=a1,a2"], ["h=a{1..2}"], ["h=a1", "h=a2"], ["h=a1", "--each", "h=a2"], ["h=@hosts.txt"]]
)
def test_each_makes_a_member_named_after_each_value(program, words):
    (program.folder / "hosts.txt").write_text("# the fleet\r\na1\r\n\r\na2\r\n", encoding="utf-16")
    touch(program, "a1.done", "a2.done")
    record = program.record("wait", "--each", *words, "--file", "{h}.done", "--timeout", 60)
    assert (record["state"], names(record)) == ("done", ["a1", "a2"])


def test_several_targets_keep_their_order_and_each_gets_the_flags_that_fit(program, web):
    url = web.script("/a", "ok")
    touch(program, "there")
    flags = ("--file", "there", "--http", url, "--file", "missing", "--header", "X-A: 1", "--max-polls", 1)
    record = program.record("wait", *flags)
    assert [member["state"] for member in record["members"]] == ["done", "timed_out", "done"]
    assert record["state"] == "timed_out" and web.requests()[0].headers["X-A"] == "1"


def test_any_needs_one_of_several_targets(program, web):
    targets = web.script("/up", "ok"), web.script("/old", "no")
    record = program.record("wait", "--fail-fast", *targets, "--any", "--contains", "ok", "--timeout", 60)
    assert [record["state"], *(member["state"] for member in record["members"])] == ["done", "done", "cancelled"]


def test_a_bare_target_beside_a_command_is_a_command_that_lost_its_quotes(program):
    result = program.run("wait", "--command", "curl", "http://127.0.0.1:1/", "--timeout", 1)
    assert result.code == 2 and "quote" in result.err


def test_a_mistake_is_refused_with_its_line_and_place_and_nothing_is_stored(program):
    file = program.definition("timeout: 9\nsteps:\n- exec: touch ran\n- file: a\n- file: b\n  until: a = 1\n")
    result = program.run("add", "-f", file)
    assert result.code == 2 and "line 6: steps[2].until: column 3" in result.err
    assert program.records("list") == [] and not (program.folder / "ran").exists()


def test_flags_replace_a_files_keys_and_reach_into_its_target(program):
    (program.folder / "app.log").write_text("ready\n")
    file = program.definition({"name": "old", "log": {"path": "app.log", "from": "end"}, "match": "no", "timeout": 60})
    record = program.record("wait", "-f", file, "--contains", "ready", "--from", "start", "--name", "new")
    assert (record["name"], record["state"]) == ("new", "done")


def test_each_watch_of_a_list_takes_the_variables_that_it_names(program):
    touch(program, "a", "b")
    file = program.definition([{"file": "a"}, {"file": "{f}"}])
    assert program.run("wait", "-f", file, "--var", "f=b", "--timeout", 60).code == 0
    assert "vars.g: is not used" in program.run("wait", "-f", file, "--var", "g=b", "--timeout", 60).err


def test_check_polls_each_member_once_and_runs_no_job(program, web):
    steps = [{"exec": "touch ran"}, {"http": web.script("/a", {"n": 1}), "until": "n == 2"}]
    record = program.record("check", "-f", program.definition({"steps": steps, "timeout": 9}))
    assert record["readable"] and record["members"][1]["clauses"][0]["result"] is False
    result = program.run(
        "check", "-f", program.definition({"steps": [*steps, {"command": "exit 7", "match": "x"}], "timeout": 9})
    )
    assert result.code == 3 and "would run: touch ran" in result.out
    assert len(web.requests()) == 2 and not (program.folder / "ran").exists()


def test_a_value_is_never_expanded_again(program, web):
    program.config(secrets={"s": {"env": "HIDDEN"}})
    value = "{secret.s} {poll.x} {w} {label}"
    request = {
        "url": web.script("/a", {"x": "leak"}),
        "method": "POST",
        "headers": {"X-A": "{v}"},
        "body": {"a": "{v}"},
    }
    keys = {"message": "{v} {{w}} {poll.x}", "on_done": {"run": ["sh", "-c", "printf %s {v} >out; echo >>out"]}}
    variables = {"v": value, "w": "poll.x"}
    file = program.definition(
        {"vars": variables, "timeout": 60, "steps": [{"http": request, **keys}], "message": "{v}"}
    )
    record = program.run("add", "--wait", "--json", "-f", file, env={"HIDDEN": "the-real-secret"}).record
    assert (record["message"], record["members"][0]["message"]) == (value, value + " {poll.x} leak")
    assert (web.requests()[0].headers["X-A"], json.loads(web.requests()[0].body)) == (value, {"a": value})
    eventually(lambda: (out := program.folder / "out").exists() and out.read_text() == value + "\n")


def test_a_secret_variable_is_used_but_not_shown_stored_or_saved(program):
    member = {"command": "printf %s {api_key} | tee {h}", "match": "^{api_key}$", "fail_when": 'text != "{api_key}"'}
    file = program.definition({"name": "as {api_key}", "each": {"h": "a,b"}, "timeout": 60, **member})
    result = program.run("add", "--wait", "--json", "-f", file, "--var", f"api_key={SECRET}")
    assert (result.code, result.record["name"], (program.folder / "a").read_text()) == (0, "as ***", SECRET)
    program.run("save", result.record["id"], "mine")
    saved = (program.home / "watches/mine.yaml").read_text()
    assert yaml.safe_load(saved)["vars"] == {"api_key": None}
    assert "s3cret" not in result.out + result.err + saved and b"s3cret" not in stored_bytes(program)


def test_a_saved_definition_has_its_variables_open_again(program):
    keys = {"vars": {"version": None, "dir": "."}, "each": {"h": "a,b"}, "file": "{dir}/{h}-{version}", "timeout": 60}
    assert program.run("save", program.add("--no-start", "--var", "version=1", **keys), "release").code == 0
    assert program.run("saved").out == "@release  version  dir=.\n"
    assert "--var version=VALUE" in program.run("wait", "@release").err
    touch(program, "c-2")
    assert names(program.record("wait", "@release", "--var", "version=2", "--each", "h=c")) == ["c"]
    assert 'did you mean "release"' in program.run("wait", "@relaese").err


def test_save_keeps_an_existing_file_and_writes_only_in_its_folder(program):
    first, second = (program.add("--no-start", file=name, timeout=60) for name in "ab")
    assert [program.run("save", *words).code for words in ((first, "x"), (second, "x"), (first, "../x"))] == [0, 2, 2]
    assert yaml.safe_load((program.home / "watches/x.yaml").read_text())["file"] == "a"
    program.run("save", second, "x", "--force")
    assert yaml.safe_load((program.home / "watches/x.yaml").read_text())["file"] == "b"


def test_a_typed_password_is_saved_as_a_variable(program):
    program.run("save", program.add("--no-start", http="http://me:hunter22@127.0.0.1:1/", timeout=60), "site")
    saved = yaml.safe_load((program.home / "watches/site.yaml").read_text())
    assert saved == {"vars": {"password": None}, "http": "http://me:{password}@127.0.0.1:1/", "timeout": 60}


def test_saved_lists_a_broken_file_with_its_cause(program):
    (program.home / "watches").mkdir(parents=True)
    (program.home / "watches/bad.yml").write_text("a: [")
    (program.home / "watches/good.yaml").write_text("vars: {token: abc}")
    bad, good = program.records("saved")
    assert "not valid YAML" in bad["error"] and good["vars"] == {"token": "***"}


def test_a_short_secret_variable_is_in_no_name_or_target(program):
    steps = [{"file": "x{key}y"}, {"name": "n-{key}", "tcp": "127.0.0.1:{port_key}"}]
    watch = program.add("--no-start", "--var", "key=q7z", "--var", "port_key=987", steps=steps, timeout=600)
    record = program.show(watch)
    assert names(record) == ["x***y", "n-***"] and "127.0.0.1:***" in program.run("show", watch + 2).out
    assert b"q7z" not in stored_bytes(program)
