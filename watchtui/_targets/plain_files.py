"""What files and logs share: opening only a plain file, and saying why a path may name none."""

import os
import re
import stat

from watchtui._core.reading import Cause
from watchtui._targets.failures import Unreadable

_SHELL_SYNTAX = re.compile(r"\$[A-Za-z_{(]|\{[^{}]*(?:,|\.\.)[^{}]*\}")


def shell_syntax_warnings(path: str) -> tuple[str, ...]:
    """Warnings for a missing path that holds shell syntax."""
    if not _SHELL_SYNTAX.search(path):
        return ()
    return (f"no shell reads the path {path}, so $NAME and {{a,b}} are taken as typed; write the path itself",)


def other_host_warnings(path: str) -> tuple[str, ...]:
    """Warnings for a missing log whose path is spelled as scp would take it."""
    if not (remote := re.fullmatch(r"([^/\s:]{2,}):([/~].*)", path)):
        return ()
    return (
        f"{path} is taken as a path on this machine; for another host, give path: {remote[2]} and ssh: {remote[1]}",
    )


def open_plain(path: str) -> int:
    """A descriptor for reading a plain file. Anything else is left unopened, since even that can disturb a device."""
    _require_plain(os.stat(path), path)
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        _require_plain(os.fstat(descriptor), path)
    except BaseException:
        os.close(descriptor)
        raise
    return descriptor


def _require_plain(status: os.stat_result, path: str) -> None:
    if not stat.S_ISREG(status.st_mode):
        kinds = {stat.S_IFDIR: "a folder", stat.S_IFIFO: "a named pipe", stat.S_IFSOCK: "a socket"}
        kind = kinds.get(stat.S_IFMT(status.st_mode), "a device")
        raise Unreadable(Cause.DENIED, f"{path} is {kind}; only a plain file's content can be read")
