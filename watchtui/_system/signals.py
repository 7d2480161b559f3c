"""Resetting the ignored signals that this process inherited, so that its commands do not inherit them."""

import functools
import signal
import threading

# Popen restores the first two by itself. The others need a terminal, which no command has, and with a handler a write
# to our own terminal would be retried for ever.
_LEFT_ALONE = (signal.SIGPIPE, signal.SIGXFSZ, signal.SIGTTIN, signal.SIGTTOU)


def reset_inherited_signals() -> None:
    """What this process ignored it still ignores, but its children don't. Only the main thread can do this."""
    if threading.current_thread() is threading.main_thread():
        _reset()


def is_ignored(number: signal.Signals) -> bool:
    return signal.getsignal(number) in (signal.SIG_IGN, _ignore)


@functools.cache
def _reset() -> None:
    for number in signal.valid_signals():
        if number not in _LEFT_ALONE and signal.getsignal(number) is signal.SIG_IGN:
            # With SIGCHLD ignored the kernel discards exit codes, and Popen then reports 0.
            signal.signal(number, signal.SIG_DFL if number == signal.SIGCHLD else _ignore)


def _ignore(*_: object) -> None:
    """Unlike SIG_IGN, a handler does not pass to a program that is started."""
