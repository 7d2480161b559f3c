"""The one table of actions, and all that it feeds."""

from pathlib import Path

import pytest

from tests.support.dashboard import opened, waiting
from tests.support.waiting import soon
from watchtui._core.errors import Refusal
from watchtui._ui.actions import ACTIONS
from watchtui._ui.key_reference import key_reference
from watchtui._ui.keymap import Keymap
from watchtui._ui.main.commands import Commands


def test_the_key_reference_is_current():
    page = Path(__file__).parents[2] / "docs" / "keys.md"
    assert page.read_text() == key_reference(), "run: python -m watchtui._ui.key_reference > docs/keys.md"


def test_every_action_has_a_command():
    assert [name for name in ACTIONS if not callable(getattr(Commands, name, None))] == []


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cancle": ("z",)}, 'unknown action "cancle"; did you mean "cancel"?'),
        ({"cancel": ("c",)}, '"c" is the key of both cancel and copy_receipt'),
        ({"cancel": ("/",)}, '"/" is the key of both cancel and filter'),
        ({"cancel": ("p",), "pause": ("p",)}, '"p" is the key of both cancel and pause'),
        ({"cancel": ("ctrl+q",)}, "both quit and cancel"),
        ({"cancel": ("banana split",)}, 'keys.cancel: unknown key "banana split"'),
    ],
)
def test_a_bad_name_or_a_clash_is_refused(keys, message):
    with pytest.raises(Refusal) as refusal:
        Keymap(keys)
    assert message in str(refusal.value)


@pytest.mark.parametrize(("typed", "pressed"), [("z", "z"), ("F5", "f5"), ("Ctrl-X", "ctrl+x"), (",", "comma")])
async def test_a_rebound_key_replaces_the_usual_one_everywhere(database, typed, pressed):
    await waiting(database, "deploy")
    async with opened(database, keys={"cancel": (typed,)}) as dashboard:
        spelled = dashboard.app.keymap.first("cancel")
        await dashboard.shows(f" {spelled} cancel", "q quit")
        await dashboard.press("x", "?")
        await dashboard.shows(f"│ {spelled} ", "cancel")
        await dashboard.press("escape", pressed)
        await dashboard.shows("Cancel deploy?")


async def test_a_users_own_binding_keeps_a_key_that_is_also_a_newer_actions_default(database):
    await waiting(database, "deploy")
    async with opened(database, keys={"poll_now": ("p",), "down": ("right", "j")}) as dashboard:
        assert (dashboard.app.keymap.spelled("pause"), dashboard.app.keymap.spelled("unfold")) == ([], ["l"])
        await dashboard.press("p")
        await dashboard.toasted("Polling deploy now")
        await dashboard.press(":", *"pause")
        await dashboard.hides("Start a new watch")
        await dashboard.shows("Pause")
        await dashboard.press("enter")
        await dashboard.shows("Pause deploy for")


async def test_help_at_80_by_24_scrolls_to_the_last_action(database):
    async with opened(database, (80, 24)) as dashboard:
        await dashboard.press("?")
        await dashboard.shows("j k scroll")
        await dashboard.press(*"j" * 12)
        await dashboard.shows(ACTIONS["page_up"].summary)


async def test_help_lists_every_action_at_120_by_36(database):
    async with opened(database, (120, 36)) as dashboard:
        await dashboard.press("?")
        for action in ACTIONS.values():
            await dashboard.shows(action.summary)


async def test_each_key_of_a_burst_scrolls_the_help(database):
    async with opened(database, (40, 10)) as dashboard:
        await dashboard.press("?")
        top = await dashboard.shows(ACTIONS["new"].summary)
        await dashboard.burst("jjjj")
        await soon(lambda: ACTIONS["poll_now"].summary in dashboard.lines()[top])


@pytest.mark.parametrize("width", [40, 60, 80, 120])
async def test_the_footer_always_has_help_and_quit(database, width):
    async with opened(database, (width, 10)) as dashboard:
        assert await dashboard.shows("n new", "? help", "q quit") == 9


async def test_the_palette_finds_an_action_by_its_words(database):
    await waiting(database, "deploy")
    async with opened(database) as dashboard:
        await dashboard.press(":", *"extend")
        await dashboard.hides("Start a new watch")
        await dashboard.shows("Extend the deadline", "+")
        await dashboard.press("enter")
        await dashboard.shows("Extend deploy by")


async def test_choosing_a_theme_repaints_the_rows(database):
    await waiting(database, "deploy")
    async with opened(database) as dashboard:
        before = {segment.style.bgcolor for segment in dashboard.app.main.table.render_line(0)}
        await dashboard.press("t", *"daylight")
        await dashboard.hides("harbour")
        await dashboard.press("enter")
        await dashboard.hides("daylight")
        await dashboard.pilot.pause()
        assert dashboard.app.theme == "daylight"
        assert before.isdisjoint(segment.style.bgcolor for segment in dashboard.app.main.table.render_line(0))


async def test_a_bad_theme_gives_a_message(database):
    async with opened(database, theme="nrod") as dashboard:
        await dashboard.toasted('did you mean "nord"')
