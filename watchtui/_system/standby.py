"""A command that is started before it is needed, so that nobody has to wait while it loads."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from queue import SimpleQueue

from watchtui._core.reading import MAX_READING_BYTES
from watchtui._system.signals import reset_inherited_signals
from watchtui._system.tether import tethered
from watchtui._system.threads import in_thread


class StandbyCommand:
    """A command that waits for its stdin. It is killed if this process dies."""

    def __init__(self, argv: Sequence[str], *, folder: str, env: Mapping[str, str], umask: int | None) -> None:
        """Raises RuntimeError if there is no thread left."""
        reset_inherited_signals()
        self._stdin: SimpleQueue[bytes | None] = SimpleQueue()
        self._process: subprocess.Popen[bytes] | None = None
        self._killed = False
        self._output = in_thread(lambda: self._run(argv, folder, env, umask))

    async def finish(self, stdin: bytes) -> bytes | None:
        """Its stdout and stderr together. None if it failed, printed too much, or did not wait for `stdin`."""
        self._stdin.put(stdin)
        try:
            return await self._output
        finally:
            self.kill()

    def kill(self) -> None:
        self._killed = True
        if self._process and self._process.returncode is None:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._stdin.put(None)

    def _run(self, argv: Sequence[str], folder: str, env: Mapping[str, str], umask: int | None) -> bytes | None:
        signal.pthread_sigmask(signal.SIG_SETMASK, ())  # the command inherits what this thread blocks
        with (
            contextlib.suppress(OSError, ValueError),
            subprocess.Popen(
                argv,
                cwd=folder,
                env=env,
                umask=-1 if umask is None else umask,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            ) as process,
            tethered(process.pid),
        ):
            self._process = process
            assert process.stdin and process.stdout
            if (stdin := self._stdin.get()) is not None and not self._killed and process.poll() is None:
                with process.stdin:
                    process.stdin.write(stdin)
                if len(output := process.stdout.read(MAX_READING_BYTES + 1)) <= MAX_READING_BYTES:
                    return output if process.wait() == 0 else None
            self.kill()
        return None
