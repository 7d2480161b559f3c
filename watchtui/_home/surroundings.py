"""The folder, environment and umask that a watch was added with.

They may hold secrets, so they are kept in a private file outside the database, and only while something needs them.
"""

import contextlib
import json
import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from watchtui._core.errors import Refusal
from watchtui._home.paths import Home, private


@dataclass(frozen=True, slots=True)
class Surroundings:
    folder: str
    env: Mapping[str, str] = field(repr=False)
    # The secrets typed into the definitions, by the token that stands for each.
    hidden: Mapping[str, str] = field(default_factory=dict, repr=False)
    # None in a file that was written without one. Commands then have the runner's.
    umask: int | None = None

    @classmethod
    def here(cls) -> "Surroundings":
        try:
            return cls(os.getcwd(), dict(os.environ), umask=_umask())
        except FileNotFoundError:
            raise Refusal("the current folder has been deleted; change to another") from None


def _umask() -> int:
    # It can be read only by setting it. A file that another thread makes meanwhile is at worst too private.
    umask = os.umask(0o077)
    os.umask(umask)
    return umask


def keep_surroundings(home: Home, surroundings: Surroundings) -> str:
    """Write them durably, and return the name to find them by."""
    name = os.urandom(12).hex()
    os.makedirs(home.surroundings, 0o700, exist_ok=True)
    with open(os.path.join(home.surroundings, name), "x", encoding="ascii", opener=private) as file:
        kept = {"folder": surroundings.folder, "env": surroundings.env, "hidden": surroundings.hidden}
        json.dump({**kept, "umask": surroundings.umask}, file)
        file.flush()
        os.fsync(file.fileno())
    folder = os.open(home.surroundings, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
    return name


def load_surroundings(home: Home, name: str) -> Surroundings:
    """Raises FileNotFoundError or ValueError if they are lost, and any other OSError if it is worth trying again."""
    with open(os.path.join(home.surroundings, name), encoding="ascii") as file:
        match json.load(file):
            case {"folder": str(folder), "env": dict(env), "hidden": dict(hidden), **rest}:
                umask = rest.get("umask")
                return Surroundings(folder, env, hidden, umask if isinstance(umask, int) else None)
    raise ValueError("not what was written")


def remove_surroundings(home: Home, needed: Collection[str]) -> None:
    """Remove all but the needed ones. Call it under the database's write lock, which an `add` holds as it writes."""
    with contextlib.suppress(FileNotFoundError):
        for name in os.listdir(home.surroundings):
            if name not in needed:
                with contextlib.suppress(OSError):  # one that won't go must not keep the others
                    os.unlink(os.path.join(home.surroundings, name))
