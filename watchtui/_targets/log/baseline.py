"""What is noted of a log when its watch is added: which file it is, and what it already holds."""

import os
import posixpath
from collections.abc import Mapping

from watchtui._core.kinds.log import STDIN, LogSpec
from watchtui._core.reading import Cursor
from watchtui._system.paths import locate
from watchtui._targets.failures import Unreadable
from watchtui._targets.log.beginning import note_log, unseen_log
from watchtui._targets.log.disk import LocalDisk


def baseline(spec: LogSpec, folder: str, env: Mapping[str, str], names: frozenset[str] | None) -> Cursor | None:
    if spec.begin == "start" or spec.path == STDIN:
        return None
    unseen = unseen_log()
    if spec.ssh:
        from watchtui._targets.log.remote import remote_baseline

        return remote_baseline(spec, spec.ssh, folder, env) or unseen
    try:
        return note_log(LocalDisk(spec.path, folder, env), spec.begin)
    except (OSError, Unreadable):  # the first poll will say what is wrong
        return unseen


def identity(spec: LogSpec, folder: str, env: Mapping[str, str]) -> str:
    """The same for any two spellings of one log. Another host is not asked, so links there are not followed."""
    if spec.ssh:
        return f"{spec.ssh.rpartition('@')[2].lower()}:{posixpath.normpath(spec.path.removeprefix('~/'))}"
    return STDIN if spec.path == STDIN else os.path.realpath(locate(spec.path, folder, env))
