import threading

import pytest

from tests.support.jobs import kill_and_wait
from tests.support.waiting import eventually, free_port
from tests.support.web import Reply

TOKEN = "tok9f3a77c1"


@pytest.fixture
def hook(web):
    """Scripts a webhook and gives its channel's URL."""
    return lambda path, *replies: web.script(path, *replies).replace("http", "json")


def messages(web, path):
    return [request.json()["message"] for request in web.requests(path)]


def test_a_test_message_is_sent_with_the_secrets_filled_in(program, web, hook):
    hook(f"/{TOKEN}", "ok")
    program.config(channels={"ops": f"json://{web.address}/{{env.HOOK}}"})
    result = program.run("notify", "ops", "ops", "--message", "Hello {there}", env={"HOOK": TOKEN})
    assert (result.code, result.out, result.err) == (0, "ops: sent\n", "")
    assert messages(web, f"/{TOKEN}") == ["Hello {there}"]


def test_each_channel_says_what_became_of_it(program, hook):
    channels = {
        "good": hook("/good", "ok"),
        "revoked": hook(f"/{TOKEN}", Reply(status=401)),
        "off": f"json://127.0.0.1:{free_port()}/{TOKEN}",
        "locked": "json://127.0.0.1:9/{secret.gone}",
    }
    program.config(channels=channels)
    result = program.run("notify", *channels, "--json")
    assert result.code == 1
    assert {each["channel"]: (each["ok"], each["error"]) for each in result.records} == {
        "good": (True, None),
        "revoked": (False, "the server answered HTTP 401"),
        "off": (False, "connection refused"),
        "locked": (False, 'unknown secret "gone" (secrets are defined in config.yaml)'),
    }
    assert program.run("notify", "off").err == "watchtui: off: not sent: connection refused\n"


@pytest.mark.parametrize(("name", "words"), [("opps", 'did you mean "ops"'), ("bad", "no service tgrm://")])
def test_a_bad_channel_is_refused_before_anything_is_sent_or_stored(program, web, hook, name, words):
    program.config(channels={"ops": hook("/hook", "ok"), "bad": f"tgrm://{TOKEN}/1"})
    for command in (["notify", "ops", name], ["add", "--file", ".", "--timeout", 9, "--notify", name]):
        result = program.run(*command)
        assert (result.code, result.out) == (2, "")
        assert words in result.err and TOKEN not in result.err
    assert not web.requests() and not program.records("list")


def test_a_hung_or_dead_channel_delays_no_poll_and_no_other_channel(program, web, hook):
    release = threading.Event()
    channels = {
        "hung": hook("/hung", lambda _: release.wait(60)) + "?rto=60",
        "dead": f"json://127.0.0.1:{free_port()}/hook",
        "good": hook("/good", "ok"),
    }
    program.config(channels=channels, notify=list(channels))
    program.add(http=web.script("/second", {"up": False}), until="up", every=0.1, timeout=99, message="second")
    program.add(http=web.script("/first", {"up": False}, {"up": True}), until="up", every=0.1, timeout=99, message="1")
    eventually(lambda: web.requests("/hung"))
    web.script("/second", {"up": False}, {"up": False}, {"up": True})
    eventually(lambda: messages(web, "/good") == ["1", "second"])
    assert messages(web, "/hung") == ["1"]
    release.set()
    eventually(lambda: messages(web, "/hung") == ["1", "second"])


def test_a_failed_message_is_shown_and_retried_by_the_next_runner(program, web, hook):
    program.config(channels={"ops": hook(f"/{TOKEN}", Reply(status=503))})
    watch = program.add(http=web.script("/job", "up"), timeout=99, notify="ops", message="Zebra up")
    eventually(lambda: "HTTP 503" in program.run("show", watch).out)
    kill_and_wait(program.runner())
    delivered = []
    hook(f"/{TOKEN}", lambda request: delivered.append(request.json()["message"]) or "ok")
    assert program.run("run", "--until-idle").code == 0
    assert len(delivered) == 1 and delivered[0].startswith("Zebra up")
    kept = [path for path in program.home.iterdir() if path.is_file() and path.name != "config.yaml"]
    assert kept and not [path for path in kept if TOKEN.encode() in path.read_bytes()]


def test_a_verdict_arrives_at_a_real_ntfy(program, web, ntfy):
    program.config(channels={"phone": ntfy.channel("verdicts")})
    url = web.script("/job", {"state": "run"}, {"state": "<b>é</b>"})
    program.add(
        http=url, name="büild", until="state != 'run'", every=0.1, timeout=99, notify="phone", message="{poll.state}"
    )
    [message] = eventually(lambda: ntfy.messages("verdicts"))
    assert (message["title"], message["message"]) == ("büild: done", "<b>é</b>")
