"""Work that finishes while its screen is being taken apart must not crash the dashboard."""

import asyncio

import pytest
from textual.widget import Widget

from tests.support import dashboard, form


class SlowToClose(Widget):
    """Keeps its parent half taken apart while something happens."""

    DEFAULT_CSS = "SlowToClose { display: none; }"

    def __init__(self, meanwhile):
        super().__init__()
        self.meanwhile, self.happened = meanwhile, False

    async def on_unmount(self):
        await self.meanwhile()
        self.happened = True
        await asyncio.sleep(1.2)


@pytest.mark.parametrize("key", ["escape", "enter", "ctrl+q"])
async def test_a_reply_comes_while_the_form_closes(tmp_path, key):
    slow = SlowToClose(lambda: asyncio.to_thread((tmp_path / "go").touch))
    async with form.opened() as opened:
        await opened.type(f"$ until test -e {tmp_path}/go; do sleep 0.02; done; echo 1")
        await opened.press("ctrl+r")
        await opened.shows("Reply: reading")
        await opened.app.form.reply.mount(slow)
        await opened.press(key)
    assert slow.happened and opened.app.return_code in (None, 0)


@pytest.mark.parametrize(
    ("keys", "ready", "closing"),
    [((), "why not yet", "q"), (("enter",), "esc back", "escape"), (("enter",), "esc back", "q")],
    ids=["list", "history", "both"],
)
async def test_a_verdict_comes_while_a_screen_closes(database, keys, ready, closing):
    story = await dashboard.waiting(database, "deploy")
    slow = SlowToClose(lambda: story.poll({"done": True}))
    async with dashboard.opened(database) as opened:
        await opened.press(*keys)
        await opened.shows(ready)
        await opened.app.screen.mount(slow)
        await opened.press(closing)
    assert slow.happened and opened.app.crash is None
