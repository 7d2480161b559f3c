"""Standard streams that are closed or full."""

import os
import subprocess

import pytest

from tests.support.program import COMMAND

COMMANDS = ["status", "status --json", "--help", "--version", "list --help", "doctor", "completion bash"]


def run(program, arguments, redirection="", **streams):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *COMMAND, *arguments.split()]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    done = subprocess.run(command, env=program.env, cwd=program.folder, text=True, timeout=60, **streams)
    return done.returncode, done.stderr


@pytest.fixture
def unread_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("arguments", COMMANDS)
def test_a_reader_that_has_left_ends_a_command_in_silence(program, unread_pipe, arguments):
    assert run(program, arguments, stdout=unread_pipe) == (141, "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("arguments", COMMANDS)
def test_a_full_disk_under_stdout_is_named(program, arguments):
    assert run(program, arguments, ">/dev/full") == (74, "watchtui: can't write to stdout: No space left on device\n")


@pytest.mark.parametrize(
    "arguments", ["status", "--help", "add --no-start --file . --timeout 9", "wait --file . --timeout 9"]
)
def test_closed_descriptors_change_no_exit_code(program, arguments):
    assert run(program, arguments, "<&- >&- 2>&-") == (0, "")


@pytest.mark.parametrize(("arguments", "code"), [("list", 0), ("show 7", 2)])
def test_a_stderr_that_nobody_reads_changes_no_exit_code(program, unread_pipe, arguments, code):
    assert run(program, arguments, stderr=unread_pipe) == (code, None)
