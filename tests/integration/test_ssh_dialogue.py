"""The dialogue against real OpenSSH and a real shell."""

import json
import subprocess

import pytest

from tests.support.servers.daemon import daemon, scratch
from tests.support.servers.locating import find
from watchtui._connectors.protocols.ssh import converse, read_dialogue
from watchtui._core.reading import Cause
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.secrets import Secrets
from watchtui._targets.target import Context


@pytest.fixture
def env(sshd, tmp_path):
    return sshd.furnish(tmp_path)


@pytest.fixture
def talk(sshd, env, tmp_path):
    async def talk(block, **args):
        values = {"host": "127.0.0.1", "port": str(sshd.port), "username": sshd.user, **args}
        context = Context(str(tmp_path), env, Secrets(Environment(str(tmp_path), env), Config))
        return await converse(read_dialogue(block), {f"args.{name}": values[name] for name in values}.get, context)

    return talk


async def test_commands_run_on_a_pty_and_a_question_is_answered(talk):
    block = {
        "commands": ["tty", "printf 'Go on? (y/N) '; read reply; echo \"got $reply\"", "exit"],
        "auto_answer": [{"match": r"\(y/n\)", "send": "yes"}],
        "capture": {"tty": "^/dev/", "reply": r"^got (\w+)$"},
    }
    assert json.loads((await talk(block)).text)["captured"] == {"tty": "/dev/", "reply": "y"}


async def test_an_argument_runs_nothing_and_a_long_echo_decides_nothing(talk, tmp_path):
    value = f"{'long ' * 200}'; touch {tmp_path}/made $(touch {tmp_path}/made)"
    reading = await talk({"commands": ["echo {args.value} # broken"], "fail_when": "broken"}, value=value)
    assert json.loads(reading.text)["output"] == value
    assert not (tmp_path / "made").exists()


async def test_a_key_in_the_agent_logs_in(talk, sshd, env, tmp_path):
    (tmp_path / ".ssh/id_ed25519").unlink()
    with scratch("agent") as folder:
        env["SSH_AUTH_SOCK"] = str(socket := folder / "socket")
        assert (await talk({"commands": ["echo in"]})).failure.cause is Cause.DENIED
        with daemon([find("ssh-agent"), "-D", "-a", socket], folder, ready=socket.exists):
            subprocess.run([find("ssh-add"), "-q", sshd.client_key], env=env, check=True)
            assert json.loads((await talk({"commands": ["echo in"]})).text)["output"] == "in"


async def test_a_hashed_known_hosts_is_read_and_an_unknown_host_is_refused(talk, tmp_path):
    known_hosts = tmp_path / ".ssh/known_hosts"
    subprocess.run([find("ssh-keygen"), "-H", "-f", known_hosts], check=True, capture_output=True)
    assert (await talk({"commands": ["true"]})).failure is None
    known_hosts.write_text("")
    assert (await talk({"commands": ["true"]})).failure.cause is Cause.DENIED
