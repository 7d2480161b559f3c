import base64
import os

import pytest

from tests.support.dashboard import opened
from tests.support.program import COMMAND
from tests.support.waiting import eventually
from watchtui._home.paths import Home
from watchtui._store.database import open_database
from watchtui._ui import clipboard


def test_a_receipt_copied_in_tmux_reaches_its_buffer(pane, program):
    (program.folder / "report").touch()
    program.add("--wait", name="café report", file="report", timeout="1m")
    pane.start().shows("café report")
    pane.keys("Enter")
    pane.shows("copy receipt")
    pane.keys("c")
    pane.shows("tmux's buffer")
    assert pane.tmux("show-buffer") + "\n" == program.run("show", 1).out


def test_outside_tmux_it_is_sent_to_the_terminal(pane, program):
    (program.folder / "report").touch()
    program.add("--wait", file="report", timeout="1m")
    pane.start_command(["env", "-u", "TMUX", *COMMAND]).shows("report")
    written = program.folder / "written"
    pane.tmux("pipe-pane", f"cat > {written}")
    pane.keys("c")
    sequence = b"\x1b]52;c;" + base64.b64encode(program.run("show", 1).out.rstrip("\n").encode()) + b"\a"
    eventually(lambda: written.exists() and sequence in written.read_bytes())


@pytest.mark.parametrize(
    ("tmux", "toast"),
    [
        ('[ "$2" != -w ]', "too old to reach the clipboard"),
        ("exit 1", "may not have been copied"),
        ("exec sleep 60", "may not have been copied"),
    ],
)
async def test_the_toast_is_honest_when_tmux_is_old_refuses_or_hangs(tmp_path, monkeypatch, tmux, toast):
    (tmp_path / "tmux").write_text(f"#!/bin/sh\n{tmux}\n")
    (tmp_path / "tmux").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setenv("TMUX", str(tmp_path / "socket"))
    if "sleep" in tmux:
        monkeypatch.setattr(clipboard, "_TMUX_SECONDS", 0.1)
    async with open_database(Home.find()) as database, opened(database) as dashboard:
        dashboard.app.copy_text("text", "the receipt")
        await dashboard.toasted(toast)
