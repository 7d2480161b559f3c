"""Giving a shell its script on stdin, because `pgrep -f job` would find a shell that has it on its command line.

The script first prints a mark. Without the mark nothing has run, as after a syntax error or on a host whose shell is
of another kind, and the caller runs the command in the plain way, which gives the usual messages.
"""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from watchtui._system.child import Finished

MARK = b"watchtui-script-begins\n"
# The login shell itself runs the script, with the user's functions and PATH. It leaves stdin at its end.
REMOTE_READER = 'eval "$(cat)"'

_SHELLS = ("sh", "dash", "bash")
_LISTS_PROCESSES = re.compile(r"(?<![\w.-])(pgrep|pkill|pidof|ps|pstree|top)(?![\w.-])|/proc/")


def with_parts_watched(argv: Sequence[str]) -> Sequence[str]:
    """If it is `SHELL -c SCRIPT`, the script is made to report an earlier part of a pipeline that fails."""
    return (*argv[:2], _watched(argv[2]), *argv[3:]) if _is_script(argv) else argv


def local_input(argv: Sequence[str]) -> bytes | None:
    """What to feed `SHELL -s`, if `argv` is `SHELL -c SCRIPT`."""
    if len(argv) != 3 or not _is_script(argv):
        return None
    script = _marked(argv[2])
    # The braces have all of it read before any of it runs. Unlike `eval`, they add nothing to error messages.
    return script and b"{ %b\n\n} </dev/null\n" % script


def remote_input(command: str) -> bytes | None:
    """What to feed REMOTE_READER. Other commands go as typed, for the sake of appliances and forced commands."""
    watched = _watched(command)
    return _marked(watched) if watched != command or _LISTS_PROCESSES.search(command) else None


def unmarked(finished: Finished) -> Finished | None:
    """What the script itself gave, or None if it never began."""
    if not finished.overflowed and MARK not in finished.stdout:
        return None
    return replace(finished, stdout=finished.stdout.replace(MARK, b"", 1))


def _is_script(argv: Sequence[str]) -> bool:
    return len(argv) >= 3 and os.path.basename(argv[0]) in _SHELLS and argv[1] == "-c"


def _watched(script: str) -> str:
    if not any(sign in script for sign in ("|", "$(", "`")):
        return script
    from watchtui._core.text.strict_shell import watched_poll

    return watched_poll(script)


def _marked(script: str) -> bytes | None:
    try:
        # On the script's first line, so that line numbers stay as they are.
        return None if "\0" in script else b"echo %b; %b" % (MARK.strip(), os.fsencode(script))
    except UnicodeError:
        return None
