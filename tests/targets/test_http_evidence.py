"""Replies that mean less, or more, than they seem to."""

import asyncio
import gzip
import zlib

import pytest

from tests.support.waiting import free_port, soon
from tests.support.web import HANG, Reply
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.reading import Cause, Decoding, Failure

STREAM = {"Content-Type": "text/event-stream; charset=utf-8"}


def to(location, cookie=None):
    return Reply(status=302, headers={"Location": location} | ({"Set-Cookie": cookie} if cookie else {}))


def raw_deflate(data):
    return zlib.compress(data, wbits=-zlib.MAX_WBITS)


async def error_of_a_time_out(target, words):
    """Cut a poll short once it has got far enough to say `words`."""
    poll = asyncio.create_task(target.read())
    await soon(lambda: words in target.timed_out("no answer").failure.text)
    poll.cancel()
    with pytest.raises(asyncio.CancelledError):
        await poll
    return target.timed_out("no answer").failure.text


@pytest.mark.parametrize("status", [200, 404, 503])
async def test_the_summary_is_the_status(targets, web, status):
    assert (await targets.read(HttpSpec(web.script("/", Reply(status=status))))).summary == f"HTTP {status}"


@pytest.mark.parametrize(("status", "absent"), [(200, False), (404, True), (410, True)])
async def test_a_404_that_is_ok_still_says_that_the_thing_is_absent(targets, web, status, absent):
    reading = await targets.read(HttpSpec(web.script("/", Reply("x", status)), ok_codes=frozenset({200, 404, 410})))
    assert (reading.text, reading.absent) == ("x", absent)


async def test_a_server_that_is_down_does_not_say_that_its_page_is_absent(targets):
    reading = await targets.read(HttpSpec(f"http://127.0.0.1:{free_port()}/"))
    assert (reading.failure.cause, reading.absent) == (Cause.DOWN, False)


@pytest.mark.parametrize(
    ("limit", "asks"), [({}, False), ({"X-RateLimit-Remaining": 9}, True), ({"RateLimit-Limit": 9}, True)]
)
async def test_an_etag_is_sent_back_only_to_a_server_that_reports_a_rate_limit(targets, web, limit, asks):
    target = targets.open(HttpSpec(web.script("/", Reply("v1", headers={"ETag": '"1"', **limit}))))
    await target.read()
    await target.read()
    assert ("If-None-Match" in web.requests()[1].headers) is asks


async def test_a_304_repeats_the_doubt_about_the_text(targets, web):
    first = Reply(b"caf\xe9!", headers={"ETag": '"1"', "X-RateLimit-Remaining": 9})
    target = targets.open(HttpSpec(web.script("/", first, Reply(status=304))))
    assert [(await target.read()).decoding for _ in range(2)] == [Decoding(replaced=True)] * 2


@pytest.mark.parametrize("kind", ["text/event-stream", "Text/Event-Stream; charset=utf-8", "multipart/x-mixed-replace"])
async def test_the_status_of_a_stream_is_the_reading_if_nothing_reads_the_body(targets, web, kind):
    url = web.script("/", Reply("data: tick\n\n", headers={"Content-Type": kind}, drip=3600))
    target = targets.open(HttpSpec(url), needs_content=False)
    for _ in range(2):
        reading = await asyncio.wait_for(target.read(), 30)
        assert (reading.failure, reading.facts["status"]) == (None, 200)


async def test_a_stream_that_a_condition_reads_is_read_to_its_end(targets, web):
    assert (await targets.read(HttpSpec(web.script("/", Reply("data: 1\n\n", headers=STREAM))))).text == "data: 1\n\n"


async def test_a_time_out_on_a_stream_says_that_it_is_one(targets, web):
    target = targets.open(HttpSpec(web.script("/", Reply("data", headers=STREAM, drip=3600))))
    assert (await error_of_a_time_out(target, "stream")).startswith("no answer; the reply is a stream")


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
async def test_cookies_last_through_one_polls_redirects_and_no_longer(targets, web, host):
    web.script("/a", to("/b", "sid=1"))
    web.script("/b", to("/c", "step=2"))
    web.script("/c", "in")
    target = targets.open(HttpSpec(f"http://{host}:{web.port}/a"))
    assert [(await target.read()).text for _ in range(2)] == ["in", "in"]
    assert [request.headers["Cookie"] for request in web.requests()] == [None, "sid=1", "sid=1; step=2"] * 2


@pytest.mark.parametrize("cookie", ["sid=1; Path=/other", "sid=1; Secure", "sid=1; Max-Age=0", "sid=1; Domain=a.test"])
async def test_a_cookie_goes_only_where_it_applies(targets, web, cookie):
    web.script("/b", "in")
    await targets.read(HttpSpec(web.script("/a", to("/b", cookie))))
    assert web.requests("/b")[0].headers["Cookie"] is None


async def test_the_users_own_cookies_go_along_unless_the_server_renews_them(targets, web):
    web.script("/b", "in")
    await targets.read(HttpSpec(web.script("/a", to("/b", "sid=new")), headers={"Cookie": "sid=old; team=é"}))
    assert web.requests("/b")[0].headers.get_all("Cookie") == ["sid=new; team=é".encode().decode("latin-1")]


async def test_a_redirect_to_a_dead_port_names_it_without_its_query(targets, web):
    dead = f"http://127.0.0.1:{free_port()}/app"
    reading = await targets.read(HttpSpec(web.script("/", to(f"{dead}?token=abc"))))
    assert (reading.failure, reading.facts) == (Failure(Cause.DOWN, f"redirected to {dead}: connection refused"), {})


async def test_a_redirect_to_an_error_page_names_it(targets, web):
    failure = (await targets.read(HttpSpec(web.script("/", to("/new"))))).failure
    assert failure == Failure(Cause.MISSING, f"redirected to {web.url('/new')}: HTTP 404 Not Found")


async def test_a_loop_of_redirects_names_where_it_goes_round(targets, web):
    failure = (await targets.read(HttpSpec(web.script("/loop", to("/loop"))))).failure
    assert failure.text == f"more than 10 redirects, the last to {web.url('/loop')}"
    assert len(web.requests()) == 11


async def test_a_time_out_after_a_redirect_names_where_it_led(targets, web):
    target = targets.open(HttpSpec(web.script("/", to(web.script("/slow", HANG)))))
    assert await error_of_a_time_out(target, "/slow") == f"no answer; redirected to {web.url('/slow')}"


@pytest.mark.parametrize(
    ("reply", "reads_body", "named"),
    [
        (Reply({"status": "DOWN"}, 503), True, True),
        (Reply('{"status": "DOWN"}', 500), False, True),
        (Reply({"state": "deleted"}, 404), True, True),
        (Reply({"state": "deleted"}, 404), False, False),
        (Reply({"message": "slow down"}, 429), True, False),
        (Reply("<html>", 503), True, False),
    ],
)
async def test_unreadable_json_names_ok_codes_in_the_error_and_is_no_warning(targets, web, reply, reads_body, named):
    reading = await targets.read(HttpSpec(web.script("/", reply)), needs_content=reads_body)
    assert ("`ok_codes`" in reading.failure.text, reading.warnings) == (named, ())


async def test_the_users_encoding_beats_the_servers(targets, web):
    url = web.script("/", Reply("готово".encode("cp1251"), headers={"Content-Type": "text/plain; charset=utf-8"}))
    assert (await targets.read(HttpSpec(url))).decoding == Decoding(replaced=True)
    reading = await targets.read(HttpSpec(url), encoding="cp1251")
    assert (reading.text, reading.decoding) == ("готово", Decoding())


async def test_utf_16_is_a_guess_only_if_the_server_does_not_name_it(targets, web):
    data = "done".encode("utf-16-le")
    named = Reply(data, headers={"Content-Type": "text/plain; charset=utf-16le"})
    target = targets.open(HttpSpec(web.script("/", data, named)))
    assert [(await target.read()).decoding.guessed for _ in range(2)] == ["utf-16-le", None]


@pytest.mark.parametrize("drip", [0, 0.001], ids=["at once", "byte by byte"])
@pytest.mark.parametrize(
    ("coding", "data"),
    [
        ("deflate", raw_deflate(b"ready")),
        ("deflate", zlib.compress(b"ready")),
        ("deflate", gzip.compress(b"ready", mtime=0)),
        ("gzip", raw_deflate(b"ready")),
        ("gzip", gzip.compress(b"ready", mtime=0) + b"\0\0\r\n"),
        ("identity, GZIP", gzip.compress(b"ready", mtime=0)),
        ("deflate, gzip", gzip.compress(raw_deflate(b"ready"), mtime=0)),
        ("identity", b"ready"),
    ],
    ids=["raw", "zlib", "gzip as deflate", "raw as gzip", "padded", "a list", "twice", "identity"],
)
async def test_compression_is_read_as_servers_really_send_it(targets, web, coding, data, drip):
    url = web.script("/", Reply(data, headers={"Content-Encoding": coding}, drip=drip))
    assert (await targets.read(HttpSpec(url))).text == "ready"


@pytest.mark.parametrize("size", [2**18 - 1, 2**18, 2**18 + 1, 2**18 + 100, 2**20 + 7])
async def test_raw_deflate_is_read_to_its_last_byte(targets, web, size):
    url = web.script("/", Reply(raw_deflate(b"a" * size), headers={"Content-Encoding": "deflate"}))
    assert len((await targets.read(HttpSpec(url))).text) == size


@pytest.mark.parametrize(
    ("coding", "data", "words"),
    [("deflate", raw_deflate(b"ready")[:-2], "cut short"), ("gzip, br", b"x", "compressed with gzip, br")],
)
async def test_compression_that_cannot_be_read_is_named(targets, web, coding, data, words):
    url = web.script("/", Reply(data, headers={"Content-Encoding": coding}))
    assert words in (await targets.read(HttpSpec(url))).failure.text


@pytest.mark.parametrize(("age", "named"), [(600, True), (3, False), ("soon", False)])
async def test_an_old_copy_from_a_cache_is_named_while_the_watch_waits(targets, web, age, named):
    reading = await targets.read(HttpSpec(web.script("/", Reply("v1", headers={"Age": age}))))
    assert ["behind the cache" in hint for hint in reading.warnings] == [True] * named


READY = {"needs_content": False, "names": frozenset({"ready"}), "has_default_until": True}


@pytest.mark.parametrize(
    ("asked", "landed", "ready"),
    [
        ("/report", "/users/sign_in", False),
        ("/report", "/login", False),
        ("/wp-admin/", "/wp-login.php", False),
        ("/", "/login", True),
        ("/login", "/sso/login", True),
        ("/a", "/blog-in-review", True),
    ],
)
async def test_a_sign_in_page_in_place_of_the_page_is_not_ready(targets, web, asked, landed, ready):
    web.script(landed, "<html>")
    reading = await targets.read(HttpSpec(web.script(asked, to(f"{landed}?state=abc"))), **READY)
    assert reading.not_ready is None if ready else f"sign-in page {web.url(landed)};" in reading.not_ready


@pytest.mark.parametrize(
    ("keys", "code"),
    [
        ({"until": "http.status == 200"}, 3),
        ({"until": '"error" not in text'}, 3),
        ({"until": "reachable"}, 0),
        ({"contains": "Sign in"}, 0),
    ],
    ids=str,
)
def test_a_condition_meant_for_the_page_does_not_hold_on_the_sign_in_page(program, web, keys, code):
    web.script("/login", "Sign in")
    assert program.wait(http=web.script("/report", to("/login")), timeout=30, **keys).code == code


@pytest.mark.parametrize(
    ("reply", "ready"),
    [
        (Reply(status=202), False),
        ({"status": "DOWN"}, False),
        ({"Status": "Unhealthy", "checks": []}, False),
        ({"padding": "x" * 2**21, "status": "red"}, False),
        ({"status": "yellow"}, True),
        ({"status": "UP", "parts": {"mail": {"status": "DOWN"}}}, True),
        ([{"status": "failed"}], True),
        ('<p>it may say "status": "down"</p>', True),
        (Reply(status=204), True),
    ],
    ids=lambda value: str(value)[:40],
)
async def test_a_reply_that_says_it_is_not_well_is_readable_but_not_ready(targets, web, reply, ready):
    reading = await targets.read(HttpSpec(web.script("/", reply)), **READY)
    assert reading.failure is None
    assert reading.not_ready is None if ready else "until: reachable" in reading.not_ready


async def test_a_202_is_ready_if_it_is_what_ok_codes_asks_for(targets, web):
    spec = HttpSpec(web.script("/", Reply(status=202)), ok_codes=frozenset({202}))
    assert (await targets.read(spec, **READY)).not_ready is None


async def test_a_body_too_large_to_look_at_is_ready(targets, web):
    reading = await targets.read(HttpSpec(web.script("/", Reply(bytes(33 * 2**20)))), **READY)
    assert (reading.failure, reading.not_ready) == (None, None)


@pytest.mark.parametrize(
    ("context", "own", "sent"),
    [
        (READY, {}, ("no-cache", "*/*, text/html;q=0.1")),
        ({}, {}, ("no-cache", "*/*")),
        (READY, {"accept": "text/plain", "cache-control": "max-age=9"}, ("max-age=9", "text/plain")),
    ],
)
async def test_a_poll_asks_past_caches_and_by_default_accepts_html(targets, web, context, own, sent):
    await targets.read(HttpSpec(web.script("/", "up"), headers=own), **context)
    [request] = web.requests()
    assert (request.headers["Cache-Control"], request.headers["Accept"]) == sent


@pytest.mark.parametrize(("named", "status"), [({302}, 302), ({200}, 200)])
async def test_a_redirect_whose_status_a_condition_names_is_not_followed(targets, web, named, status):
    url = web.script("/", to(web.script("/new", "up")))
    assert (await targets.read(HttpSpec(url), statuses=frozenset(named))).facts["status"] == status


@pytest.mark.parametrize(("status", "answered"), [(400, True), (405, True), (429, True), (404, False), (503, False)])
async def test_a_server_that_refuses_the_request_is_plainly_there(targets, web, status, answered):
    assert (await targets.read(HttpSpec(web.script("/", Reply(status=status))))).failure.answered is answered


@pytest.mark.parametrize(
    ("path", "headers", "flags", "code"),
    [
        ("/acme/shop/pull/7", {"X-GitHub-Request-Id": "1"}, [], 3),
        ("/queue/item/8/", {"X-Jenkins": "2.5"}, [], 3),
        ("/acme/shop/pull/7", {}, [], 0),
        ("/about", {"X-GitHub-Request-Id": "1"}, [], 0),
        ("/acme/shop/pull/7", {"X-GitHub-Request-Id": "1"}, ["--until", "reachable"], 0),
        ("/acme/shop/pull/7", {"X-GitHub-Request-Id": "1"}, ["--http"], 0),
    ],
)
def test_a_bare_url_shaped_like_a_cis_page_is_ambiguous_if_a_ci_serves_it(program, web, path, headers, flags, code):
    url = web.script(path, Reply("<html>it failed</html>", headers=headers))
    assert program.run("wait", "--timeout", "30", *flags, url).code == code
