"""`wait` and `check`, through the real command."""

import signal

import pytest

from tests.support.waiting import alive, eventually
from tests.support.web import HANG, Reply

FAST = ("--every", 0.1, "--timeout", 60)
BUILD = ("--until", 'result == "ok"', "--fail-when", 'result != "ok"')


@pytest.mark.parametrize(
    ("last", "code", "words"),
    [
        ({"result": "ok"}, 0, 'done: result is "ok"'),
        ({"result": "bad"}, 1, 'failed: result is "bad"'),
        ({"result": None}, 124, "timed out: not true after 2 polls"),
        ({"result": [1]}, 3, "ambiguous"),
    ],
)
def test_the_exit_code_is_the_verdicts_and_nothing_is_stored(program, web, last, code, words):
    result = program.run("wait", "--http", web.script("/b", {"result": None}, last), *BUILD, *FAST, "--max-polls", 2)
    assert (result.code, result.err) == (code, "") and words in result.out
    assert list(program.home.iterdir()) == []


def test_the_deadline_ends_a_poll_that_hangs(program, web):
    record = program.record("wait", "--http", web.script("/b", {"result": None}, HANG), *BUILD, "--timeout", 3)
    assert (record["reason"], record["polls"], record["error"]) == ("deadline", 2, None)


def test_flags_reach_the_targets_long_form(program, web):
    url = web.script("/b", Reply({"ok": True}, status=418))
    flags = ("--method", "post", "--header", "X-A: 1:2", "--body", "hi", "--ok-codes", "200,418", "--until", "ok")
    assert program.run("wait", "--http", url, *flags, *FAST).code == 0
    [request] = web.requests()
    assert (request.method, request.headers["X-A"], request.body) == ("POST", "1:2", b"hi")


def test_a_bare_url_is_watched_unless_it_is_a_ci_page_that_names_no_run(program, web):
    assert program.run("wait", web.script("/health", "up"), *FAST).code == 0
    assert program.run("wait", web.script("/job/app/lastBuild/", "a failed build's page"), *FAST).code == 2


def test_success_on_the_first_poll_is_said_to_be_so(program, web):
    assert "already true" in program.run("wait", "--http", web.script("/b", "up"), *FAST).out


def test_a_target_not_yet_there_and_a_misspelt_field_are_each_said_once(program, web):
    url = web.script("/b", Reply(status=404), Reply(status=404), {"result": "ok"})
    said = program.run("wait", "--http", url, "--until", "reslut", *FAST, "--max-polls", 5).err.splitlines()
    assert len(said) == 2 and "404" in said[0] and "result" in said[1]


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (("--tcp", "localhost:1"), "timeout"),
        (("--tcp", "localhost:1", "--timeout", "1:30"), "1h30m"),
        (("--tcp", "localhost:1", "--timeot", 5), "--timeout"),
        (("--tcp", "localhost:1", "--timeout", 5, "--timeout", 6), "more than once"),
        (("--tcp", "localhost:1", "--timeout", 5, "--header", "A: b"), "only with http"),
        (("--tcp", "localhost:1", "--timeout", 5, "--after", 1), "add --wait"),
        (("-f", "absent.yaml"), "absent.yaml"),
        (("-f", "absent.yaml", "-f", "other.yaml"), "one -f"),
        ((), "what to watch"),
    ],
)
def test_bad_input_is_one_refusal_that_names_the_cause(program, flags, named):
    result = program.run("wait", "--json", *flags)
    assert (result.code, result.record["state"], result.record["reason"]) == (2, "refused", "bad-definition")
    assert named in result.record["detail"] and named in result.err


def test_a_bad_config_is_named_with_its_line(program):
    program.config("keep: 1d\nmax_activ: 3\n")
    result = program.run("wait", "--tcp", "localhost:1", "--timeout", 1)
    assert result.code == 2 and "config.yaml: line 2" in result.err and "max_active" in result.err


def test_wait_ignores_the_configs_channels(program, web):
    program.config(notify=["ops"], channels={"ops": f"json://{web.address}/hook"})
    assert program.run("wait", "--http", web.script("/b", "up"), *FAST).code == 0
    assert web.requests("/hook") == []


def test_several_watches_exit_with_the_code_of_the_first_in_the_file_that_does_not_hold(program, web):
    slow = {"http": web.script("/slow", {}), "until": "ok", "every": 0.1, "max_polls": 5}
    blocked = {"http": web.script("/401", Reply(status=401)), "max_polls": 1}
    good = {"http": web.script("/ok", Reply(status=503), "up"), "every": 0.1, "max_polls": 9}
    assert program.run("wait", "-f", program.definition([good, slow, blocked])).code == 124
    never = {**slow, "max_polls": 10**6}
    assert program.run("wait", "--any", "-f", program.definition([never, blocked, good])).code == 0


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_signal_leaves_no_child(program, number, code):
    waiting = program.start("wait", "--command", "sleep 600 & echo $! > pid; wait", *FAST)
    pid = program.folder / "pid"
    child = int(eventually(lambda: pid.exists() and pid.read_text().strip()))
    waiting.signal(number)
    assert waiting.finish().code == code
    eventually(lambda: not alive(child))


def test_escape_codes_from_a_target_do_not_reach_the_terminal(program, web):
    url = web.script("/b", {"note": "a\x1b]2;title\x07\x1b[2J\x9bb"})
    out = program.run("wait", "--http", url, "--until", "note", "--message", "{poll.note}", *FAST).out
    assert out.startswith("a\ufffdb")


def test_check_explains_each_clause(program, web):
    url = web.script("/b", {"up": True, "count": 3})
    result = program.run("check", "--http", url, "--until", "up and count > 5", "--fail-when", "cuont", *FAST)
    assert result.code == 0
    assert [line.split() for line in result.out.splitlines()[2:4]] == [
        ["until:", "true", "up", "(up", "=", "true)"],
        ["until:", "false", "count", ">", "5", "(count", "=", "3)"],
    ]
    assert any("cuont" in line and "count" in line for line in result.err.splitlines())


def test_check_exits_3_if_the_target_cannot_be_read_and_runs_no_action(program, web):
    result = program.run("check", "--json", "--http", web.url("/no"), "--on-fail", "{run: [touch, ran]}", *FAST)
    assert (result.code, result.record["readable"]) == (3, False)
    assert not (program.folder / "ran").exists()


@pytest.mark.parametrize("path", ["/job/app/", "/owner/repo/actions", "/group/app/-/pipelines", "/group/app/-/jobs/7"])
def test_a_page_that_names_no_build_needs_a_condition(program, web, path):
    url = web.script(path, "<h1>failed</h1>")
    result = program.run("wait", url, *FAST)
    assert result.code == 2 and "not the link of one build" in result.err
    assert program.run("wait", url, "--until", "reachable", *FAST).code == 0


def test_only_the_path_of_a_url_makes_it_a_page_of_builds(program, web):
    assert program.run("wait", web.script("/health", "ok") + "?next=/job/app", *FAST).code == 0


@pytest.mark.parametrize("spelling", [("--id", "7"), ("--id=7",)])
def test_an_unknown_id_is_not_reported_as_a_refused_definition(program, spelling):
    result = program.run("wait", *spelling, "--json")
    assert (result.code, result.out) == (2, "") and "no watch 7" in result.err
