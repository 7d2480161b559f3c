"""Saved definitions: the files in the config folder's `watches`."""

import os
import re
import tempfile
from contextlib import suppress

from watchtui._core.errors import Refusal, unknown
from watchtui._home.paths import Home

_FILE = re.compile(r"([^.].*)\.ya?ml", re.IGNORECASE)


def saved_files(home: Home) -> dict[str, str]:
    """The path of each, by its name, in order."""
    try:
        entries = sorted(os.listdir(home.saved))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise Refusal(f"{home.saved} can't be read: {error.strerror}") from None
    files: dict[str, str] = {}
    for found in filter(None, map(_FILE.fullmatch, entries)):
        files.setdefault(found[1], os.path.join(home.saved, found[0]))
    return files


def find_saved(home: Home, typed: str) -> str:
    files = saved_files(home)
    if (name := bare_name(typed)) not in files:
        raise Refusal(f"{unknown('saved definition', name, files)} (they are in {home.saved}; -f takes any file)")
    return files[name]


def write_saved(home: Home, typed: str, content: str, *, replace: bool) -> str:
    """Returns the path. The file is written whole or not at all."""
    if not re.fullmatch(r"\w[\w.-]{0,99}", name := bare_name(typed)):
        raise Refusal("a saved definition's name has up to 100 letters, digits, dots, dashes and underscores")
    path = saved_files(home).get(name, os.path.join(home.saved, f"{name}.yaml"))
    if os.path.lexists(path) and not replace:
        raise Refusal(f"{path} exists already", flag_advice="give --force to replace it")
    try:
        os.makedirs(home.saved, 0o700, exist_ok=True)
        descriptor, draft = tempfile.mkstemp(prefix=".", dir=home.saved)
        try:
            with open(descriptor, "w", encoding="utf-8") as file:
                file.write(content)
            os.replace(draft, path)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft)
    except OSError as error:
        raise Refusal(f"{path} can't be written: {error.strerror}") from None
    return path


def bare_name(typed: str) -> str:
    name = typed.removeprefix("@")
    return found[1] if (found := _FILE.fullmatch(name)) else name
