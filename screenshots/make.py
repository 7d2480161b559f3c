"""Takes the screenshots in this folder: the real dashboard, with its runner, over the demo's jobs on loopback.

Run `python screenshots/make.py` where watchtui is installed. It takes about a minute.
"""

import asyncio
import os
import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from textual.pilot import Pilot

from watchtui._cli.demo.jobs import Addresses, running_jobs
from watchtui._cli.demo.watches import add_watches, end_jobs
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._store.database import open_database
from watchtui._ui.app import Dashboard
from watchtui._ui.runner_link import RunnerLink

WIDTH, SHORT, USUAL, TALL = 116, 20, 24, 32
FONTS = '"DejaVu Sans Mono", Menlo, Consolas, monospace'


class Camera:
    def __init__(self, app: Dashboard, pilot: Pilot[None]) -> None:
        self.app, self.press, self._pilot = app, pilot.press, pilot

    async def until(self, holds: Callable[[], object]) -> None:
        async with asyncio.timeout(60):
            while not holds():
                await asyncio.sleep(0.1)

    async def ended(self, name: str) -> None:
        await self.until(lambda: any(watch.name == name and watch.ended_at for watch in self.app.feed.board))

    def select(self, name: str) -> None:
        self.app.main.selection.move_to([watch.name for watch in self.app.feed.board].index(name))
        self.app.main.show()

    def fill(self, text: str) -> None:
        self.app.focused.insert_text_at_cursor(text)

    async def take(self, name: str, height: int) -> None:
        await self._pilot.resize_terminal(WIDTH, height)
        await asyncio.sleep(0.5)
        self.app.clear_notifications()
        await asyncio.sleep(0.3)
        svg = self.app.export_screenshot(title="watchtui", simplify=True)
        # An image on a page may not fetch a font, so it names those that are usually installed.
        svg = re.sub(r"@font-face \{.*?\}", "", svg, flags=re.DOTALL).replace("Fira Code, monospace", FONTS)
        svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)  # or some viewers drop the indentation
        Path(__file__).with_name(f"{name}.svg").write_text(svg, encoding="utf-8")


async def tour(camera: Camera, addresses: Addresses) -> None:
    await camera.ended("billing API")
    await asyncio.sleep(7)  # until the build has tests to count
    await camera.press("n")
    camera.fill(f"{addresses.services}/builds/18")
    await camera.press("tab")
    camera.fill('result == "SUCCESS" and tests.passed > 100')
    await asyncio.sleep(1)
    await camera.take("form", USUAL)
    await camera.press("escape")

    await camera.ended("router upgrade")
    await camera.ended("build 18")
    camera.select("release 4.2.0")
    await camera.until(lambda: camera.app.feed.board.questions)
    await camera.take("dashboard", 28)
    await camera.press("a")
    await camera.until(lambda: camera.app.screen is not camera.app.main)
    await camera.press("y")
    await camera.ended("release 4.2.0")
    await camera.take("failure", TALL)

    camera.select("build 18")
    await camera.press("enter")
    await camera.take("history", TALL)
    await camera.press("escape")

    await camera.ended("mail queue")
    camera.app.theme = "paper"
    camera.select("patch night")
    await camera.take("light", SHORT)


async def main(home: Home) -> None:
    with running_jobs(home.state) as addresses:
        await add_watches(home, addresses)
        runner = RunnerLink(home, hand_over=False)
        try:
            async with open_database(home) as database:
                app = Dashboard(database, Config(), runner=runner)
                async with app.run_test(size=(WIDTH, TALL)) as pilot:
                    await tour(Camera(app, pilot), addresses)
        finally:
            runner.stop()
            runner.join()
            await end_jobs(home)


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    with tempfile.TemporaryDirectory() as folder:
        os.environ |= {"WATCHTUI_HOME": folder, "COLORTERM": "truecolor"}
        asyncio.run(main(Home(folder, folder)))
