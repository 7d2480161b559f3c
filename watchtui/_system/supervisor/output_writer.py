"""Writing a command's output to a bounded series of files."""

import os
from collections import deque
from contextlib import suppress

from watchtui._system.supervisor.folder import READ_UP_TO, JobFolder, Segment, segment_name

MAX_KEPT_BYTES = 100_000_000
# A segment ends at the first line's end past this size. With no line's end in sight, it ends at the next.
_SEGMENT_BYTES, _LONGEST_SEGMENT = 3_000_000, 4_200_000
# Room is left for the segment that is being written, and for a copy of one that is being masked.
_CLOSED_BYTES = MAX_KEPT_BYTES - 2 * _LONGEST_SEGMENT - 1_000_000
_MAX_SEGMENTS = 100
# How far a stream may get ahead of its reader. As much again is kept behind the reader, whose stored place may lag.
_SEGMENTS_AHEAD = 10


class OutputWriter:
    """Appends to the newest segment and removes the oldest. What can't be written is dropped, and never waited for."""

    def __init__(self, folder: JobFolder) -> None:
        self._folder = folder
        self._closed = deque((each, os.path.getsize(folder.file(segment_name(each)))) for each in folder.segments())
        last = self._closed[-1][0] if self._closed else Segment(-1, -1)
        self._segment = Segment(last.number + 1, last.run + 1)
        self._descriptor: int | None = None
        self._size = 0
        self.lost_output = False

    def write(self, data: bytes) -> None:
        if self._size + len(data) >= _SEGMENT_BYTES:
            end = data.rfind(b"\n") + 1
            if not end and self._size + len(data) >= _LONGEST_SEGMENT - 100_000:
                end = data.rfind(b"\r") + 1 or len(data)
            if end:
                self._append(data[:end])
                self._next_segment()
                data = data[end:]
        self._append(data)

    def is_far_ahead(self) -> bool:
        """Whether a stream must be made to wait for its reader."""
        if self._size > 100_000 or self._segment.number < _SEGMENTS_AHEAD:  # once in each segment is enough
            return False
        return self._segment.number - int(self._folder.read(READ_UP_TO) or 0) >= _SEGMENTS_AHEAD

    def finish(self) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.fsync(self._descriptor)

    def _append(self, data: bytes) -> None:
        try:
            while data:
                if self._descriptor is None:
                    self._make_room()
                    self._descriptor = self._folder.open(segment_name(self._segment), os.O_WRONLY | os.O_APPEND)
                written = os.write(self._descriptor, data)
                self._size, data = self._size + written, data[written:]
        except OSError:
            self.lost_output = True
            if self._size:
                self._next_segment()
            elif self._descriptor is not None:
                os.close(self._descriptor)
                self._descriptor = None
                self._folder.remove(segment_name(self._segment))
            # The number that is left out tells a reader of the gap.
            self._segment = self._segment._replace(number=(self._closed[-1][0].number if self._closed else -1) + 2)

    def _next_segment(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._closed.append((self._segment, self._size))
            self._segment = self._segment._replace(number=self._segment.number + 1)
        self._descriptor, self._size = None, 0

    def _make_room(self) -> None:
        while len(self._closed) >= _MAX_SEGMENTS or sum(size for _, size in self._closed) > _CLOSED_BYTES:
            self._folder.remove(segment_name(self._closed.popleft()[0]))
