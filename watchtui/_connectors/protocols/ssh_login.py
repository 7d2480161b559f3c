"""Logging in with AsyncSSH. Its defaults would read this process's home and agent, so each is given explicitly."""

import os
import re
from collections.abc import Sequence
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Any

import asyncssh

from watchtui._connectors.protocols.ssh_config import use_openssh_config
from watchtui._core.reading import Cause
from watchtui._system import sockets
from watchtui._system.paths import locate
from watchtui._system.threads import in_thread
from watchtui._targets.failures import Unreadable, is_missing
from watchtui._targets.target import Context

_KEY_FILES = ("~/.ssh/id_ed25519", "~/.ssh/id_ecdsa", "~/.ssh/id_rsa")
_KNOWN_HOSTS = ("~/.ssh/known_hosts", "~/.ssh/known_hosts2")
_GLOBAL_KNOWN_HOSTS = ("/etc/ssh/ssh_known_hosts",)
_MAX_JUMPS = 5
_JUMP = re.compile(r"(?:ssh://)?(?:(?P<username>.+)@)?\[?(?P<host>.+?)\]?(?::(?P<port>[0-9]{1,5}))?")
_NOTHING_ELSE: dict[str, Any] = {
    "agent_path": None,
    "agent_identities": None,
    "agent_forwarding": False,
    "x11_forwarding": False,
    "x509_trusted_certs": None,
    "gss_host": None,
    "command": None,
    "send_env": [],
}

use_openssh_config()


@dataclass(frozen=True, slots=True)
class Login:
    """What is left out comes from the ssh config."""

    host: str
    port: int | None = None
    username: str | None = None
    password: str | None = field(default=None, repr=False)
    known_hosts: str | None = None


async def log_in(
    login: Login,
    context: Context,
    stack: AsyncExitStack,
    via: asyncssh.SSHClientConnection | None = None,
    jumps: int = 0,
) -> asyncssh.SSHClientConnection:
    """A connection that lasts as long as `stack`. Raises Unreadable, OSError, ValueError or an error of AsyncSSH."""
    place = await in_thread(lambda: _place(login, context))
    resolved = await in_thread(lambda: asyncssh.SSHClientConnectionOptions(**place, client_keys=None, **_NOTHING_ELSE))
    config: Any = resolved.config
    if via is None and isinstance(resolved.tunnel, str):
        if jumps == _MAX_JUMPS:
            raise Unreadable(Cause.UNPREPARED, "ProxyJump in the ssh config goes round in a circle")
        for hop in resolved.tunnel.split(","):
            via = await log_in(_jump(hop, login), context, stack, via, jumps + 1)

    key_files = _paths(config.get("IdentityFile") or _KEY_FILES, config, context)
    # ssh passes over a certificate that has not been issued yet.
    certificates = list(filter(os.path.exists, _paths(config.get("CertificateFile", ()), config, context)))
    keys = [*await _agent_keys(config, key_files, context, stack), *await in_thread(lambda: _load_keys(key_files))]
    usual = [*config.get("UserKnownHostsFile", _KNOWN_HOSTS), *config.get("GlobalKnownHostsFile", _GLOBAL_KNOWN_HOSTS)]
    trust_files = [_path(login.known_hosts, context)] if login.known_hosts else _paths(usual, config, context)
    known_hosts = await in_thread(lambda: _load_known_hosts(trust_files))
    direct = via is None and not resolved.proxy_command
    sock = stack.enter_context(await sockets.connect(resolved.host, resolved.port)) if direct else None
    try:
        connection = await asyncssh.connect(
            **place,
            sock=sock and sock.dup(),
            tunnel=via,
            client_keys=keys or None,
            client_certs=certificates,
            password=login.password,
            known_hosts=known_hosts,
            # An appliance may hang up after a few keys that it doesn't know.
            preferred_auth=("password", "keyboard-interactive", "publickey") if login.password else (),
            **_NOTHING_ELSE,
        )
    except asyncssh.HostKeyNotVerifiable:
        raise Unreadable(Cause.DENIED, _distrust(known_hosts, resolved)) from None
    except asyncssh.PermissionDenied:
        offered = " or ".join(what for what, had in (("the password", login.password), ("our keys", keys)) if had)
        problem = f"did not accept {offered}" if offered else "wants a key or a password, and there is neither"
        raise Unreadable(Cause.DENIED, f"login as {resolved.username} refused: {login.host} {problem}") from None
    stack.callback(connection.close)
    return connection


def _place(login: Login, context: Context) -> dict[str, Any]:
    config = _path("~/.ssh/config", context)
    configs = [config] if os.path.exists(config) else None
    return {"host": login.host, "port": login.port or (), "username": login.username or (), "config": configs}


def _jump(hop: str, login: Login) -> Login:
    """The password is the appliance's, and is not for a jump host."""
    if not (parts := _JUMP.fullmatch(hop.strip())):
        raise ValueError("ProxyJump names no host")
    port = int(parts["port"]) if parts["port"] else None
    return replace(login, host=parts["host"], port=port, username=parts["username"], password=None)


def _path(name: str, context: Context) -> str:
    return locate(name, context.folder, context.env)


def _paths(names: Sequence[str], config: Any, context: Context) -> list[str]:
    """Those that the ssh config names."""
    return [_path(config.expand_path(name, context.env), context) for name in names]


async def _agent_keys(
    config: Any, key_files: Sequence[str], context: Context, stack: AsyncExitStack
) -> Sequence[asyncssh.SSHKeyPair]:
    setting = config.get("IdentityAgent", "SSH_AUTH_SOCK")
    if setting == "SSH_AUTH_SOCK" or re.fullmatch(r"\$\w+", str(setting)):
        setting = "${" + setting.removeprefix("$") + "}"
    if not setting:
        return []
    try:
        agent = await asyncssh.connect_agent(_paths([setting], config, context)[0])
        stack.callback(agent.close)
        keys = await agent.get_keys()
    except (OSError, ValueError):  # a forwarded agent goes with the login, and a key file may still do
        return []
    if not config.get("IdentitiesOnly"):
        return keys
    wanted = await in_thread(lambda: _public_halves(key_files))
    return [key for key in keys if key.key_public_data in wanted]


def _public_halves(key_files: Sequence[str]) -> set[bytes]:
    halves = set()
    for name in key_files:
        with suppress(OSError, ValueError):
            halves.add(asyncssh.read_public_key(name.removesuffix(".pub") + ".pub").public_data)
    return halves


def _load_keys(key_files: Sequence[str]) -> list[asyncssh.SSHKeyPair]:
    """A key with a passphrase is left to the agent: there is nobody to ask."""
    keys: list[asyncssh.SSHKeyPair] = []
    for name in key_files:
        with suppress(FileNotFoundError, NotADirectoryError, PermissionError, ValueError):
            keys += asyncssh.load_keypairs(name, ignore_encrypted=True)
    return keys


def _load_known_hosts(files: Sequence[str]) -> asyncssh.SSHKnownHosts:
    known = asyncssh.SSHKnownHosts()
    for name in files:
        try:
            with open(name, encoding="utf-8-sig", errors="replace") as file:
                for line in file:
                    with suppress(ValueError):  # ssh, too, passes over a line that it can't read
                        known.load(line)
        except OSError as error:
            if not is_missing(error):
                raise ValueError(f"{name} can't be read: {error.strerror}") from None
    return known


def _distrust(known_hosts: asyncssh.SSHKnownHosts, resolved: asyncssh.SSHClientConnectionOptions) -> str:
    host, port = resolved.host, resolved.port
    if any(known_hosts.match(resolved.host_key_alias or host, "", None if port == 22 else port)):
        return f"the host key of {host} is not the one in known_hosts; if it really has changed, update that file"
    return f"the host key of {host} is not in known_hosts; check and accept it once with `ssh -p {port} {host}`"
