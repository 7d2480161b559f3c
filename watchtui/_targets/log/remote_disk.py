"""Another host's files, seen through a POSIX shell and coreutils."""

import errno
import os
import posixpath
import re
import shlex
import stat
from collections import deque
from collections.abc import Callable, Mapping

from watchtui._core.reading import Cause
from watchtui._system import real_time
from watchtui._targets.failures import Unreadable
from watchtui._targets.log.age import OpenDescriptor
from watchtui._targets.log.disk import is_glob
from watchtui._targets.log.position import SAMPLE_BYTES, FileStatus, LogFile, Status

# Runs a script on the host, and returns what it printed.
RunScript = Callable[[str], bytes]

_READ_AHEAD_BYTES = 2 * 1024 * 1024
# Prints records that end in a zero byte: the time, the real path, why it can't be seen, and then the files.
_LIST = r"""
stat --printf '' / || exit
show() {{ stat -L --printf "$kind %i %s %f %.9Y %Z %.9X %.9W %n\\0" -- "$@" 2>/dev/null; }}
# An exit code over 1 means more names than one command can take.
list() {{ kind=$1; shift; show "$@" || [ $? = 1 ] || for name do show "$name"; done; }}
path={path}
real=$(readlink -m -- "$path") || real=$path
problem=$(stat -L -- "$path" 2>&1 >/dev/null)
printf '%s\0' "$(date +%s.%N)" "$real" "${{problem##*: }}"
if [ -n "$problem" ] && {is_glob}; then
  for match in {glob}; do
    list match "$match"
    [ "${{match%/*}}" = "$folder" ] || {{ folder=${{match%/*}}; list file "$folder"/*; }}
  done
else
  list file "$real"* "${{real%/*}}"/*
fi
exit 0
"""
# The file is opened first, so that the inode and the bytes are of one file, whatever is renamed meanwhile.
_FETCH = """
[ -r {path} ] || {{ [ -e {path} ] && echo denied; exit 0; }}
{{ stat -L -c %i /dev/fd/3 && dd bs={head} count=1 iflag=fullblock <&3 2>/dev/null; }} 3<{path}
{{ stat -L -c %i /dev/fd/3 && tail -c +{start} <&3 | head -c {size}; }} 3<{path}
exit 0
"""
# Prints records that end in a zero byte: the uptime, and then two for each descriptor that is open on the file.
_HOLDERS = r"""
cat /proc/uptime 2>/dev/null || exit 0
printf '\0'
for link in /proc/[0-9]*/fd/*; do
  [ "$link" -ef {path} ] || continue
  process=${{link%/fd/*}}
  info=$(cat "$process/fdinfo/${{link##*/}}") && about=$(cat "$process/stat") && printf '%s\0' "$info" "$about"
done 2>/dev/null
exit 0
"""


class FileChanged(Exception):
    """A file was renamed or truncated between two commands, so the look has to begin again."""


class RemoteFile(LogFile):
    """A file on another host, as it was when it was listed. Its bytes are fetched when they are asked for."""

    def __init__(self, run: RunScript, path: str, status: Status) -> None:
        self._run, self._path, self._status = run, path, status
        self.inode = status.st_ino
        self._head: bytes | None = None
        self._windows: deque[tuple[int, bytes]] = deque(maxlen=2)

    def status(self) -> Status:
        return self._status

    def read(self, offset: int, size: int) -> bytes:
        end = min(offset + size, self._status.st_size)
        if end <= offset:
            return b""
        for start, data in ((0, self._head or b""), *self._windows):
            if start <= offset and end <= start + len(data):
                return data[offset - start : end - start]
        # A fingerprint needs the bytes before a position, and the lines after it are needed next.
        start = max(0, offset - SAMPLE_BYTES)
        ahead = _READ_AHEAD_BYTES if end > SAMPLE_BYTES else 0
        self._windows.append((start, data := self._fetch(start, min(end + ahead, self._status.st_size) - start)))
        return data[offset - start : end - start]

    def _fetch(self, start: int, size: int) -> bytes:
        head_size = min(SAMPLE_BYTES, self._status.st_size)
        reply = self._run(_FETCH.format(path=shlex.quote(self._path), head=head_size, start=start + 1, size=size))
        if reply == b"denied\n":
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        inode = b"%d\n" % self.inode
        head = reply[len(inode) : len(inode) + head_size]
        data = reply[2 * len(inode) + head_size :]
        if not reply.startswith(inode + head + inode) or len(data) != size or self._head not in (None, head):
            raise FileChanged
        self._head = head
        return data


class RemoteDisk:
    """Lists the log's folder once for each look. While nothing changes, that is the poll's only command."""

    keeps_files_open = False

    def __init__(self, typed: str, run: RunScript) -> None:
        self._typed, self._run = typed, run
        self._problem = ""
        self._files: dict[str, Status] = {}
        self._matches: dict[str, Status] = {}
        self._births: dict[str, float] = {}
        self._opened: dict[tuple[str, int, int, int], RemoteFile] = {}

    def refresh(self) -> str:
        path, glob = _shell_word(self._typed, glob=False), _shell_word(self._typed, glob=True)
        script = _LIST.format(path=path, glob=glob, is_glob="true" if is_glob(self._typed) else "false")
        now, real, self._problem, *records = os.fsdecode(self._run(script)).split("\0")[:-1]
        skew = real_time.time() - float(now.rstrip("%N"))
        self._files, self._matches, self._births = {}, {}, {}
        for record in records:
            kind, inode, size, mode, modified, changed, accessed, born, name = record.split(" ", 8)
            seconds, _, fraction = modified.partition(".")
            modified_ns = int(seconds + fraction.ljust(9, "0"))
            times = (float(each) + skew for each in (modified, changed, accessed))
            self._files[name] = status = FileStatus(int(inode), int(size), int(mode, 16), modified_ns, *times)
            if born[0] in "123456789":  # where it is not kept, `stat` prints 0, - or ?
                self._births[name] = float(born) + skew
            if kind == "match":
                self._matches[name] = status
        self._opened = {key: file for key, file in self._opened.items() if key == self._version(key[0])}
        return real

    def matches(self) -> Mapping[str, Status] | None:
        missing = self._problem and self._error().errno == errno.ENOENT
        return self._matches if missing and is_glob(self._typed) else None

    def status(self, path: str) -> Status:
        if path not in self._files:
            raise self._error()
        return self._files[path]

    def open(self, path: str) -> LogFile:
        status = self.status(path)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable(Cause.DENIED, f"{path} is not a plain file; only a plain file's content can be read")
        return self._opened.setdefault(self._version(path), RemoteFile(self._run, path, status))

    def real_path(self, path: str) -> str:
        return path

    def siblings(self, path: str, prefix: str) -> list[tuple[str, Status]]:
        start = posixpath.join(posixpath.dirname(path), prefix)
        return [(name, status) for name, status in self._files.items() if name.startswith(start)]

    def birth_time(self, path: str) -> float | None:
        return self._births.get(path)

    def open_descriptors(self, path: str) -> list[OpenDescriptor]:
        uptime, *texts = os.fsdecode(self._run(_HOLDERS.format(path=shlex.quote(path)))).split("\0")
        return [
            OpenDescriptor.parse(fdinfo, process, real_time.time() - float(uptime.split()[0]))
            for fdinfo, process in zip(texts[::2], texts[1::2], strict=False)
        ]

    def _version(self, path: str) -> tuple[str, int, int, int]:
        status = self._files.get(path)
        return (path, status.st_ino, status.st_size, status.st_mtime_ns) if status else (path, -1, -1, -1)

    def _error(self) -> OSError:
        if not self._problem:  # it was there for one `stat`, and not for the next
            raise FileChanged
        if self._problem in ("No such file or directory", "Not a directory"):
            return OSError(errno.ENOENT, self._problem)
        if self._problem == "Permission denied":
            return OSError(errno.EACCES, self._problem)
        raise Unreadable(Cause.DOWN, f"can't look at {self._typed}: {self._problem}")


def _shell_word(typed: str, *, glob: bool) -> str:
    """An absolute path as one word. Only a leading `~` and, in a glob, the wildcards mean anything to the shell."""
    if home := re.match(r"~[A-Za-z0-9_.-]*/", typed):
        root, typed = home[0], typed[home.end() :]
    else:
        root = "" if typed.startswith("/") else '"$PWD"/'
    if not glob:
        return root + shlex.quote(typed)
    pieces = re.split(r"(\*|\?|\[!?[A-Za-z0-9_.-]+\])", typed)
    return root + "".join(piece if index % 2 else piece and shlex.quote(piece) for index, piece in enumerate(pieces))
