"""`watchtui demo`: the real dashboard over throwaway jobs, in a home that goes when it quits."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

from watchtui._home.paths import Home


@click.command("demo")
def command() -> int:
    """Try the dashboard on a short, simulated change night.

    A release deploys to its canary and asks you whether to go on. Approve, and one host fails and all is rolled back;
    retry, and it holds. Beside it a backup prints its progress, one host of a fleet is late, and other watches hold,
    fail, time out and are blocked. Your own watches and config are not touched, and nothing is left behind.

    \b
    Example:
      watchtui demo
    """
    import asyncio

    from watchtui._cli.demo.jobs import running_jobs
    from watchtui._cli.demo.watches import add_watches, end_jobs
    from watchtui._ui.launch import run_dashboard

    with _throwaway_home() as home, running_jobs(home.state) as addresses:
        asyncio.run(add_watches(home, addresses))
        code = run_dashboard(home, hand_over=False)
        asyncio.run(end_jobs(home))
        return code


@contextmanager
def _throwaway_home() -> Iterator[Home]:
    import subprocess
    import tempfile

    folder = os.environ["WATCHTUI_HOME"] = tempfile.mkdtemp(prefix="watchtui-demo-")
    # The folder holds a copy of the environment, so it must go however we end, even by kill -9. This child sweeps up
    # as soon as its stdin closes, and in a session of its own it hears of no Ctrl+C or hang-up. It tries twice,
    # since a job's supervisor may be writing its last file.
    script = 'read -r _; rm -rf -- "$1" 2>/dev/null || { sleep 1; rm -rf -- "$1"; }'
    sweeper = ["/bin/sh", "-c", script, "sh", folder]
    with subprocess.Popen(sweeper, stdin=subprocess.PIPE, start_new_session=True):
        yield Home(folder, folder)
