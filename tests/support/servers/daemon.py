"""What the real servers share: a scratch folder, and a process that lives for a `with` block."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx

import watchtui
from tests.support.processes import family, kill
from tests.support.program import clean_environment

START_SECONDS = 120


@contextmanager
def scratch(name):
    with tempfile.TemporaryDirectory(prefix=f"watchtui-{name}-") as folder:
        yield Path(folder)


@contextmanager
def daemon(argv, folder, ready):
    """Run a server in `folder`, once `ready()` is true. If it doesn't start, the error holds its output."""
    name = Path(argv[0]).name
    log = folder / f"{name}.out"
    with log.open("wb") as output:
        process = subprocess.Popen(
            [str(word) for word in argv],
            cwd=folder,
            env=clean_environment(),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )

    try:
        _wait_until_ready(name, process, ready, log)
        yield process
    finally:
        if process.poll() is None:
            kill(family(process.pid))
        process.wait()


def _wait_until_ready(name, process, ready, log):
    """Tests signal the process and read its log, so it is not left to `watchtui.serving`."""

    def state():
        return {"exited": process.poll() is not None, "is_ready": process.returncode is None and bool(ready())}

    try:
        watchtui.wait(call=state, until="is_ready", fail_when="exited", name=name, every=0.1, timeout=START_SECONDS)
    except watchtui.NotHeld as error:
        error.add_note(f"exit code {process.returncode}; its output:\n{log.read_text()[-4000:]}")
        raise


def client(base_url, **options):
    """An HTTP client that goes through no proxy."""
    return httpx.Client(base_url=base_url, trust_env=False, timeout=30, **options)


def answers(http, path):
    try:
        return http.get(path).is_success
    except httpx.TransportError:
        return False
