"""A pasted curl command."""

import shutil
import subprocess

import pytest

from tests.support.form import opened, stored
from watchtui._control import client
from watchtui._core.errors import Refusal
from watchtui._home.environment import load_environment
from watchtui._ui.form.curl import read_curl

FROM_A_BROWSER = """curl '{url}' \\\r
  -H 'accept: application/json' \\\r
  -H 'authorization: Bearer sesame-one' \\\r
  -b $'session=sesame-two\\u0021' \\\r
  -H 'if-none-match: W/"5"' \\\r
  -H 'x-tenant: sesame-three' \\\r
  --compressed\r
"""


async def test_a_browsers_curl_becomes_an_http_target_whose_secrets_are_sent_but_never_shown_or_stored(web):
    url = web.script("/job", {"echo": "sesame-three"})
    async with opened((120, 36)) as form:
        await form.paste(FROM_A_BROWSER.format(url=url))
        assert "sesame" not in await form.shows("accept: application/json", "x-tenant: {pasted.3}")
        await form.type("\t")
        assert "sesame" not in await form.shows('echo  "***"')
        sent = web.requests()[0].headers
        assert (sent["Authorization"], sent["Cookie"]) == ("Bearer sesame-one", "session=sesame-two!")
        assert (sent["X-Tenant"], sent["If-None-Match"]) == ("sesame-three", None)
        await form.press("enter")
        definition = await form.started()
        assert (definition.keys["http"]["url"], "sesame" in repr(definition)) == (url, False)
        assert "sesame-three" in load_environment(form.app.home, definition.environment).hidden.values()


@pytest.mark.skipif(not shutil.which("curl"), reason="curl is not installed")
@pytest.mark.parametrize(
    "options",
    [
        "-sSfu 'ann:open sesame'",
        "-XPUT -H 'Content-Type: text/plain' --data-raw $'it\\'s\\ntwo'",
        "-d a=1 --data-urlencode 'b=x&y'",
        "-G -d a=1",
        '--json "{\\"n\\": 1}" -H "X-Token: $FORM_TOKEN"',
    ],
)
async def test_the_request_is_the_one_that_curl_sends(web, monkeypatch, options):
    monkeypatch.setenv("FORM_TOKEN", "from-the-shell")
    monkeypatch.setenv("no_proxy", "*")
    command = f"curl {options} {web.script('/job', {})}"
    subprocess.run(["bash", "-c", command], check=True, capture_output=True)
    async with opened() as form:
        await form.paste(command)
        await form.press("ctrl+r")
        await form.shows("HTTP 200")
    curls, ours = (
        (each.method, each.target, each.body, *map(each.headers.get, ("Authorization", "Content-Type", "X-Token")))
        for each in web.requests()
    )
    assert ours == curls


async def test_a_post_is_not_sent_unasked(web):
    async with opened() as form:
        await form.paste(f"curl {web.url()} -d a=1")
        await form.shows("Its POST will be sent at every poll")
        await form.type("\t")
        await form.shows("A POST may change something")
        assert web.requests() == []


async def test_a_curl_that_needs_a_shell_stays_a_command(web):
    async with opened() as form:
        await form.paste(f"curl {web.url()} | jq .done")
        await form.shows("This curl stays a command, since it needs a shell")
        assert form.inputs.guess.kind == "command"


async def test_a_lost_secret_of_a_copy_never_stands_for_a_pasted_one(web, database):
    original = await stored({"http": web.url().replace("//", "//a:sesame-old@"), "name": "sesame-old", "timeout": 5})
    await client.cancel(database, [1])
    async with opened(copy_of=original) as form:
        form.inputs.target.entry.select_all()
        await form.paste(f"curl {web.url()} -H 'X-Id: sesame-new'")
        await form.press("enter")
        await form.shows("Not started: see Name", "was not kept")


def test_the_form_for_cmd_is_read_too():
    request = read_curl('curl ^"http://app/a?b=1^&c=2^" ^\n  -H ^"x: $y^" ^\n  --data-raw ^"^{^\\^"n^\\^":1^}^"')
    assert (request.url, request.headers["x"], request.texts["body"]) == ("http://app/a?b=1&c=2", "$y", ['{"n":1}'])


@pytest.mark.parametrize(
    ("rest", "words"),
    [
        ("-s", "no URL"),
        ("a b", "several URLs"),
        ("a -H", "-H has no value"),
        ("a -F x=1", "nothing like -F"),
        ("a --proxy p", "nothing like --proxy"),
        ("a -d @body.json", "body from a file"),
        ("a -b jar", "cookies from a file"),
        ("a -u ann", "login"),
        ('a -H "X: $(pass x)"', "needs a shell"),
        ("a\nrm x", "needs a shell"),
        ("'a", "not closed"),
    ],
)
def test_what_an_http_target_cannot_send_is_not_guessed_at(rest, words):
    with pytest.raises(Refusal, match=words):
        read_curl(f"curl {rest}")
