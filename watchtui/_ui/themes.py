"""Which themes there are, and which of them the dashboard uses."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from textual.app import App

from watchtui._core.errors import Refusal, unknown
from watchtui._home.config import Config
from watchtui._home.paths import Home, private
from watchtui._ui.theme_files import read_theme, theme_name

DEFAULT_THEME = "harbour"

_IN_WHEEL = Path(__file__).with_name("bundled_themes")
BUNDLED = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "themes"


def install_themes(app: App[Any], home: Home, config: Config) -> list[str]:
    """Register the themes, apply the chosen one, and remember any later choice. Returns what was wrong."""
    problems = _register(app, BUNDLED) + _register(app, Path(home.themes))
    wanted = _remembered(home, config) or config.theme or DEFAULT_THEME
    if theme_name(wanted) in app.available_themes:
        app.theme = theme_name(wanted)
    else:
        app.theme = DEFAULT_THEME
        problems.append(f"using the default theme: {unknown('theme', wanted, sorted(app.available_themes))}")
        _forget(home)
    app.watch(app, "theme", lambda name: _remember(home, config, name), init=False)
    return problems


def theme_problems(home: Home, config: Config) -> list[str]:
    """What is wrong with the user's files and the config's choice. Nothing is changed."""
    app: App[None] = App()
    problems = _register(app, BUNDLED) + _register(app, Path(home.themes))
    if config.theme and theme_name(config.theme) not in app.available_themes:
        problems.append(unknown("theme", config.theme, sorted(app.available_themes)))
    return problems


def _register(app: App[Any], folder: Path) -> list[str]:
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        return [] if isinstance(error, FileNotFoundError) else [f"{folder}: can't be read: {error.strerror}"]
    problems = []
    for path in paths:
        # Editors and macOS leave hidden companions beside a file.
        if path.suffix.lower() in (".yaml", ".yml") and not path.name.startswith(".") and os.path.isfile(path):
            try:
                app.register_theme(read_theme(str(path)))
            except Refusal as refusal:
                problems.append(f"theme not loaded: {refusal}")
    return problems


def _choice_file(home: Home) -> str:
    return os.path.join(home.state, "theme.json")


def _remember(home: Home, config: Config, name: str) -> None:
    with suppress(OSError):  # the choice still holds until the dashboard quits
        home.make_state_folder()
        with open(_choice_file(home), "w", encoding="utf-8", opener=private) as file:
            json.dump({"chosen": name, "configured": config.theme}, file)


def _remembered(home: Home, config: Config) -> str | None:
    """The choice made in the dashboard, unless the config's `theme` has been edited since."""
    with suppress(OSError, ValueError, LookupError, TypeError), open(_choice_file(home), "rb") as file:
        choice = json.load(file)
        if choice["configured"] == config.theme:
            return str(choice["chosen"])
        _forget(home)
    return None


def _forget(home: Home) -> None:
    with suppress(OSError):
        os.remove(_choice_file(home))
