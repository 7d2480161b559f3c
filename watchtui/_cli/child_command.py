"""Running the command after `--` as a child, for `--serve`, so that it gets each of our signals exactly once."""

import asyncio
import os
import signal
import socket
from collections.abc import Callable, Collection
from contextlib import closing, suppress

from watchtui._cli.init_process import PASSED_ON, exit_code_of
from watchtui._cli.loop import diverted_signals
from watchtui._system.threads import in_thread
from watchtui._system.title import set_title

_INTERNAL_ERROR = 70


async def run_child(execute: Callable[[], int], ignored: Collection[int]) -> int:
    """`execute` is called in the new process. If this is cancelled, the command is killed."""
    with closing(_SignalWitness()) as witness:
        pid = _fork(execute)

        def pass_on(number: signal.Signals) -> None:
            with suppress(OSError):  # it has just ended, or it is another user's by now
                if not (witness.has_had(number) and os.getpgid(pid) == os.getpgrp()):
                    os.kill(pid, number)

        with diverted_signals([number for number in PASSED_ON if number not in ignored], pass_on):
            ending = asyncio.ensure_future(in_thread(lambda: os.waitpid(pid, 0)))
            try:
                return exit_code_of((await asyncio.shield(ending))[1])
            except asyncio.CancelledError:
                with suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
                    await ending
                raise


class _SignalWitness:
    """A process in our process group that says whether a signal went to the whole group, as a terminal's does.

    A handler in Python is not told who sent its signal.
    """

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._pid = _fork(lambda: self._answer(theirs.fileno()))

    def has_had(self, number: int) -> bool:
        with suppress(OSError):
            self._socket.send(bytes([number]))
            return self._socket.recv(1) == b"\1"
        return False

    def close(self) -> None:
        self._socket.close()
        os.kill(self._pid, signal.SIGKILL)
        os.waitpid(self._pid, 0)

    @staticmethod
    def _answer(descriptor: int) -> int:
        set_title("signal-witness")  # or `pkill watchtui` would look like a signal to the group
        # If watchtui is killed, its server must see its pipes close.
        os.dup2(descriptor, 0)
        os.closerange(1, os.sysconf("SC_OPEN_MAX"))
        while asked := os.read(0, 1):
            if is_pending := asked[0] in signal.sigpending():
                signal.sigwait([asked[0]])
            os.write(0, bytes([is_pending]))
        return 0


def _fork(work: Callable[[], int]) -> int:
    """The child starts with every signal blocked, so that none reaches the handlers that it has copied from us."""
    before = signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    try:
        if pid := os.fork():
            return pid
        try:
            os._exit(work())
        finally:
            os._exit(_INTERNAL_ERROR)
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
