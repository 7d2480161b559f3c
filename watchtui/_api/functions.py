"""The public functions. Their docstrings are the reference, and the engine is loaded at the first call.

`__tracebackhide__` keeps a frame out of pytest's report, which then ends at the caller's line and the verdict.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from contextlib import AbstractContextManager
    from os import PathLike
    from typing import Unpack

    from watchtui._api.keywords import AddKeywords, Command, ServingKeywords, WaitKeywords
    from watchtui._api.results import Result
    from watchtui._api.stored import StoredWatch

__tracebackhide__ = True


def wait(*targets: str | PathLike[str], **keys: Unpack[WaitKeywords]) -> Result:
    """Poll until the watch holds, and return its `Result`. Nothing is stored or printed.

        watchtui.wait("db:5432", "http://app/health", timeout="1m")
        watchtui.wait(http=url, until='state == "done"', fail_when='state == "error"', timeout=600).last
        watchtui.wait(call=lambda: client.describe(job), until='status == "DONE"', timeout="1h").value

    `targets` are bare targets, as on the command line: URLs, links, host:port or "@saved". A `Path` is a file. All of
    them must hold, or one with `any=True`.

    Each key of a definition is a keyword, with `from_` for `from`; `watchtui wait --help` explains them. A bound is
    required: `timeout` or `max_polls`. A duration is seconds, text such as "5m", or a `timedelta`. A command is shell
    text or a list of arguments. Besides those keys:

    call
        A function, plain or async, whose value is the reading. Its items or attributes are the fields of conditions,
        and an enum is its value. `until` and `fail_when` may then be functions of the value. With no `until` it holds
        when the value is true, but text and enums are ambiguous. An `Exception` is an unreadable poll, and the last
        one is the `__cause__` of the error. A `NameError`, anything that is no `Exception`, and an error from
        `until` or `fail_when` are raised at once.
    inline
        Call in the caller's thread, as sqlite3 needs. A call that hangs then holds up the bound.
    cwd, env
        The folder and the whole environment of commands, paths and `{env.NAME}`. By default, this process's.
    definition
        The path of a YAML file with one definition, as after `-f`. Keywords replace its keys.
    again
        Run a job though the same one still runs, left over from a stored watch.

    Raises `Failed`, `TimedOut`, `Blocked` or `Cancelled`, which are `NotHeld`s, and `BadDefinition`. A message that
    could not be sent is a `RuntimeWarning`. config.yaml is read only for a channel, secret or connector that is named.

    It may be called in any thread, also inside a running event loop. However it ends, its jobs are ended and its
    `cleanup` steps are run first. Only a `serve` that held is left running: see `Result.servers`, and `serving`.
    """
    from watchtui._api import waiting

    return waiting.wait(targets, keys)


async def wait_async(*targets: str | PathLike[str], **keys: Unpack[WaitKeywords]) -> Result:
    """`wait` for asyncio. The polling is done in another thread, and an async or `inline` `call` runs on this loop.

    If it is cancelled, it ends its jobs and runs its `cleanup` steps first. A second cancel skips those steps.
    """
    from watchtui._api import waiting

    return await waiting.wait_async(targets, keys)


def serving(
    command: Command, /, *targets: str | PathLike[str], **keys: Unpack[ServingKeywords]
) -> AbstractContextManager[Result]:
    """Start a server, wait until it is ready, and end its whole process group when the block ends.

        with watchtui.serving(["npm", "run", "dev"], "http://localhost:3000", timeout=60):
            ...
        with watchtui.serving("./worker", contains="Connected", timeout=10):
            ...

    The other arguments are those of `wait`, and say when it is ready: targets, or else a condition on its output.
    Entering raises `Failed`, with the server's last lines, if that exits first; and `Blocked` if the targets are
    ready before it has started, since that is someone else's server. The server also ends if this process is killed.
    One that has detached itself can't be ended, which is a `RuntimeWarning`.
    """
    from watchtui._api import waiting

    return waiting.Serving(command, targets, keys)


def add(*targets: str | PathLike[str], **keys: Unpack[AddKeywords]) -> StoredWatch:
    """Store a watch, as `watchtui add` does. It is polled in the background, and outlives this program.

        backup = watchtui.add(exec=["./backup.sh"], timeout="6h", notify=["phone"])

    The arguments are those of `wait` but for `call`, and config.yaml's defaults apply. `after` is the id of a watch
    that must hold first, and `no_start=True` starts no runner. What it returns has `id`, `result()`, `wait()` and
    `cancel()`. Raises `BadDefinition`, and `OSError` if the database can't be used.
    """
    from watchtui._api import stored

    return stored.add(targets, keys)


def get(id: int) -> StoredWatch:
    """The stored watch with this id, whoever added it. Raises `BadDefinition` if there is none."""
    from watchtui._api import stored

    (watch := stored.StoredWatch(id)).result()
    return watch
