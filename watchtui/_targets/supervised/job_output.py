"""All that a job or a stream has printed, masked, as `watchtui output` shows it."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import closing
from typing import BinaryIO

from watchtui._system import real_time
from watchtui._system.supervisor.folder import SEGMENTS, JobFolder, Segment, segment_name
from watchtui._system.supervisor.masking import mask_of, masked
from watchtui._targets.supervised.job_control import FolderChanges

_BLOCK_BYTES = 256 * 1024
# An unfinished line is shown once it has stood still for this long. Before that it may end in half a secret.
_STILL_SECONDS = 2
# Between two reads, so that a job that prints without pause costs little.
_PAUSE_SECONDS = 0.02


async def follow_output(folder: JobFolder) -> AsyncIterator[bytes | None]:
    """All that a started job prints, as `JobOutput.new_blocks` gives it, until the job is over."""
    with closing(JobOutput(folder)) as output, closing(FolderChanges(folder, SEGMENTS)) as changes:
        while True:
            is_over = changes.status().is_over
            for block in output.new_blocks(final=is_over):
                yield block
                await asyncio.sleep(0)
            if is_over:
                return
            await asyncio.sleep(_PAUSE_SECONDS)
            await changes.wait()


class JobOutput:
    """Reads on from where it stopped. Close it to let go of the file that it is in."""

    def __init__(self, folder: JobFolder) -> None:
        self._folder = folder
        self._mask = mask_of(folder)
        self._number = -1
        # It stays open, since masking puts a file with other offsets in its place.
        self._file: BinaryIO | None = None
        self._unfinished = b""
        self._last_read_at = real_time.monotonic()

    def new_blocks(self, *, final: bool) -> Iterator[bytes | None]:
        """What has come since the last call. None stands where output was dropped."""
        segments = [each for each in self._folder.segments() if each.number > self._number]
        if self._file is None:
            self._mask = mask_of(self._folder)  # the folder may have been made only now
        for segment in segments:
            yield from self._rest_of_file(final=True)
            expected = self._number + 1
            if self._open(segment) and segment.number != expected:
                yield None
        yield from self._rest_of_file(final=final)

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def _open(self, segment: Segment) -> bool:
        self.close()
        try:
            self._file = open(self._folder.file(segment_name(segment)), "rb")  # noqa: SIM115 - see `close`
        except FileNotFoundError:
            return False
        self._number = segment.number
        return True

    def _rest_of_file(self, *, final: bool) -> Iterator[bytes]:
        while self._file and (block := self._file.read(_BLOCK_BYTES)):
            self._last_read_at, block = real_time.monotonic(), self._unfinished + block
            end = max(block.rfind(b"\n"), block.rfind(b"\r")) + 1
            self._unfinished = block[end:]
            if end:
                yield masked(block[:end], self._mask)
        if self._unfinished and (final or real_time.monotonic() - self._last_read_at >= _STILL_SECONDS):
            block, self._unfinished = self._unfinished, b""
            yield masked(block, self._mask)
