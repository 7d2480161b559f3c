import asyncio
import json
import socket
import sys

import asyncssh
import pytest

from tests.support.appliance import HANG_UP, Appliance, Ask
from tests.support.waiting import free_port, soon
from watchtui._connectors.protocols import ssh
from watchtui._connectors.protocols.ssh import converse, read_dialogue
from watchtui._core.errors import Refusal
from watchtui._core.reading import Cause
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.secrets import Secrets
from watchtui._targets.target import Context

VERSION = {"commands": ["show version"], "capture": {"build": "build([0-9]+)"}}
YES = [{"match": r"\(y/?n\)|\(yes/no\)|reboot the system|want to continue", "send": "yes"}]


@pytest.fixture
def appliance():
    with Appliance() as appliance:
        yield appliance


@pytest.fixture
def secrets(appliance, tmp_path):
    return Secrets(Environment(str(tmp_path), appliance.furnish(tmp_path) | {"PIN": "pin-90210"}), Config)


@pytest.fixture
def talk(appliance, secrets):
    async def talk(block, args=None, **settings):
        settings = {name: getattr(appliance, name) for name in ("host", "port", "username", "password")} | settings
        values = {f"settings.{name}": str(value) for name, value in settings.items() if value}
        values |= {f"args.{name}": value for name, value in (args or {}).items()}
        context = Context(secrets.environment.folder, secrets.environment.env, secrets)
        return await converse(read_dialogue({"prompt_regex": r"#[ \t]*$", **block}), values.get, context)

    return talk


def result(reading):
    assert reading.failure is None
    return json.loads(reading.text)


def failure(reading, cause):
    assert reading.text is None
    assert reading.failure.cause is cause, reading
    return reading.failure.text


async def test_the_result_is_the_replies_without_greeting_echo_or_prompt(talk, appliance):
    assert result(await talk(VERSION | {"fail_when": "failed"})) == {
        "output": "Firmware: LabOS 7.6 build6956\nSerial: LAB-0042",
        "captured": {"build": "6956"},
    }
    await soon(lambda: not appliance.connected)


async def test_an_upgrade_is_confirmed_once_and_captures_from_its_command(talk, appliance):
    block = {
        "commands": ["install {args.image}", "exit"],
        "auto_answer": YES,
        "done_when": "image installed",
        "capture": {"target": "build([0-9]+)", "rebooted": "Rebooting", "absent": "nowhere"},
    }
    reading = await talk(block, {"image": "/img/os-build6957.out"})
    assert result(reading)["captured"] == {"target": "6957", "rebooted": "Rebooting"}
    assert appliance.typed == ["install /img/os-build6957.out", "y"]


async def test_yes_is_spelled_as_each_question_asks(talk, appliance):
    appliance.replies["wipe"] = [Ask("Sure? (yes/no) ", "yes"), Ask("Really? (y/n)\n"), Ask("(Y/N)"), "Wiped\n"]
    assert "Wiped" in result(await talk({"commands": ["wipe"], "auto_answer": YES}))["output"]


async def test_a_question_before_the_first_prompt_is_answered_with_a_secret(talk, appliance, secrets):
    appliance.greeting = [Ask("PIN: ", "pin-90210")]
    assert result(await talk(VERSION | {"auto_answer": {"match": "pin:", "send": "{env.PIN}"}}))["captured"]
    assert appliance.typed[0] == "pin-90210"
    assert secrets.mask.text("pin-90210") == "***"


async def test_a_number_that_arrives_in_pieces_is_captured_whole(talk, appliance):
    appliance.replies["show version"] = ["\x1b[1mbuild69", 0.5, "57\x1b[0m\nSerial: X1\n"]
    block = VERSION | {"done_when": "build[0-9]+", "capture": {"build": "build([0-9]+)", "serial": "^Serial: (.*)$"}}
    assert result(await talk(block))["captured"] == {"build": "6957", "serial": "X1"}


async def test_the_echo_of_a_command_is_no_success(talk):
    reading = await talk({"commands": ["await finished"], "done_when": "finished", "timeout_sec": 3})
    assert "3s passed before done_when matched" in failure(reading, Cause.DOWN)


async def test_fail_when_outranks_done_when_and_stops_the_commands(talk, appliance):
    appliance.replies["copy"] = ["Copied\nerror: no space left\n"]
    reading = await talk({"commands": ["copy", "reboot"], "done_when": "Copied", "fail_when": "^Error"})
    assert failure(reading, Cause.DOWN) == "fail_when matched: error: no space left"
    assert appliance.typed == ["copy"]


@pytest.mark.parametrize(
    ("commands", "success_on_close", "succeeds"),
    [
        (["reboot"], True, True),
        (["reboot", "exit"], True, True),
        (["reboot"], False, False),
        (["reboot", "show version"], True, False),
        (["show version", "exit"], False, True),
    ],
)
async def test_a_closed_connection_is_success_only_if_expected(talk, appliance, commands, success_on_close, succeeds):
    appliance.replies["reboot"] = ["Bye\n", HANG_UP]
    reading = await talk({"commands": commands, "success_on_close": success_on_close})
    assert (reading.failure is None) == succeeds


async def test_a_device_that_hangs_up_before_its_prompt_has_done_nothing(talk, appliance):
    appliance.greeting = ["Still booting\n", HANG_UP]
    reading = await talk({"commands": ["exit"], "success_on_close": True})
    assert failure(reading, Cause.DOWN).endswith("before a prompt came; the last line was: Still booting")


@pytest.mark.parametrize("value", ["a\nreboot", "a\rreboot", "a\x03", "\x1b[A", "a\x85b"])
async def test_an_argument_with_a_control_character_is_never_typed(talk, appliance, value):
    reading = await talk({"commands": ["show version", "ping {args.name}"]}, {"name": value})
    assert "{args.name} holds a line break" in failure(reading, Cause.UNPREPARED)
    assert not appliance.typed


async def test_an_argument_is_one_word_unless_it_is_the_whole_command(talk, appliance):
    block = {"commands": ["ping {args.name}{args.unset}", "{args.command}"]}
    result(await talk(block, {"name": "a; {settings.password}", "command": "show version"}))
    assert appliance.typed == ["ping 'a; {settings.password}'", "show version"]


async def test_passwords_are_masked(talk, appliance, secrets):
    await talk({"commands": ["fetch {args.scp_pass}"]}, {"scp_pass": "hunter22"})
    assert secrets.mask.text(f"hunter22 {appliance.password}") == "*** ***"


async def test_arguments_outrank_settings_but_cant_choose_whom_to_trust(talk, appliance, tmp_path):
    args = {"port": str(appliance.port), "password": appliance.password}
    assert result(await talk(VERSION, args, port=free_port(), password="wrong"))
    (tmp_path / ".ssh/known_hosts").rename(tmp_path / "lab_hosts")
    assert "is not in known_hosts" in failure(await talk(VERSION, {"known_hosts": "lab_hosts"}), Cause.DENIED)
    assert result(await talk(VERSION, known_hosts="lab_hosts"))


async def test_a_changed_host_key_is_refused(talk, appliance, tmp_path):
    other = asyncssh.generate_private_key("ssh-ed25519").export_public_key().decode()
    (tmp_path / ".ssh/known_hosts").write_text(f"stray\n[127.0.0.1]:{appliance.port} {other}")
    (tmp_path / ".ssh/config").write_text("StrictHostKeyChecking no\n")
    assert "is not the one in known_hosts" in failure(await talk(VERSION), Cause.DENIED)


async def test_a_refused_login_says_what_was_offered(talk):
    assert "did not accept the password" in failure(await talk(VERSION, password="wrong"), Cause.DENIED)
    assert "there is neither" in failure(await talk(VERSION, password=None), Cause.DENIED)


async def test_the_polling_process_lends_neither_its_keys_nor_its_known_hosts(talk, appliance, tmp_path, monkeypatch):
    key = asyncssh.generate_private_key("ssh-ed25519")
    appliance.authorized_keys.append(key)
    monkeypatch.setenv("HOME", appliance.furnish(tmp_path / "runner")["HOME"])
    key.write_private_key(tmp_path / "runner/.ssh/id_ed25519")
    assert "there is neither" in failure(await talk(VERSION, password=None), Cause.DENIED)
    (tmp_path / ".ssh/known_hosts").unlink()
    assert "not in known_hosts" in failure(await talk(VERSION), Cause.DENIED)


async def test_the_ssh_config_gives_aliases_keys_and_jump_hosts(talk, appliance, tmp_path):
    key = asyncssh.generate_private_key("ssh-ed25519")
    key.write_private_key(tmp_path / "gate_key")
    with Appliance() as gate:
        gate.authorized_keys.append(key)
        (tmp_path / ".ssh/known_hosts").write_text(appliance.known_hosts_line + gate.known_hosts_line)
        (tmp_path / ".ssh/config").write_text(
            f"Host lab\n Port {appliance.port}\n User admin\n ProxyJump gate\n"
            f"Host gate\n Port {gate.port}\n IdentityFile ~/gate_key\nHost *\n HostName 127.0.0.1\n"
        )
        assert result(await talk(VERSION, host="lab", port=None, username=None))["captured"] == {"build": "6956"}
        gate.authorized_keys.clear()
        assert "refused: gate did not" in failure(await talk(VERSION, host="lab", port=None), Cause.DENIED)


async def test_a_host_that_is_off_or_silent_is_down(talk):
    assert failure(await talk(VERSION, port=free_port()), Cause.DOWN) == "connection refused"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        reading = await talk(VERSION | {"timeout_sec": "{args.wait}"}, {"wait": "1"}, port=silent.getsockname()[1])
    assert failure(reading, Cause.DOWN) == "no answer from 127.0.0.1 in 1s"


@pytest.mark.parametrize(
    ("error", "cause"), [(socket.gaierror(socket.EAI_NONAME, "x"), Cause.UNRESOLVED), (OSError(24, "x"), Cause.LOCAL)]
)
async def test_trouble_on_our_side_is_not_taken_for_an_outage(talk, monkeypatch, error, cause):
    def look_up(*_, **__):
        raise error

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    assert failure(await talk(VERSION, host="localhost"), cause)


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"host": None}, "needs a host"), ({"host": "127.0.0.1:22"}, "not a host"), ({"port": "ssh"}, "port: ")],
)
async def test_a_bad_address_is_explained(talk, settings, words):
    assert words in failure(await talk(VERSION, **settings), Cause.UNPREPARED)


async def test_output_without_end_is_cut_off(talk, appliance, monkeypatch):
    monkeypatch.setattr(ssh, "MAX_READING_BYTES", 200_000)
    appliance.replies["dump"] = ["x" * 1000] * 1000
    assert "over the limit" in failure(await talk({"commands": ["dump"]}), Cause.DENIED)


async def test_a_regex_that_backtracks_ends_the_dialogue(talk, appliance):
    appliance.replies["dump"] = ["a" * 200 + "b\n"]
    assert "overran" in failure(await talk({"commands": ["dump"], "done_when": "(a|aa)+$"}), Cause.UNPREPARED)


async def test_a_cancelled_dialogue_hangs_up(talk, appliance):
    appliance.replies["think"] = [1]
    talking = asyncio.create_task(talk({"commands": ["think"], "done_when": "never"}))
    await soon(lambda: appliance.typed)
    talking.cancel()
    await soon(lambda: not appliance.connected)


async def test_a_missing_asyncssh_is_explained(talk, monkeypatch):
    monkeypatch.setitem(sys.modules, "asyncssh", None)
    assert "pip install asyncssh" in failure(await talk(VERSION), Cause.UNPREPARED)


@pytest.mark.parametrize(
    ("block", "words"),
    [
        ({"done_when": "("}, "done_when: bad regex"),
        ({"capture": {"build": "["}}, "capture.build: bad regex"),
        ({"auto_answer": [{"match": "x"}]}, 'auto_answer: "send" is missing'),
        ({"timeout_sec": "soon"}, "timeout_sec: "),
        ({"fail_when": ""}, "fail_when: an empty regex"),
    ],
)
def test_a_bad_block_is_refused_at_its_key(block, words):
    with pytest.raises(Refusal, match=words):
        read_dialogue(VERSION | block)


@pytest.mark.parametrize(
    "line",
    [
        b"ConnectTimeout 10s",
        b"ConnectTimeout=1m30",
        b"ConnectTimeout none",
        b"ConnectTimeout 0",
        b"ServerAliveInterval 1M",
        b"Port ssh",
        b"IdentityFile ~/.ssh/%k",
        b"CertificateFile ~/.ssh/not-issued-cert.pub\nIdentityFile ~/key",
        b"RemoteCommand echo ${NOT_SET_HERE}",
        b"EnableSSHKeysign yes",
        b"Match sessiontype exec\n User other",
        b"# caf\xe9",
    ],
)
async def test_what_openssh_accepts_in_its_config_stops_no_dialogue(talk, tmp_path, line):
    asyncssh.generate_private_key("ssh-ed25519").write_private_key(tmp_path / "key")
    (tmp_path / ".ssh/config").write_bytes(line + b"\n")
    assert result(await talk(VERSION))["captured"] == {"build": "6956"}


async def test_paths_in_the_ssh_config_take_the_watch_s_home_and_environment(talk, appliance, tmp_path):
    appliance.authorized_keys.append(key := asyncssh.generate_private_key("ssh-ed25519"))
    key.write_private_key(tmp_path / "pin-90210")
    (tmp_path / ".ssh/known_hosts").rename(tmp_path / f"hosts-{appliance.port}")
    (tmp_path / ".ssh/config").write_text("IdentityFile %d/${PIN}\nUserKnownHostsFile ~/hosts-%p\n")
    assert result(await talk(VERSION, password=None))["captured"] == {"build": "6956"}


async def test_a_time_that_openssh_refuses_too_is_named_with_its_line(talk, tmp_path):
    (tmp_path / ".ssh/config").write_text("\nConnectTimeout soon\n")
    assert "line 2: Invalid ConnectTimeout" in failure(await talk(VERSION), Cause.UNPREPARED)


@pytest.mark.parametrize(
    ("encoding", "output", "replaced"), [("cp1252", "prÃªt", False), ("ascii", "pr\ufffd\ufffdt", True)]
)
async def test_the_output_is_read_in_the_watch_s_encoding(appliance, secrets, encoding, output, replaced):
    appliance.replies["state"] = ["prêt\n"]
    values = {f"settings.{name}": str(getattr(appliance, name)) for name in ("host", "port", "username", "password")}
    context = Context(secrets.environment.folder, secrets.environment.env, secrets, encoding=encoding)
    reading = await converse(read_dialogue({"prompt_regex": r"#[ \t]*$", "commands": ["state"]}), values.get, context)
    assert (result(reading)["output"], reading.decoding.replaced) == (output, replaced)
