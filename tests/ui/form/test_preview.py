"""Reading the target, picking from the reply, and trying conditions on it."""

import pytest

from tests.support.form import opened
from tests.support.waiting import free_port, soon
from tests.support.web import HANG, Reply

JOB = {"state": "rolling", "done": False, "status": {"ready": 1}, "pods": [{"phase": "Pending"}], "build-id": 7}
SECRET = "hunter2-hunter2"


async def test_the_target_is_read_once_on_leaving_it(web):
    async with opened((120, 36)) as form:
        await form.type(web.script("/job", JOB))
        assert web.requests() == []
        await form.type("\t")
        await form.shows("HTTP 200, JSON", 'state  "rolling"', 'phase  "Pending"', "status  200")
        await form.type("done\t\t")
        await form.shows("false now")
        assert len(web.requests()) == 1


async def test_a_key_reads_it_again(web):
    async with opened() as form:
        await form.type(web.script("/job", {"n": 1}, {"n": 2}), "\t", "n > 5")
        await form.shows("n is 1")
        await form.press("ctrl+r")
        await form.shows("n is 2")


async def test_the_reply_goes_when_the_target_is_edited(web):
    async with opened() as form:
        await form.type(web.script("/job", JOB), "\t", "done")
        await form.shows("rolling", "false now")
        await form.press("shift+tab", "s")
        await soon(lambda: "rolling" not in form.screen() and "false now" not in form.screen())


async def test_a_target_that_hangs_holds_nothing_up(web):
    async with opened() as form:
        await form.type(web.script("/job", HANG), "\t")
        await soon(web.requests)
        await form.type("done")
        await form.shows("reading…", "done")
        await form.press("enter")
        assert (await form.started()).keys["until"] == "done"


async def test_an_unreadable_target_says_why():
    async with opened() as form:
        await form.type(f"127.0.0.1:{free_port()}", "\t")
        await form.shows("unreadable", "refused", "false now: ready() is false")


@pytest.mark.parametrize("size", [10, 40 * 1024 * 1024])
async def test_a_file_that_is_binary_or_too_big_shows_its_facts(tmp_path, size):
    with (tmp_path / "image").open("wb") as file:
        file.truncate(size)
    async with opened() as form:
        await form.type(f"{tmp_path}/image", "\t")
        await form.shows(f"size  {size}", "true already")


async def test_a_mistake_that_keeps_the_target_from_being_read_is_named(web):
    async with opened() as form:
        await form.type(web.url())
        await form.fill("headers", "no colon")
        await form.press("ctrl+r")
        await form.shows("headers: write a name")


async def test_a_command_runs_only_on_its_key(tmp_path):
    async with opened() as form:
        await form.type(f"$ echo up | tee {tmp_path}/ran", "\t\t")
        await form.shows("^R tries it once")
        assert not (tmp_path / "ran").exists()
        await form.press("ctrl+r")
        await form.shows("exit code 0, text", "1  up")


async def test_a_post_is_sent_only_on_its_key(web):
    async with opened() as form:
        await form.fill("until", "")
        form.inputs.fields["method"].entry.text = "post"
        form.inputs.target.entry.text = web.script("/job", JOB)
        await form.type("\t")
        await form.shows("A POST may change something")
        assert web.requests() == []
        await form.press("ctrl+r")
        await form.shows("rolling")
        assert [request.method for request in web.requests()] == ["POST"]


async def test_picking_writes_a_clause_whose_value_is_typed_over(web):
    async with opened() as form:
        await form.type(web.script("/job", JOB), "\t")
        await form.shows("rolling")
        await form.pick("state")
        await form.type("live")
        for label in ("done", "phase", "build-id"):
            await form.pick(label)
        expected = 'state == "live" and done == true and pods[0].phase == "Pending" and poll["build-id"] >= 7'
        assert form.text("until") == expected


async def test_a_pick_goes_to_the_condition_that_was_last_edited(web):
    async with opened() as form:
        await form.type(web.script("/job", JOB), "\t\t")
        await form.shows("rolling")
        await form.pick("200")
        assert (form.text("until"), form.text("fail_when")) == ("", "http.status == 200")
        await form.shows("true already: the watch would fail at once")


async def test_escape_leaves_the_reply_and_not_the_form(web):
    async with opened() as form:
        await form.type(web.script("/job", JOB), "\t")
        await form.shows("rolling")
        await form.press("ctrl+f", "escape")
        assert (form.app.focused, form.app.results) == (form.inputs.fields["until"].entry, [])


async def test_names_complete(web):
    async with opened() as form:
        await form.type(web.script("/job", JOB), "\t")
        await form.shows("rolling")
        await form.type("sta")
        await form.shows("→ state  status")
        await form.type("tus.r")
        await form.shows("status.ready")
        await form.press("right")
        assert form.text("until") == "status.ready"


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ("", "! true already: the watch would end at once"),
        ("status.ready >= 3", "✗ false now: status.ready is 1"),
        ('all(p.phase == "Pending" for p in pods)', "! true already"),
        ("statsu.ready", "! statsu.ready is not in the reading; did you mean status?"),
        ("state == live", 'quote it: "live"'),
        ("pods == 3", "! the watch would be blocked"),
        ("state =", "? column"),
    ],
)
async def test_the_condition_is_tried_as_it_is_typed(web, condition, words):
    async with opened((100, 24)) as form:
        await form.type(web.script("/job", JOB), "\t", condition)
        await form.shows("HTTP 200", words)
        assert words in form.below("Until")


async def test_a_regex_that_backtracks_holds_nothing_up(web):
    async with opened() as form:
        await form.type(web.script("/job", "a" * 60 + "b"), "\t")
        await form.shows("HTTP 200")
        await form.type('matches(text, "(a|aa)+$")', "\t\t\t\t", "slow")
        await form.shows("slow")
        await form.shows("would be blocked")


@pytest.mark.parametrize("filler", [0, 200_000])
async def test_an_old_line_that_would_end_a_log_watch_is_pointed_out(tmp_path, filler):
    (tmp_path / "app.log").write_text("boot\nready\n" + "request served\n" * filler + "the latest\n")
    async with opened() as form:
        await form.type(f"{tmp_path}/app.log", "\t")
        await form.shows(f"{filler + 3}  the latest")
        await form.fill("match", "ready")
        await form.shows("true already on line 2")
        await form.type("!")
        await form.shows(f"not true in the {filler + 3:,} lines")


async def test_a_huge_reply_is_shown_a_page_at_a_time(web):
    async with opened() as form:
        await form.type(web.script("/job", [{"n": n} for n in range(50_000)]), "\t")
        await form.shows("[0]  1 field")
        tree = form.app.form.reply.fields
        assert tree.last_line < 150
        await form.pick("49,900 more")
        await form.shows("[100]  1 field")
        await form.press("right", "down", "enter")
        await soon(lambda: form.text("until") == "poll[100].n >= 100")


async def test_a_replys_text_stays_text(web):
    async with opened() as form:
        await form.type(web.script("/job", {"[/b]\x1b[2J": "[red]x\x1b]2;t\x07", "e": "[/var/log]"}), "\t", "e == 1")
        screen = await form.shows("[/b]  ", "[red]x", 'e is "[/var/log]"')
        assert "\x1b" not in screen


@pytest.mark.parametrize("place", ["url", "header", "variable"])
async def test_a_secret_that_the_target_echoes_is_never_shown_or_written(web, monkeypatch, place):
    monkeypatch.setenv("TOKEN", SECRET)
    url = web.script("/job", Reply({"echo": f"is {SECRET}", SECRET: 1}, headers={"Set-Cookie": "id=cookie-value"}))
    async with opened((120, 36)) as form:
        await form.type(url.replace("//", f"//me:{SECRET}@") if place == "url" else url)
        if place != "url":
            await form.fill("headers", f"X-Token: {SECRET if place == 'header' else '{env.TOKEN}'}")
        await form.fill("until", "")
        await form.shows('echo  "is ***"')
        await form.pick("headers")
        await form.pick("echo")
        assert form.text("until") == "has(echo)"
        await form.type(" and echo == 1 and hunter2_hunter")
        screen = await form.shows("is not in the reading", "set-cookie")
        assert screen.count(SECRET) == (place != "variable")  # where it was typed
        assert "cookie-value" not in screen


async def test_a_refusal_does_not_repeat_a_secret(web):
    async with opened((120, 36)) as form:
        await form.type(web.url().replace("//", f"//me:{SECRET}@"))
        await form.fill("every", SECRET)
        await form.press("enter")
        await form.shows("Not started")
        assert '"***"' in form.below("Every")
