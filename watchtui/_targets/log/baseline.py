"""Where a log ends at the moment that its watch is added, for `from: end`."""

from collections.abc import Mapping

from watchtui._core.kinds.log import STDIN, LogSpec
from watchtui._core.reading import Cursor
from watchtui._targets.failures import Unreadable
from watchtui._targets.log.disk import LocalDisk
from watchtui._targets.log.target import end_of


def baseline(spec: LogSpec, folder: str, env: Mapping[str, str], names: frozenset[str] | None) -> Cursor | None:
    if spec.begin != "end" or spec.path == STDIN:
        return None
    if spec.ssh:
        from watchtui._targets.log.remote import remote_end

        return remote_end(spec, spec.ssh, folder, env)
    disk = LocalDisk(spec.path, folder, env)
    try:
        return end_of(disk, disk.refresh())
    except (OSError, Unreadable):  # the first poll will say what is wrong
        return None
