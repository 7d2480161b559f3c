"""The systemd user unit that resumes the watches after a reboot."""

import os
import subprocess
import zlib
from contextlib import suppress

from watchtui._core.errors import WatchtuiError
from watchtui._home.detach import RUNNER_COMMAND, runner_environment
from watchtui._home.paths import Home

# What decides where the runner finds its files and its code. Each watch has an environment of its own.
_VARIABLES = ("WATCHTUI_HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "PYTHONPATH")
_UNIT = """\
# Written by `watchtui service install`; `watchtui service remove` takes it away.
[Unit]
Description=watchtui: resume the stored watches

[Service]
ExecStart={command}
{environment}WorkingDirectory=/
Restart=on-failure
RestartSec=30
# Jobs outlive the runner that started them, so neither the unit's end nor the OOM killer may take them along.
KillMode=process
OOMPolicy=continue

[Install]
WantedBy=default.target
"""


class UserService:
    """The unit of one home. Its methods raise WatchtuiError or OSError."""

    def __init__(self, home: Home) -> None:
        self._home = home
        # Each WATCHTUI_HOME has a unit of its own.
        suffix = f"-{zlib.crc32(os.fsencode(home.state)):08x}" if home.config == home.state else ""
        self.name = f"watchtui{suffix}.service"
        config = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
        self.path = os.path.join(config, "systemd", "user", self.name)

    def install(self) -> None:
        env = runner_environment(self._home)
        program, *arguments = RUNNER_COMMAND
        settings = [_quoted(f"{name}={env[name]}") for name in _VARIABLES if name in env]
        text = _UNIT.format(
            command=" ".join([_quoted(program), *arguments]),
            environment="".join(f"Environment={setting}\n" for setting in settings),
        )
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        with open(self.path, "wb") as file:
            file.write(os.fsencode(text))
        if problem := _failure_of("systemctl", "--user", "enable", self.name):
            raise WatchtuiError(
                f"{self.path} is written, but systemd has not enabled it: {problem}. Without a systemd session, "
                "put `@reboot watchtui run --until-idle` in your crontab"
            )

    def remove(self) -> bool:
        """False if there was none. A runner that it has started goes on."""
        if not os.path.exists(self.path):
            return False
        _failure_of("systemctl", "--user", "disable", self.name)  # once the file is gone, nothing can start it anyway
        os.unlink(self.path)
        _failure_of("systemctl", "--user", "daemon-reload")
        return True

    def problem(self) -> str | None:
        """Why a unit that is installed would not resume the watches."""
        with open(self.path, "rb") as file:
            if os.fsencode(_quoted(RUNNER_COMMAND[0])) not in file.read():
                return "starts another install of watchtui"
        return "is not enabled" if _failure_of("systemctl", "--user", "is-enabled", self.name) else None


def lingers() -> bool:
    """Whether systemd runs this user's units from the boot on, and not only during a login."""
    with suppress(OSError, subprocess.TimeoutExpired):
        return _run("loginctl", "show-user", str(os.getuid()), "--property=Linger").stdout.strip() == "Linger=yes"
    return False


def enable_linger() -> str | None:
    """Returns why it failed, if it did."""
    return None if lingers() else _failure_of("loginctl", "--no-ask-password", "enable-linger")


def _quoted(text: str) -> str:
    """As one word of a unit file, in which % begins a specifier."""
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n").replace("%", "%%")
    return f'"{escaped}"'


def _failure_of(*command: str) -> str | None:
    try:
        done = _run(*command)
    except OSError as error:
        return f"{command[0]}: {error.strerror}"
    except subprocess.TimeoutExpired:
        return f"{command[0]} did not answer"
    return (" ".join(done.stderr.split()).rstrip(".") or f"{command[0]} failed") if done.returncode else None


def _run(*command: str) -> "subprocess.CompletedProcess[str]":
    return subprocess.run(command, input="", capture_output=True, errors="replace", timeout=30, check=False)
