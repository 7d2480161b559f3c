"""The folder, environment and umask that a watch was added with.

They may hold secrets, so they are kept in a private file outside the database, and only while something needs them.
"""

import contextlib
import json
import os
from collections.abc import Collection, Mapping
from dataclasses import field

from watchtui._core.errors import Refusal
from watchtui._core.immutable import immutable
from watchtui._core.text.secret_names import secret_variables
from watchtui._home.paths import Home, private


@immutable(slots=True, repr=False)
class Environment:
    """The folder, variables, typed secrets and umask that a watch's polls and actions run with."""

    folder: str
    env: Mapping[str, str] = field(repr=False)
    # The secrets typed into the definitions, by the token that stands for each.
    hidden: Mapping[str, str] = field(default_factory=dict, repr=False)
    # None in a file that was written without one. Commands then have the runner's.
    umask: int | None = None

    @property
    def secrets(self) -> list[str]:
        """All that is to be masked from the start: the typed secrets, and the variables whose names say secret."""
        return [*self.hidden.values(), *secret_variables(self.env)]

    @classmethod
    def here(cls) -> "Environment":
        try:
            return cls(os.getcwd(), dict(os.environ), umask=_umask())
        except FileNotFoundError:
            raise Refusal("the current folder has been deleted; change to another") from None


def _umask() -> int:
    # It can be read only by setting it. A file that another thread makes meanwhile is at worst too private.
    umask = os.umask(0o077)
    os.umask(umask)
    return umask


def save_environment(home: Home, environment: Environment) -> str:
    """Write the environment durably. Returns its file's name."""
    name = os.urandom(12).hex()
    os.makedirs(home.environment, 0o700, exist_ok=True)
    with open(os.path.join(home.environment, name), "x", encoding="ascii", opener=private) as file:
        kept = {"folder": environment.folder, "env": environment.env, "hidden": environment.hidden}
        json.dump({**kept, "umask": environment.umask}, file)
        file.flush()
        os.fsync(file.fileno())
    folder = os.open(home.environment, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
    return name


def load_environment(home: Home, name: str) -> Environment:
    """Raises FileNotFoundError or ValueError if the file is lost, and another OSError if a retry may help."""
    with open(os.path.join(home.environment, name), encoding="ascii") as file:
        match json.load(file):
            case {"folder": str(folder), "env": dict(env), "hidden": dict(hidden), **rest}:
                umask = rest.get("umask")
                return Environment(folder, env, hidden, umask if isinstance(umask, int) else None)
    raise ValueError("not what was written")


def remove_environments(home: Home, needed: Collection[str]) -> None:
    """Remove all but the needed ones. Call it under the database's write lock, which an `add` holds as it writes."""
    with contextlib.suppress(FileNotFoundError):
        for name in os.listdir(home.environment):
            if name not in needed:
                with contextlib.suppress(OSError):  # one that won't go must not keep the others
                    os.unlink(os.path.join(home.environment, name))
