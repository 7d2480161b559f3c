"""Telling whether files have changed: since the last poll, and since the watch was added. No clocks are compared."""

import base64
import hashlib
import os
from typing import NamedTuple

from watchtui._core.reading import Cursor
from watchtui._targets.file.scan import Scan, Statuses, is_folder

_VERSION_LENGTH = 8


class Snapshot(NamedTuple):
    """The state of every match, and of all that is in those that are folders."""

    # By path, a short digest of inode, size and modification time. A rename or a chmod leaves it as it is.
    versions: dict[str, str]
    # Changes with any write, also one after which the modification time was put back.
    fingerprint: str
    hidden: frozenset[str]


def take_snapshot(scan: Scan, matches: Statuses) -> Snapshot:
    versions = {}
    writes = hashlib.blake2b(digest_size=16)
    # Under `**` the matches lie in each other, and each file is to be walked once, not once for each level.
    walked: set[str] = set()
    for path, status in sorted((matches | scan.arriving).items()):
        version = hashlib.blake2b(_version(status), digest_size=_VERSION_LENGTH * 3 // 4)
        writes.update(_written(path, status))
        if is_folder(status) and path not in walked:
            for inner_path, inner in scan.inside(path, status):
                version.update(_version(inner))
                writes.update(_written(inner_path, inner))
                if is_folder(inner):
                    walked.add(inner_path)
        if path in matches:
            versions[path] = base64.b64encode(version.digest()).decode()
    return Snapshot(versions, writes.hexdigest(), frozenset(scan.hidden))


class Baseline(NamedTuple):
    """What was there when the watch was added, which `file.fresh` is measured against."""

    versions: frozenset[str] = frozenset()
    # Paths that have not been readable yet. What turns up in one is not known to be new.
    hidden: frozenset[str] = frozenset({"/"})

    @classmethod
    def at(cls, cursor: Cursor) -> "Baseline":
        if "versions" not in cursor:
            return cls()
        joined = cursor["versions"]
        versions = (joined[at : at + _VERSION_LENGTH] for at in range(0, len(joined), _VERSION_LENGTH))
        return cls(frozenset(versions), frozenset(cursor["hidden"]))

    def cursor(self) -> Cursor:
        return {"versions": "".join(sorted(self.versions)), "hidden": sorted(self.hidden)}

    def after(self, now: Snapshot) -> "Baseline":
        if not now.versions and not now.hidden:
            return Baseline(hidden=frozenset())  # whatever comes next has appeared, even the very same file
        if not (opened := self.hidden - now.hidden):
            return self
        revealed = {version for path, version in now.versions.items() if _overlaps(path, opened)}
        return Baseline(self.versions | revealed, frozenset(p for p in now.hidden if _overlaps(p, self.hidden)))

    def fresh(self, now: Snapshot) -> list[str]:
        """The matches that are known to be new or changed."""
        newly_hidden = (
            now.hidden - self.hidden
        )  # a folder looks different, too, when a part of it can no longer be read
        return [
            path
            for path, each in now.versions.items()
            if each not in self.versions and not _overlaps(path, newly_hidden)
        ]


def _overlaps(path: str, others: frozenset[str]) -> bool:
    """Whether the path lies in one of the others, or holds one."""
    own = os.path.join(path, "")
    return any(own.startswith(other := os.path.join(each, "")) or other.startswith(own) for each in others)


def _version(status: os.stat_result) -> bytes:
    # Not the device, whose number may change when it is mounted again.
    return b"%d %d %d\n" % (status.st_ino, status.st_size, status.st_mtime_ns)


def _written(path: str, status: os.stat_result) -> bytes:
    return b"%s\0%d %s" % (os.fsencode(path), status.st_ctime_ns, _version(status))
