"""Being process 1, as in a container. The kernel gives that process every orphan, and drops signals it doesn't handle.

So process 1 only reaps and passes signals on, and a child of it does the work, as an ordinary process.
"""

import os
import signal
import sys
from collections.abc import Sequence

ENDING_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
PASSED_ON = (*ENDING_SIGNALS, signal.SIGUSR1, signal.SIGUSR2, signal.SIGALRM, signal.SIGWINCH)
_SI_KERNEL = 0x80

# In the child: where it tells process 1 how many of the last arguments are a command to become.
_pipe_to_init: int | None = None


def fork_worker() -> list[str]:
    """The child gets an empty list. Process 1 exits with the child's code, or gets the command to become."""
    global _pipe_to_init
    awaited = {*PASSED_ON, signal.SIGCHLD}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)  # if it is ignored, exit codes are thrown away
    has_terminal = _has_terminal()
    reading, writing = os.pipe()
    worker = os.fork()
    if worker:
        os.close(writing)
        code = _reap_until_end_of(worker, awaited, has_terminal)
        os.set_blocking(reading, False)
        try:
            count = int(os.read(reading, 32))
        except (BlockingIOError, ValueError):
            sys.exit(code)
        for number in signal.sigpending().intersection(ENDING_SIGNALS):
            if signal.getsignal(number) != signal.SIG_IGN:
                sys.exit(128 + number)
    signal.signal(signal.SIGCHLD, on_child)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    os.close(reading)
    if worker:
        return sys.argv[-count:]
    if not has_terminal:
        os.setpgid(0, 0)  # or a signal to the group would come twice: directly, and through process 1
    _pipe_to_init = writing
    return []


def hand_over(arguments: Sequence[str]) -> None:
    """Exit, and let process 1 become the command that ends the command line. Returns if there is no such parent."""
    if _pipe_to_init is not None:
        os.write(_pipe_to_init, b"%d" % len(arguments))
        os._exit(0)


def exit_code_of(wait_status: int) -> int:
    """As a shell gives it: 128 plus the number of a signal that ended the process."""
    code = os.waitstatus_to_exitcode(wait_status)
    return code if code >= 0 else 128 - code


def _reap_until_end_of(worker: int, awaited: set[signal.Signals], has_terminal: bool) -> int:
    while True:
        received = signal.sigwaitinfo(awaited)
        if received.si_signo == signal.SIGCHLD:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == worker:
                    return exit_code_of(ended[1])
        # A key's signal has reached the worker too, but a hang-up goes to the session's leader alone.
        elif not (has_terminal and received.si_code == _SI_KERNEL and received.si_signo != signal.SIGHUP):
            os.kill(worker, received.si_signo)


def _has_terminal() -> bool:
    try:
        os.close(os.open("/dev/tty", os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True
