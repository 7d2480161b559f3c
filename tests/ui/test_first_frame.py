"""The size of the screen, and what is behind a dialog that opens at once."""

import asyncio

import pytest

from tests.support.dashboard import ended, opened
from tests.support.program import COMMAND
from tests.support.waiting import eventually, soon
from watchtui._ui.dialogs.confirm import ConfirmDialog


@pytest.mark.parametrize("exported", [("COLUMNS=200", "LINES=50"), ("COLUMNS=50", "LINES=12")])
def test_the_terminals_size_wins_over_columns_and_lines(pane, exported):
    def fills(columns, rows):
        lines = pane.screen().splitlines()
        return "watchtui" in lines[0] and columns - 2 <= len(lines[0]) <= columns and "q quit" in lines[rows - 1]

    pane.start_command(["env", *exported, *COMMAND], columns=80, rows=24)
    eventually(lambda: fills(80, 24))
    pane.resize(100, 30)
    eventually(lambda: fills(100, 30))


def test_a_key_typed_before_the_first_frame_opens_its_dialog_over_the_list(program, pane):
    program.run("add", "--file", "flag", "--timeout", "1h", "--name", "deploy", "--no-start")
    program.run("cancel", "1")
    pane.start(columns=80, rows=24).type("d")
    pane.shows("Delete deploy?", "0 active", "cancelled", "q quit")


async def test_a_layout_that_was_put_off_is_made_behind_a_dialog(database):
    await ended(database, "deploy", seen=True)
    async with opened(database) as dashboard:
        app = dashboard.app
        await app.push_screen(ConfirmDialog("Sure?", ""))
        await dashboard.pilot.pause()
        footer = app.main._footer
        with app.batch_update():
            footer.styles.height = 3
            await soon(lambda: app.main._layout_required)
            await asyncio.sleep(0.1)  # for the screen to fall idle, having put the layout off
        await soon(lambda: footer.outer_size.height == 3)
