"""Paths as the user who added the watch meant them."""

import os
from collections.abc import Mapping


def split_root(path: str, folder: str, env: Mapping[str, str]) -> tuple[str, str]:
    """The folder that `path` starts from, and the rest of it as typed."""
    first, _, rest = path.partition("/")
    if first == "~" and env.get("HOME"):
        return env["HOME"], rest.lstrip("/")
    if first.startswith("~") and (home := os.path.expanduser(first)) != first:
        return home, rest.lstrip("/")
    return folder, path


def locate(path: str, folder: str, env: Mapping[str, str]) -> str:
    return os.path.join(*split_root(path, folder, env))
