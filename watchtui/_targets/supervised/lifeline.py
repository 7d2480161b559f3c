"""Tying jobs to this process, so that none outlives it however it ends."""

import asyncio
import os
import subprocess
import tempfile
from contextlib import suppress
from typing import NamedTuple

from watchtui._system.supervisor.folder import RELEASED, UNWATCHED, JobFolder, Segment, segment_name
from watchtui._system.supervisor.masking import mask_if_due
from watchtui._targets.supervised.job_control import end_job

# If this process is killed, a supervisor removes its own folder. This shell removes those of jobs that were over.
_SWEEP = f'read -r _; for job in "$root"/*; do [ -e "$job/{RELEASED}" ] || rm -rf "$job"; done; rmdir "$root"'


class ReleasedJob(NamedTuple):
    """A job that goes on by itself, and the file that has its output."""

    pid: int
    output: str


class Lifeline:
    """A pipe that the supervisors watch, and that the kernel closes when this process ends; and their folders."""

    def __init__(self) -> None:
        self._root = tempfile.mkdtemp(prefix="watchtui-jobs-")
        self.descriptor, self._write_end = os.pipe()
        self._sweeper = subprocess.Popen(
            ["/bin/sh", "-c", _SWEEP],
            cwd="/",
            env={"PATH": os.environ.get("PATH", os.defpath), "root": self._root},
            stdin=self.descriptor,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def folder(self, name: object) -> JobFolder:
        """The temporary folder of one job or stream. `Supervisors.prepare` makes it."""
        return JobFolder(os.path.join(self._root, str(name)))

    def release(self, folder: JobFolder) -> ReleasedJob | None:
        """Let a job outlive this process. None if nothing of it runs, so that there is nothing to let go."""
        if (group := folder.status().group) is None or not group.is_alive():
            return None
        folder.mark(RELEASED)
        folder.mark(UNWATCHED)
        mask_if_due(folder)
        folder.mark(output := segment_name((folder.segments() or [Segment(0, 0)])[-1]))
        return ReleasedJob(group.pid, folder.file(output))

    async def close(self) -> list[JobFolder]:
        """End all that is still tied, and remove its files. Returns the jobs that could not be ended."""
        tied = []
        try:
            with suppress(FileNotFoundError):
                tied = [each for each in map(self.folder, os.listdir(self._root)) if not each.has(RELEASED)]
            gone = await asyncio.gather(*map(end_job, tied))
        finally:
            self._sweeper.kill()
            self._sweeper.wait()
            os.write(self._write_end, b"\n")  # a fork of this process may hold the pipe open too
            os.close(self._write_end)
            os.close(self.descriptor)
            for folder in tied:
                folder.remove_all()
            with suppress(OSError):
                os.rmdir(self._root)
        return [folder for folder, has_gone in zip(tied, gone, strict=True) if not has_gone]
