"""The dashboard as a process, on real terminals that misbehave."""

import os
import pty
import re
import select
import signal
import subprocess
import sys
import termios
from contextlib import suppress

import pytest

from tests.support.program import COMMAND
from tests.support.waiting import alive, eventually
from tests.support.web import HANG


class Terminal:
    """A pty that is not the dashboard's controlling terminal, so closing it sends no signal."""

    def __init__(self, program):
        self._program = program
        self.master, self.slave = pty.openpty()
        termios.tcsetwinsize(self.slave, (36, 120))
        self.output = b""

    def start(self, command=COMMAND, **env):
        env = self._program.env | {"TERM": "xterm-256color"} | env
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), self.slave)
        self.process = subprocess.Popen(command, env=env, start_new_session=True, **streams)

    def read(self):
        while select.select([self.master], [], [], 0)[0]:
            self.output += os.read(self.master, 65536)
        return self.output

    def shows(self, text):
        eventually(lambda: text.encode() in self.read())

    def stall(self):
        termios.tcflow(self.slave, termios.TCOOFF)


@pytest.fixture
def terminal(program):
    terminal = Terminal(program)
    yield terminal
    terminal.process.kill()
    terminal.process.wait()
    for descriptor in (terminal.master, terminal.slave):
        with suppress(OSError):
            os.close(descriptor)


@pytest.fixture
def flag(program):
    """The file that watch 1 waits for. Nothing polls it yet."""
    path = program.folder / "flag"
    program.add("--no-start", name="rollout", file=path, every=0.1, timeout="5m", message="Zebra up")
    return path


def assert_handed_over(program, flag):
    flag.touch()
    eventually(lambda: program.show(1)["state"] == "done")


def test_a_verdict_is_toasted_rings_the_bell_and_sets_the_title(program, pane, flag):
    pane.start().shows("rollout", "runner: here")
    assert program.runner() == pane.pid
    flag.touch()
    pane.shows("█ rollout: Zebra up")
    eventually(lambda: pane.variable("window_bell_flag") == "1")
    assert pane.variable("pane_title") == "watchtui: 0 active, 1 unseen"
    assert program.record("status")["unseen"] == 1


def test_quitting_says_that_watches_go_on_and_they_do(program, pane, flag):
    pane.start().shows("rollout")
    pane.keys("q")
    assert pane.exit_code() == 0
    assert "1 watch goes on in the background" in pane.tmux("capture-pane", "-p", "-S", "-5")
    assert (pane.variable("alternate_on"), pane.variable("pane_title").startswith("watchtui")) == ("0", False)
    assert_handed_over(program, flag)


def test_quitting_waits_for_a_running_action_and_says_so(program, terminal):
    script = "touch started; until [ -e go ]; do sleep 0.1; done; touch finished"
    program.add("--no-start", file=program.folder, timeout="1m", on_done={"run": ["sh", "-c", script]})
    terminal.start()
    eventually((program.folder / "started").exists)
    os.write(terminal.master, b"q")
    terminal.shows("Waiting for 1 running action")
    (program.folder / "go").touch()
    assert terminal.process.wait(20) == 0
    assert (program.folder / "finished").exists()


def test_ctrl_c_while_a_message_holds_up_quitting_still_hands_over(program, terminal, web, flag):
    web.script("/hook", HANG)
    program.config(channels={"ops": f"json://{web.address}/hook?rto=25"})
    program.add("--no-start", file=program.folder, timeout="1m", notify="ops")
    terminal.start()
    eventually(lambda: web.requests("/hook"))
    os.write(terminal.master, b"q")
    terminal.shows("Waiting for the last results")
    eventually(lambda: terminal.process.send_signal(signal.SIGINT) or terminal.process.poll() is not None)
    eventually(lambda: program.runner() not in (None, terminal.process.pid))


def test_a_viewer_names_the_runner_and_takes_over_when_it_goes(program, pane, flag):
    runner = program.start("run")
    eventually(lambda: program.runner() == runner.pid)
    pane.start().shows(f"runner: pid {runner.pid}")
    runner.signal(signal.SIGKILL)
    pane.shows("runner: here")


def test_a_hang_up_hands_the_watches_over(program, pane, flag):
    pane.start().shows("runner: here")
    pane.hang_up()
    eventually(lambda: not alive(pane.pid))
    assert_handed_over(program, flag)


def test_a_terminal_that_vanishes_without_a_signal_hands_the_watches_over(program, terminal, flag):
    terminal.start()
    terminal.shows("runner: here")
    os.close(terminal.master)
    assert terminal.process.wait(20) == 128 + signal.SIGHUP
    assert_handed_over(program, flag)


def test_a_terminal_that_stops_reading_stops_nothing_and_catches_up(program, terminal, flag):
    program.add("--no-start", name="doomed", file="never", timeout="5m")
    terminal.start()
    terminal.shows("runner: here")
    terminal.stall()
    os.write(terminal.master, b"?q" * 30 + b"jxy")
    eventually(lambda: program.show(2)["state"] == "cancelled", 60)
    flag.touch()
    eventually(lambda: program.show(1)["state"] == "done")
    termios.tcflow(terminal.slave, termios.TCOON)
    terminal.shows("Zebra up")


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_ends_it_even_while_the_terminal_is_stalled(program, terminal, flag, number):
    terminal.start()
    terminal.shows("runner: here")
    terminal.stall()
    os.write(terminal.master, b"?q" * 20)
    terminal.process.send_signal(number)
    assert terminal.process.wait(20) == 128 + number
    assert_handed_over(program, flag)


def test_bytes_that_are_not_utf8_do_no_harm(terminal):
    terminal.start()
    terminal.shows("No watches yet")
    os.write(terminal.master, b"\xff\xfe\xe9?")
    terminal.shows("esc closes")


def test_a_crash_shows_no_secret_and_no_traceback_and_still_hands_over(program, terminal, flag):
    script = """
from watchtui.__main__ import _main
from watchtui._ui.main.commands import Commands
def crash(self, token="hunter2"):
    raise KeyError(token)
Commands.help = crash
_main()
"""
    terminal.start([sys.executable, "-c", script])
    terminal.shows("runner: here")
    os.write(terminal.master, b"?")
    terminal.shows("internal error (KeyError")
    assert terminal.process.wait(20) != 0
    assert not re.search(b"hunter2|Traceback", terminal.read())
    assert termios.tcgetattr(terminal.slave)[3] & termios.ECHO
    assert_handed_over(program, flag)


def test_a_deleted_database_is_reported_in_the_header(program, pane):
    pane.start().shows("runner: here")
    (program.home / "watchtui.db").unlink()
    eventually(lambda: "was deleted or replaced" in " ".join(pane.screen().split()))


@pytest.mark.parametrize(
    ("env", "forbidden"),
    [({"NO_COLOR": "1"}, rb"[349][0-8]|10[0-7]"), ({"TERM": "screen", "COLORTERM": ""}, rb"[34]8")],
    ids=["no colour", "sixteen colours"],
)
def test_only_the_colours_that_the_terminal_has_are_sent(terminal, flag, env, forbidden):
    terminal.start(**env)
    terminal.shows("why not yet")
    codes = {code for codes in re.findall(rb"\x1b\[([0-9;]+)m", terminal.output) for code in codes.split(b";")}
    assert b"1" in codes
    assert [code for code in codes if re.fullmatch(forbidden, code)] == []


def test_without_a_terminal_it_says_so(program):
    result = program.run()
    assert result.code == 2
    assert "needs a terminal" in result.err


def test_a_key_clash_is_refused_before_the_screen_opens(program, terminal):
    program.config(keys={"cancel": "c"})
    terminal.start()
    terminal.shows('config.yaml: keys: "c" is the key of both')
    assert terminal.process.wait(20) == 2
