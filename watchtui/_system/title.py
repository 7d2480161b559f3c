"""This process's command line, as `ps` and `pgrep -f` see it."""

import os


def set_title(title: str) -> None:
    # Without this, the library overwrites what /proc/PID/environ shows. It must not reach any command.
    os.environ["SPT_NOENV"] = "1"
    try:
        from setproctitle import setproctitle

        setproctitle(title)
    finally:
        del os.environ["SPT_NOENV"]
