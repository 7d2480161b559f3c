"""The form on a bare app, so that its tests depend on nothing else of the dashboard.

async with opened() as form:
    await form.type(url, "\t", "done")
    await form.shows("false now")
"""

from contextlib import asynccontextmanager

from textual import events
from textual.app import App

from tests.support.histories import without_runner
from tests.support.waiting import soon
from watchtui._control import client
from watchtui._control.admission import Request, admit
from watchtui._core.definitions.add_context import AddContext
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._store import queries
from watchtui._store.database import open_database
from watchtui._ui.form.screen import FormScreen
from watchtui._ui.glyphs import UNICODE

_NAMES = {"\t": "tab", "\n": "enter"}


class Host(App):
    def __init__(self, database=None, config=None, copy_of=None, glyphs=UNICODE, editing=None):
        super().__init__()
        self.home, self.database, self.config, self.glyphs = Home.find(), database, config or Config(), glyphs
        self.form = FormScreen(self, copy_of, editing=editing)
        self.results = []

    async def on_mount(self):
        await self.push_screen(self.form, self.results.append)


class Form:
    def __init__(self, pilot):
        self.pilot, self.app, self.press = pilot, pilot.app, pilot.press
        self.inputs = pilot.app.form.inputs

    async def type(self, *texts):
        """In one burst, as over a link that has stalled."""
        for character in "".join(texts):
            self.app.post_message(events.Key(_NAMES.get(character, character), character))
        await self.pilot.pause()

    async def paste(self, text):
        self.app.post_message(events.Paste(text))
        await self.pilot.pause()

    async def fill(self, key, text):
        field = (
            self.inputs.arguments.fields.get(key) or self.inputs.variables.fields.get(key) or self.inputs.fields[key]
        )
        if not field.display:
            await self.press("ctrl+o")
        field.entries[-1].focus()
        await self.pilot.pause()
        await self.type(text)

    def text(self, key):
        return self.inputs.fields[key].entry.text

    def lines(self):
        return [strip.text.rstrip() for strip in self.app.screen._compositor.render_strips()]

    def screen(self):
        return "\n".join(self.lines())

    def below(self, label):
        """The line under a field."""
        lines = self.lines()
        return next(after for line, after in zip(lines, lines[1:], strict=False) if line.startswith(f" {label} "))  # noqa: RUF007

    async def shows(self, *texts):
        def probe():
            screen = self.screen()
            assert all(text in screen for text in texts), f"the screen lacks {texts}:\n{screen}"
            return screen

        return await soon(probe)

    async def pick(self, label):
        """Move the cursor down the reply to the first row with this text, and press Enter."""
        tree = self.app.form.reply.fields
        if not tree.has_focus:
            await self.press("ctrl+f")
        tree.cursor_line = next(n for n in range(tree.last_line + 1) if label in str(tree.get_node_at_line(n).label))
        tree.scroll_to_line(tree.cursor_line, animate=False)
        await self.press("enter")
        await self.pilot.pause()

    async def started(self):
        """The stored definition of the watch that the form added."""

        def probe():
            assert self.app.results, f"the form is still open:\n{self.screen()}"
            return self.app.results

        [watch_id] = await soon(probe)
        return await queries.definition(self.app.database, watch_id)

    async def watches(self):
        return [watch async for watch in queries.watches(self.app.database)]


@asynccontextmanager
async def opened(size=(80, 24), **options):
    async with (
        open_database(Home.find()) as database,
        Host(without_runner(database), **options).run_test(size=size) as pilot,
    ):
        await pilot.pause()
        yield Form(pilot)


async def stored(keys, add_context=None, config=None, variables=None):
    """The definition of a new watch that was added in another folder and environment."""
    async with open_database(Home.find()) as database:
        request = Request(keys, add_context or AddContext(), variables or {})
        batch = admit([request], database.home, config or Config(), Environment("/", {"FROM": "there"}), origin="cli")
        [watch] = await client.add(database, batch, start=False)
        return await queries.definition(database, watch.id)
