"""Defining a watch, and being refused."""

import os

import pytest
from textual import events

from tests.support import dashboard
from tests.support.form import opened
from tests.support.waiting import free_port, soon
from watchtui._core.definitions.options import GROUP_OPTIONS, OPTIONS
from watchtui._core.kinds import KINDS
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._store.database import open_database
from watchtui._ui.glyphs import ASCII


async def test_a_target_tab_a_condition_and_enter_start_a_watch(web):
    url = web.script("/job", {"done": False})
    async with opened() as form:
        await form.type(url, "\t", "done", "\n")
        assert (await form.started()).keys == {"http": url, "until": "done", "timeout": "30m"}
        assert [watch.origin for watch in await form.watches()] == ["dashboard"]


@pytest.mark.parametrize(
    ("typed", "kind", "target"),
    [
        (f"127.0.0.1:{free_port()}", "tcp", None),
        ("out/*.pdf", "file", None),
        ("app.log", "log", None),
        (f"pid {os.getpid()}", "process", str(os.getpid())),
        ("$ true", "command", "true"),
    ],
    ids=["tcp", "file", "log", "process", "command"],
)
async def test_the_kind_is_shown_and_tab_leads_to_until(typed, kind, target):
    async with opened() as form:
        await form.type(typed)
        await soon(lambda: form.lines()[2].endswith(f" {kind}"))
        await form.type("\t", "reachable", "\n")
        assert (await form.started()).keys == {kind: target or typed, "until": "reachable", "timeout": "30m"}


async def test_the_guessed_kind_can_be_overridden():
    async with opened() as form:
        await form.type("output.txt")
        await form.press("ctrl+t")
        await form.type("\t", "text", "\n")
        assert (await form.started()).keys["log"] == "output.txt"


async def test_a_guessed_command_is_started_only_once_that_has_been_said():
    async with opened() as form:
        await form.type("my report.pdf", "\n")
        await form.shows("will run as a shell command")
        assert await form.watches() == []
        await form.press("enter")
        assert (await form.started()).keys["command"] == "my report.pdf"


async def test_every_key_of_a_definition_has_a_field():
    async with opened() as form:
        assert {*form.inputs.fields, *KINDS, "args"} == {option.key for option in (*OPTIONS, *GROUP_OPTIONS)}


async def test_the_rarer_keys_unfold_and_a_header_makes_room_for_the_next(web):
    url = web.script("/job", {})
    async with opened() as form:
        await form.type(url)
        assert not form.inputs.fields["headers"].display
        await form.fill("headers", "A: 1")
        await form.type("\t", "B: 2")
        await form.fill("on_done", "{run: [touch, x]}")
        await form.press("ctrl+o")
        await form.shows("Headers, On done (set)")
        await form.press("enter")
        keys = (await form.started()).keys
        assert {name: value.strip() for name, value in keys["http"]["headers"].items()} == {"A": "1", "B": "2"}
        assert keys["on_done"] == {"run": ["touch", "x"]}


async def test_the_keys_of_another_kind_are_left_out():
    async with opened() as form:
        await form.type("$ true")
        await form.fill("ssh", "box")
        form.inputs.target.entry.text = "report.pdf"
        await form.type("\n")
        assert (await form.started()).keys == {"file": "report.pdf", "timeout": "30m"}


async def test_typing_replaces_the_timeout_that_was_filled_in():
    async with opened() as form:
        await form.type("report.pdf", "\t\t\t")
        await form.type("5m", "\n")
        assert (await form.started()).keys["timeout"] == "5m"


async def test_after_a_refusal_typing_goes_on_where_it_left_off():
    async with opened() as form:
        await form.type("report.json", "\t", "done ==", "\n")
        await form.shows("Not started")
        assert "✗ column" in form.below("Until")
        assert await form.watches() == []
        await form.type(" true")
        await soon(lambda: "✗ column" not in form.screen())
        await form.press("enter")
        assert (await form.started()).keys["until"] == "done == true"


async def test_a_mistake_elsewhere_is_shown_there_and_the_cursor_stays():
    async with opened() as form:
        await form.type("report.json")
        await form.fill("every", "soon")
        await form.fill("name", "nightly")
        await form.press("left", "shift+left", "enter")
        await form.shows("Not started: see Every")
        assert '"soon"' in form.below("Every")
        assert (form.app.focused, form.app.focused.selection) == (form.inputs.fields["name"].entry, (5, 5))


@pytest.mark.parametrize(
    ("key", "text", "label"),
    [("max_polls", "many", "Max polls"), ("method", "G T", "Method"), ("on_done", "{rnu: x}", "On done")],
)
async def test_a_folded_field_with_a_mistake_unfolds(web, key, text, label):
    async with opened() as form:
        await form.type(web.url())
        await form.fill(key, text)
        await form.press("ctrl+o")
        assert not form.inputs.fields[key].display
        await form.press("enter")
        await form.shows(f"Not started: see {label}", text)
        assert "✗" in form.below(label)
        assert form.app.focused is form.inputs.fields["until"].entry


@pytest.mark.parametrize(("typed", "words"), [("", "type what to watch"), ("127.0.0.1:99999", "99999 is not between")])
async def test_a_mistake_in_the_target_is_shown_beside_it(typed, words):
    async with opened() as form:
        await form.type(typed, "\n")
        await form.shows(words)
        assert words in form.below("Target")


async def test_a_refusal_that_is_about_no_field_is_shown_at_the_foot():
    async with opened(config=Config(max_active=0)) as form:
        await form.type("report.pdf", "\n")
        await form.shows("Not started: ", "max_active")


async def test_a_double_enter_adds_one_watch():
    async with opened() as form:
        await form.type("report.pdf", "\n\n\n")
        await form.started()
        await form.pilot.pause()
        assert len(await form.watches()) == 1


async def test_escape_closes_the_form_and_adds_nothing():
    async with opened() as form:
        await form.type("report.pdf")
        await form.press("escape")
        assert await soon(lambda: form.app.results) == [None]
        assert await form.watches() == []


async def test_a_pasted_script_keeps_all_its_lines():
    async with opened() as form:
        form.app.post_message(events.Paste("$ cd build\r\ntest -e \x1bok\r\n"))
        await form.shows("cd build⏎test -e ␛ok")
        await form.press("enter")
        assert (await form.started()).keys["command"] == "cd build\ntest -e \x1bok"


async def test_a_small_terminal_can_pick_be_refused_and_start(web):
    async with opened((40, 10)) as form:
        await form.type(web.script("/job", {"done": False}), "\t")
        await form.shows("HTTP 200")
        await form.press("ctrl+f")
        await form.shows("done  false")
        await form.press("enter")
        await form.fill("max_cycles", "1")
        await form.press("enter")
        await form.shows("Max cycl", "1 is not between")
        await form.type("0", "\n")
        assert (await form.started()).keys["until"] == "done == true"


async def test_the_form_opens_from_the_list_with_the_keys_typed_ahead():
    async with open_database(Home.find()) as database, dashboard.opened(database) as board:
        await board.burst("nquux.pdf")
        await board.press("enter")
        await board.shows("active", "quux.pdf")


async def test_the_marks_follow_the_ascii_setting(web):
    async with opened(glyphs=ASCII) as form:
        await form.type(web.script("/job", {"a": {"b": 1}}), "\t", "a.b == 2")
        await form.shows("x false now", "- a  1 field", "- Reply")
