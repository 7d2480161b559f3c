"""A command's verdict does not depend on how watchtui, or its runner, happened to be started."""

import json
import os
import signal
import subprocess
import sys
import uuid
from contextlib import contextmanager

from tests.support.outcomes import DONE, OUT_OF_POLLS, ending, verdict_of
from tests.support.program import COMMAND
from tests.support.waiting import eventually
from watchtui._home.config import Config, SecretSource
from watchtui._home.environment import Environment, load_environment, save_environment
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets

REPORT_SIGNALS = """
from signal import *
print([getsignal(n) is SIG_IGN for n in (SIGHUP, SIGINT, SIGQUIT, SIGTERM)].count(True), len(pthread_sigmask(0, ())))
"""


@contextmanager
def umask(mask):
    before = os.umask(mask)
    try:
        yield
    finally:
        os.umask(before)


def wait_with_odd_signals(program, **keys):
    def odd_signals():
        for number in (signal.SIGCHLD, signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGALRM])

    argv = [*COMMAND, "wait", "--json", "-f", program.definition({**keys, "max_polls": 1})]
    return json.loads(subprocess.run(argv, env=program.env, preexec_fn=odd_signals, capture_output=True).stdout)


def test_an_exit_code_is_right_with_sigchld_ignored(program):
    assert wait_with_odd_signals(program, command="exit 7", until="command.exit_code == 7")["state"] == "done"


def test_a_command_inherits_no_ignored_or_blocked_signal(program):
    record = wait_with_odd_signals(program, command={"run": [sys.executable, "-c", REPORT_SIGNALS]})
    assert record["last"]["_raw"].strip() == "0 0"


def test_a_detached_runners_commands_ignore_no_signal(program):
    watch = program.add(command={"run": [sys.executable, "-c", REPORT_SIGNALS]}, match="^0 0$", max_polls=1)
    assert verdict_of(program, watch) == DONE


def test_commands_and_actions_have_the_umask_of_whoever_added_the_watch(program):
    with umask(0o077):
        program.add(file="never", timeout="5m")
    with umask(0o002):
        watch = program.add(command="umask", match="^0*2$", max_polls=1, on_done={"run": ["touch", "made"]})
    assert verdict_of(program, watch) == DONE
    eventually((program.folder / "made").exists)
    assert (program.folder / "made").stat().st_mode & 0o777 == 0o664


def test_a_tool_has_that_umask_too(program):
    tool = {"description": "Make a file", "command": ["touch", "made"]}
    program.connector("maker", {"id": "maker", "tools": {"make": tool}})
    with umask(0o077):
        program.add(file="never", timeout="5m")
    with umask(0o002):
        program.add(command="true", max_polls=1, on_done={"tool": "maker.make"})
    eventually((program.folder / "made").exists)
    assert (program.folder / "made").stat().st_mode & 0o777 == 0o664


async def test_a_secrets_command_has_that_umask_too(tmp_path):

    config = Config(secrets={"mask": SecretSource("command", "umask")})
    secrets = Secrets(Environment(str(tmp_path), os.environ, umask=0o027), lambda: config)
    assert int(await secrets.fill("{secret.mask}"), 8) == 0o027


def test_surroundings_that_were_kept_without_a_umask_still_load(tmp_path):
    home = Home(str(tmp_path), str(tmp_path))
    name = save_environment(home, Environment("/", {}, umask=0))
    assert load_environment(home, name).umask == 0
    (tmp_path / "surroundings" / name).write_text('{"folder": "/", "env": {}, "hidden": {}}')
    assert load_environment(home, name) == Environment("/", {}, umask=None)


def test_pgrep_does_not_find_watchtuis_own_command_line(program):
    command = f"pgrep -f {uuid.uuid4().hex}"
    result = program.run("wait", "--json", "--command", command, "--until", "command.exit_code == 0", "--max-polls", 1)
    assert ending(result) == OUT_OF_POLLS


def test_a_command_that_is_killed_says_so_and_keeps_its_output(program):
    result = program.wait(command="echo ready; exec sleep 600", poll_timeout=2, max_polls=1)
    assert "killed" in result.record["error"] and result.record["output"] == "ready"
    assert all(words in result.record["detail"] + result.err for words in ("run again", "exec", "stream"))
