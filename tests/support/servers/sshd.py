"""OpenSSH's server, with keys of its own. Nothing in ~/.ssh is read or written."""

import getpass
import os
import shlex
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.servers.daemon import daemon, scratch
from tests.support.servers.locating import find
from tests.support.waiting import free_port

SERVER_CONFIG = """
ListenAddress 127.0.0.1:{port}
HostKey {folder}/host_key
AuthorizedKeysFile {folder}/client_key.pub
PidFile none
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
PermitUserRC no
DisableForwarding yes
MaxStartups {max_startups}
SetEnv HOME={folder}
AcceptEnv NAME SITE JOURNAL
"""

# ssh takes the first value that it finds, so the two broken hosts come before the defaults.
CLIENT_CONFIG = """
Host wrong-key
    IdentityFile {folder}/other_key
Host unknown-host
    UserKnownHostsFile /dev/null
Host * !wrong-key
    IdentityFile {folder}/client_key
Host *
    HostName 127.0.0.1
    Port {port}
    User {user}
    IdentitiesOnly yes
    IdentityAgent none
    UserKnownHostsFile {folder}/known_hosts
    GlobalKnownHostsFile /dev/null
"""


@dataclass(frozen=True)
class Sshd:
    """With `env`, the system's `ssh` reaches this server under any name, such as `host`; two names fail."""

    folder: Path
    port: int
    user: str

    host = "testhost"
    host_that_refuses_our_key = "wrong-key"
    host_with_unknown_key = "unknown-host"

    @property
    def env(self):
        return {"PATH": f"{self.folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    @property
    def config(self):
        return self.folder / "ssh_config"

    @property
    def client_key(self):
        return self.folder / "client_key"

    @property
    def known_hosts(self):
        return self.folder / "known_hosts"

    def log(self):
        return (self.folder / "sshd.out").read_text()

    def logins(self):
        """How many connections have logged in so far."""
        return self.log().count("Accepted publickey")

    def configured(self, folder, settings):
        """Like `env`, for a user whose config begins with these settings."""
        (folder / "ssh_config").write_text(f"{settings}\n{self.config.read_text()}")
        _wrap_ssh(folder)
        return {"PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}

    def furnish(self, home):
        """Give a folder the .ssh that AsyncSSH reads when HOME points there, and return that environment."""
        (home / ".ssh").mkdir(parents=True)
        (home / ".ssh/id_ed25519").symlink_to(self.client_key)
        (home / ".ssh/known_hosts").write_text(self.known_hosts.read_text())
        return {"HOME": str(home)}


@contextmanager
def sshd(max_startups=100):
    program, keygen = find("sshd"), find("ssh-keygen")
    with scratch("sshd") as folder:
        server = Sshd(folder, free_port(), getpass.getuser())
        for key in ("host_key", "client_key", "other_key"):
            subprocess.run([keygen, "-q", "-t", "ed25519", "-N", "", "-f", folder / key], check=True)
        server.known_hosts.write_text(f"[127.0.0.1]:{server.port} {(folder / 'host_key.pub').read_text()}")
        server.config.write_text(CLIENT_CONFIG.format(**vars(server)))
        (folder / "sshd_config").write_text(SERVER_CONFIG.format(**vars(server), max_startups=max_startups))

        _wrap_ssh(folder)

        argv = [program, "-D", "-e", "-f", folder / "sshd_config"]
        with daemon(argv, folder, ready=lambda: "Server listening" in server.log()):
            yield server


def _wrap_ssh(folder):
    """ssh finds ~/.ssh through the password database, not HOME, so only a flag can redirect it."""
    wrapper = folder / "bin/ssh"
    wrapper.parent.mkdir()
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join([str(find("ssh")), "-F", str(folder / "ssh_config")])} "$@"\n')
    wrapper.chmod(0o755)
