"""~/.ssh/config as OpenSSH reads it. AsyncSSH's own reader refuses some files that `ssh` accepts."""

import re
import socket
from collections.abc import Mapping
from functools import partial
from typing import Any

import asyncssh.config
import asyncssh.connection
from asyncssh.config import SSHClientConfig

_TIME = re.compile(r"(?:[0-9]++(?:\.[0-9]++)?+[smhdw]?)+", re.IGNORECASE)
_TIME_PART = re.compile(r"([0-9.]+)([a-z]?)")
_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_REFERENCE = re.compile(r"%(.)|\$\{(.*?)\}")
# A dialogue uses none of these, so their values must not stop one.
_UNUSED = ("enablesshkeysign", "forwardagent", "pkcs11provider", "remotecommand")
_PATHS = {"CertificateFile", "IdentityAgent", "IdentityFile"}
# What `Match` can ask about since OpenSSH 10, as it is for a dialogue.
_SESSION = {"sessiontype": "shell", "command": "", "version": "AsyncSSH"}


class OpenSSHConfig(SSHClientConfig):
    """AsyncSSH's reader, with the spellings of ssh_config(5) that it lacks."""

    def _set_time(self, option: str, args: list[str]) -> None:
        if (typed := args.pop(0).lower()) == "none":
            return
        if not _TIME.fullmatch(typed):
            self._error(f"Invalid {option} time value: {typed}")
        seconds = sum(float(number) * _UNITS[unit] for number, unit in _TIME_PART.findall(typed))
        # To ssh, a ConnectTimeout of 0 is no limit. AsyncSSH would give up at once.
        self._options.setdefault(option, seconds or (None if option == "ConnectTimeout" else 0))

    def _set_port(self, option: str, args: list[str]) -> None:
        if not args[0].isdecimal():
            try:
                args[0] = str(socket.getservbyname(args[0], "tcp"))
            except OSError:
                self._error(f"Invalid {option} value: {args[0]}")
        self._set_int(option, args)

    def _match_val(self, match: str) -> object:
        return _SESSION[match] if match in _SESSION else super()._match_val(match)

    def _set_tokens(self) -> None:
        super()._set_tokens()
        self._tokens["k"] = str(self.get("HostKeyAlias") or self._orig_host)
        self._tokens["j"] = str(self.get("ProxyJump") or "")

    def expand_path(self, path: str, env: Mapping[str, str]) -> str:
        """With the watch's environment and home, where AsyncSSH would take the runner's. Raises ValueError."""
        tokens = self._tokens | {"d": env.get("HOME", "~")}

        def value(reference: re.Match[str]) -> str:
            found = tokens.get(reference[1]) if reference[1] else env.get(reference[2])
            if found is None:
                raise ValueError(f"{reference[0]} in the ssh config stands for nothing here")
            return found

        return _REFERENCE.sub(value, path)

    _percent_expand = SSHClientConfig._percent_expand - _PATHS
    _handlers: Any = {name: each for name, each in SSHClientConfig._handlers.items() if name not in _UNUSED} | {
        "connecttimeout": ("ConnectTimeout", _set_time),
        "serveraliveinterval": ("ServerAliveInterval", _set_time),
        "port": ("Port", _set_port),
    }


def use_openssh_config() -> None:
    """AsyncSSH has no option for another reader, nor for a file whose comments are not UTF-8."""
    vars(asyncssh.connection)["SSHClientConfig"] = OpenSSHConfig
    vars(asyncssh.config)["open"] = partial(open, encoding="utf-8-sig", errors="surrogateescape")
