import asyncio
import logging
import sys
import threading

import pytest

from tests.support.waiting import free_port, soon
from tests.support.web import HANG, Reply
from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._notify import channels
from watchtui._notify.channels import check_channel, send

TOKEN = "tok9f3a77c1"


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


async def failure(url):
    with pytest.raises(WatchtuiError) as raised:
        await send(url, title="deploy: done", body="Connection refused is what the target said", success=True)
    return str(raised.value)


@pytest.mark.parametrize(
    "url",
    [
        "json://127.0.0.1:9/hook",
        "JSON://127.0.0.1:9/a, form://127.0.0.1:9/b",
        "tgram://{secret.bot}/12345",
        "{env.CHANNEL}",
        "https://{secret.webhook}",
    ],
)
def test_a_good_url_is_accepted_with_or_without_its_secrets(url):
    assert check_channel("ops", url) is None


@pytest.mark.parametrize(
    ("url", "remedy"),
    [
        (TOKEN, "not an Apprise URL"),
        (f"telegrm://{TOKEN}/1", "no service telegrm://"),
        ("telegrm://{secret.bot}/1", "no service telegrm://"),
        (f"tgram://{TOKEN}", "doesn't accept this tgram:// URL"),
        (f"https://127.0.0.1/{TOKEN}", "json://HOST/PATH"),
        (f"json://127.0.0.1/a, tgram://{TOKEN}", "doesn't accept"),
    ],
)
def test_a_bad_url_is_refused_by_name_and_never_shown(url, remedy):
    with pytest.raises(Refusal, match='channel "ops"') as raised:
        check_channel("ops", url)
    assert remedy in str(raised.value)
    assert TOKEN not in str(raised.value)


def test_a_missing_apprise_is_refused_with_the_remedy(monkeypatch):
    monkeypatch.setitem(sys.modules, "apprise", None)
    with pytest.raises(Refusal, match="pip install apprise"):
        check_channel("ops", "json://127.0.0.1/hook")


@pytest.mark.parametrize(("success", "kind"), [(True, "success"), (False, "failure")])
async def test_a_webhook_gets_the_text_as_it_is(web, success, kind):
    web.script("/hook", "ok")
    body = r"é <b>*1*</b> C:\new :smile: @here"
    await send(f"json://{web.address}/hook", title="deploy", body=body, success=success)
    [sent] = [request.json() for request in web.requests()]
    assert (sent["title"], sent["message"], sent["type"]) == ("deploy", body, kind)


async def test_markup_is_escaped_for_a_service_that_would_render_it(web):
    web.script("/hook", "ok")
    await send(f"json://{web.address}/hook?format=html", title="t", body="<img>\x1b[2J", success=True)
    assert web.requests()[0].json()["message"] == "&lt;img&gt;"


async def test_text_calls_nobody_up_in_a_chat(web):
    web.script(f"/hooks/{TOKEN}", "ok")
    await send(f"mmost://{web.address}/{TOKEN}", title="@all", body="@channel ask me@example.com", success=True)
    text = web.requests()[0].json()["text"]
    assert "@channel" not in text and "@all" not in text
    assert "@channel ask me@example.com" in text.replace("\u2060", "")


async def test_a_failure_names_its_cause_and_logs_nothing(web, secure_web, caplog, capfd):
    caplog.set_level(logging.INFO)
    web.script(f"/{TOKEN}", Reply(f"no such hook {TOKEN}", status=403), Reply(drop=True))
    assert await failure(f"json://me:{TOKEN}@{web.address}/{TOKEN}") == "the server answered HTTP 403"
    assert await failure(f"json://{web.address}/{TOKEN}") == "the server hung up"
    assert await failure(f"json://127.0.0.1:{free_port()}/{TOKEN}") == "connection refused"
    assert await failure(f"jsons://{secure_web.address}/{TOKEN}") == "the server's certificate doesn't verify"
    assert "doesn't accept" in await failure(f"tgram://{TOKEN}")
    assert TOKEN not in caplog.text
    assert capfd.readouterr() == ("", "")


async def test_apprises_own_words_lose_every_part_of_the_url(web):
    web.script("/hook", Reply(status=307, headers={"location": "/hook"}))
    assert (
        await failure(f"json://{web.address}/hook") == "A Connection error occurred sending JSON notification to ***."
    )


async def test_a_server_that_never_finishes_is_given_up_on(web, monkeypatch):
    monkeypatch.setattr(channels, "TIME_LIMIT", 1)
    web.script("/hook", Reply("x" * 1000, drip=0.5))
    assert await failure(f"json://{web.address}/hook") == "no answer in 1s"


async def test_many_hung_channels_hold_up_no_other(web):
    release = threading.Event()
    web.script("/hung", lambda _: "ok" if release.wait(60) else HANG)
    web.script("/hook", "ok")
    url = f"json://{web.address}/hung?rto=60"
    hung = asyncio.gather(*(send(url, title="t", body="b", success=True) for _ in range(40)))
    await soon(lambda: len(web.requests("/hung")) == 40)
    await send(f"json://{web.address}/hook", title="t", body="b", success=True)
    assert not hung.done()
    release.set()
    await hung


@pytest.mark.parametrize("status", [301, 302, 303])
async def test_a_redirect_that_drops_the_message_is_a_failure_that_names_the_address(web, status):
    web.script("/old", Reply(status=status, headers={"Location": "/v2/moved/"}))
    web.script("/v2/moved/", "ok")
    assert f"HTTP {status}, a redirect to {web.base}/v2/moved/," in await failure(f"json://{web.address}/old")
    assert web.requests("/v2/moved/") == []


async def test_the_new_address_shows_no_token_old_or_new(web):
    location = f"https://me:pw@{web.address}/hooks/mytopic/{TOKEN}/Zx81newtoken?key=querysecret"
    web.script(f"/mytopic/{TOKEN}", Reply(status=301, headers={"Location": location}))
    assert f" https://{web.address}/hooks/***/***/***, " in await failure(f"json://{web.address}/mytopic/{TOKEN}")


@pytest.mark.parametrize(
    ("status", "query", "method"), [(307, "", "POST"), (308, "", "POST"), (302, "?redirect=yes", "GET")]
)
async def test_a_redirect_is_followed_if_it_keeps_the_message_or_the_url_says_so(web, status, query, method):
    web.script("/old", Reply(status=status, headers={"Location": "/new"}))
    web.script("/new", "ok")
    await send(f"json://{web.address}/old{query}", title="t", body="b", success=True)
    assert [request.method for request in web.requests("/new")] == [method]


@pytest.mark.parametrize(("query", "whole"), [("", False), ("&overflow=split", True)])
async def test_a_long_message_is_made_to_fit_the_service(web, query, whole):
    web.script("/api/v1/statuses", {"id": "1"})
    url = f"mastodon://{TOKEN}@{web.address}?visibility=public{query}"
    await send(url, title="deploy: failed", body="word " * 240, success=False)
    sent = [request.json()["status"] for request in web.requests("/api/v1/statuses")]
    assert max(map(len, sent)) <= 500 and (" ".join(sent).count("word") == 240) == whole
    assert sent[0].startswith("deploy: failed")


async def test_a_send_leaves_the_programs_logging_as_it_was():
    logger = logging.getLogger("apprise")
    logger.setLevel(logging.ERROR)
    try:
        assert await failure(f"json://127.0.0.1:{free_port()}/hook") == "connection refused"
        assert (logger.level, logger.propagate) == (logging.ERROR, True)
    finally:
        logger.setLevel(logging.NOTSET)
