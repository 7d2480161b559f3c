import asyncio
import gzip
import ssl
import time
from email.utils import formatdate

import pytest

from tests.support.waiting import free_port
from tests.support.web import HANG, Reply, Web
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.reading import MAX_READING_BYTES, Cause, Failure
from watchtui._targets.http import pacing

GZIP = {"Content-Encoding": "gzip"}
QUOTA = {"X-RateLimit-Remaining": 4999}


@pytest.fixture(autouse=True)
def no_back_off_from_other_tests(monkeypatch):
    monkeypatch.setattr(pacing, "_holds", {})


def to(location, status=302):
    return Reply(status=status, headers={"Location": location})


async def test_a_reply_gives_its_text_and_facts(targets, web):
    reading = await targets.read(HttpSpec(web.script("/", Reply("up", headers={"X-Build": 7}))))
    assert (reading.text, reading.facts["status"], reading.facts["headers"]["x-build"]) == ("up", 200, "7")
    assert set(reading.facts) == {"status", "headers", "elapsed"}


@pytest.mark.parametrize(
    ("status", "cause"), [(401, "DENIED"), (403, "DENIED"), (404, "MISSING"), (429, "THROTTLED"), (503, "DOWN")]
)
async def test_an_error_page_is_never_text(targets, web, status, cause):
    reading = await targets.read(HttpSpec(web.script("/", Reply("an endless page", status, drip=60))))
    assert (reading.text, reading.failure.cause.name, reading.facts["status"]) == (None, cause, status)


async def test_secrets_are_filled_in_without_breaking_the_json(targets, web):
    web.script("/", "ok")
    spec = HttpSpec(f"http://me:{{env.PASS}}@{web.address}/", "POST", {"X-Key": "{env.KEY}"}, {"a": ["{env.KEY}", 1]})
    await targets.read(spec, env={"PASS": "hunter22", "KEY": 'é"k'})
    [request] = web.requests()
    assert request.json() == {"a": ['é"k', 1]}
    assert request.headers["Authorization"] == "Basic bWU6aHVudGVyMjI="
    assert {"bWU6aHVudGVyMjI=", "hunter22"} <= targets.secrets.hidden


@pytest.mark.parametrize(("path", "headers"), [("/{env.V}", {}), ("/", {"X-Key": "{env.V}"})])
async def test_a_newline_in_a_value_forges_no_header(targets, web, path, headers):
    failure = (await targets.read(HttpSpec(web.url(path), headers=headers), env={"V": "k\r\nX-Admin: 1"})).failure
    assert failure.cause is Cause.UNPREPARED and "Admin" not in failure.text and not web.requests()


async def test_a_redirect_to_another_port_is_followed(targets, web):
    with Web() as other:
        url = web.script("/", to(other.script("/new", "moved"), 303))
        assert (await targets.read(HttpSpec(url, "POST", body="x"))).text == "moved"
        assert [(r.method, r.body, r.headers["Host"]) for r in other.requests()] == [("GET", b"", other.address)]


@pytest.mark.parametrize(("method", "status"), [("PUT", 301), ("PUT", 302), ("POST", 307), ("POST", 308)])
async def test_a_redirect_on_the_same_host_keeps_the_method_body_and_credentials(targets, web, method, status):
    with Web() as other:
        url = web.script("/", to(other.script("/new", "moved"), status))
        await targets.read(HttpSpec(url, method, {"Authorization": "Bearer k"}, "x"))
        assert [(r.method, r.body, r.headers["Authorization"]) for r in other.requests()] == [
            (method, b"x", "Bearer k")
        ]


async def test_a_redirects_cookie_need_not_be_ascii(targets, web):
    cookie = "who=é".encode().decode("latin-1")
    web.script("/b", "in")
    await targets.read(HttpSpec(web.script("/a", Reply(status=302, headers={"Location": "/b", "Set-Cookie": cookie}))))
    assert web.requests("/b")[0].headers["Cookie"] == cookie


async def test_a_redirect_to_another_host_is_named_and_not_followed(targets, web):
    reading = await targets.read(HttpSpec(web.script("/", to(f"http://localhost:{web.port}/login?state=1"))))
    assert reading.failure == Failure(Cause.DENIED, f"redirected to http://localhost:{web.port}/login, another host")
    assert not web.requests("/login")


async def test_https_is_never_left_for_http(targets, web, secure_web):
    reading = await targets.read(HttpSpec(secure_web.script("/", to(web.url())), verify=False))
    assert reading.failure.cause is Cause.DENIED and not web.requests()


@pytest.mark.parametrize("location", ["/", "http://[", "mailto:a", "http://127.0.0.1:99999/"])
async def test_a_redirect_that_leads_nowhere_is_unreadable(targets, web, location):
    assert "redirect" in (await targets.read(HttpSpec(web.script("/", to(location))))).failure.text


async def test_the_certificates_days_are_known_however_it_is_verified(targets, secure_web, authority):
    url, ca = secure_web.script("/", "up"), str(authority.file)
    assert (await targets.read(HttpSpec(url))).failure.cause is Cause.DENIED
    assert (await targets.read(HttpSpec(url, verify="typo.pem"))).failure.cause is Cause.UNPREPARED
    for verify, env in [(False, {}), (ca, {}), (True, {"SSL_CERT_FILE": ca})]:
        assert 89.9 < (await targets.read(HttpSpec(url, verify=verify), env=env)).facts["cert_days"] < 90


async def test_a_client_certificate_is_presented(targets, authority, tmp_path):
    context = authority.server_context()
    context.verify_mode = ssl.CERT_REQUIRED
    context.load_verify_locations(authority.file)
    authority.issue("me").private_key_and_cert_chain_pem.write_to_path(tmp_path / "me.pem")
    with Web(tls=context) as web:
        url = web.script("/", "up")
        assert (await targets.read(HttpSpec(url, verify=False))).failure
        assert (await targets.read(HttpSpec(url, verify=False, cert=("me.pem",)))).text == "up"


@pytest.mark.parametrize(
    "reply",
    [
        Reply("é".encode("latin-1"), headers={"Content-Type": 'text/plain; charset="ISO-8859-1"'}),
        Reply("é".encode("utf-8-sig"), headers={"Content-Type": "text/plain; charset=utf-8"}),
        Reply("é".encode("utf-16")),
        Reply("é".encode(), headers={"Content-Type": "text/plain; charset=zlib"}),
        Reply(gzip.compress(b"\xc3") + gzip.compress(b"\xa9"), headers=GZIP),
    ],
)
async def test_text_is_the_same_however_it_is_sent(targets, web, reply):
    assert (await targets.read(HttpSpec(web.script("/", reply)))).text == "é"


async def test_the_limit_holds_after_decompression(targets, web):
    replies = [Reply(gzip.compress(b"a" * (MAX_READING_BYTES + extra), 1), headers=GZIP) for extra in (0, 1)]
    target = targets.open(HttpSpec(web.script("/", *replies)))
    assert len((await target.read()).text) == MAX_READING_BYTES
    failure = (await target.read()).failure
    assert failure.cause is Cause.DENIED and "over the limit of 32 MB; `method: HEAD`" in failure.text


@pytest.mark.parametrize(
    "reply",
    [Reply("hal", headers={"Content-Length": 9, "Connection": "close"}), Reply(gzip.compress(b"x")[:-4], headers=GZIP)],
)
async def test_half_a_reply_is_unreadable_and_has_no_good_status(targets, web, reply):
    reading = await targets.read(HttpSpec(web.script("/", reply)))
    assert reading.failure.text == "the reply was cut short" and "status" not in reading.facts


@pytest.mark.parametrize("stall", [HANG, Reply("slow", drip=60)])
async def test_a_poll_that_was_cut_short_does_not_spoil_the_next(targets, web, stall):
    target = targets.open(HttpSpec(web.script("/", stall)))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(target.read(), 0.1)
    web.script("/", "up")
    assert (await target.read()).text == "up"


async def test_a_request_that_was_read_and_dropped_is_not_sent_again(targets, web):
    target = targets.open(HttpSpec(web.script("/", "a", Reply(drop=True), "b")))
    assert [(await target.read()).text for _ in range(3)] == ["a", None, "b"]


@pytest.mark.parametrize("seconds", [3600, 10**400])
async def test_retry_after_is_at_most_an_hour(targets, web, seconds):
    url = web.script("/", Reply(status=503, headers={"Retry-After": seconds}))
    assert (await targets.read(HttpSpec(url))).retry_after == 3600


@pytest.mark.parametrize(
    "headers",
    [
        lambda now: {"Retry-After": 120},
        lambda now: {"Retry-After": formatdate(now + 120, usegmt=True)},
        lambda now: {"X-RateLimit-Remaining": 0, "X-RateLimit-Reset": int(now + 120)},
    ],
)
@pytest.mark.parametrize("status", [403, 429])
async def test_a_rate_limit_says_how_long_to_wait(targets, web, status, headers):
    reading = await targets.read(HttpSpec(web.script("/", lambda _: Reply("", status, headers(time.time())))))
    assert reading.failure.cause is Cause.THROTTLED and reading.retry_after == pytest.approx(120, abs=5)


async def test_a_rate_limit_that_names_no_time_is_backed_off_from_more_and_more(targets, web, monkeypatch):
    monkeypatch.setattr(pacing, "_FIRST_BACK_OFF_SECONDS", 0.01)
    target = targets.open(HttpSpec(web.script("/", Reply({"message": "secondary rate limit"}, 403))))
    for expected in (0.01, 0.02, 0.04):
        assert (await target.read()).retry_after == expected
        await asyncio.sleep(expected + 0.01)


async def test_watches_on_one_server_share_a_back_off_but_keep_their_last_poll(targets, web):
    limited = targets.open(HttpSpec(web.script("/a", Reply(status=429, headers={"Retry-After": 600}), "a")))
    other = targets.open(HttpSpec(web.script("/b", "b")))
    await limited.read()
    held = await other.read()
    assert (held.failure.cause, held.facts, web.requests("/b")) == (Cause.HELD_BACK, {}, [])
    assert 500 < held.retry_after <= 600
    assert [(await target.read()).text for target in (limited, other)] == ["a", "b"]


async def test_an_unchanged_reply_is_not_fetched_again(targets, web):
    first = Reply("v1", headers={"ETag": '"1"', **QUOTA})
    target = targets.open(HttpSpec(web.script("/", first, Reply(status=304, headers={"X-Poll-Interval": 60}))))
    await target.read()
    again = await target.read()
    assert (again.text, again.facts["status"], again.retry_after) == ("v1", 200, 60)
    assert web.requests()[1].headers["If-None-Match"] == '"1"'


async def test_the_etag_of_a_file_changed_this_second_is_not_trusted(targets, web):
    headers = {"ETag": '"1"', "Last-Modified": formatdate(time.time() + 60, usegmt=True), **QUOTA}
    target = targets.open(HttpSpec(web.script("/", Reply("v1", headers=headers))))
    await target.read()
    await target.read()
    assert "If-None-Match" not in web.requests()[1].headers


async def test_a_closed_port_is_told_in_plain_words(targets):
    reading = await targets.read(HttpSpec(f"http://127.0.0.1:{free_port()}/"))
    assert reading.failure == Failure(Cause.DOWN, "connection refused", refused=True)
