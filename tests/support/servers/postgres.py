"""PostgreSQL, with a password for every login over TCP."""

import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.support.authority import Authority
from tests.support.program import clean_environment
from tests.support.servers.daemon import daemon, scratch
from tests.support.servers.locating import find
from tests.support.waiting import free_port

PASSWORD = "pg-5be1c7"
_NOBODY = 65534
# PostgreSQL refuses to run as root.
_AS_USER = ["setpriv", f"--reuid={_NOBODY}", f"--regid={_NOBODY}", "--clear-groups"] if os.geteuid() == 0 else []


@dataclass(frozen=True)
class Postgres:
    folder: Path
    programs: Path
    port: int
    ca_file: str

    @property
    def url(self):
        return f"postgres://admin:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def sql(self, statement):
        argv = [find("psql"), "-XAtq", "-h", self.folder, "-p", str(self.port), "-U", "admin", "postgres"]
        done = subprocess.run([*argv, "-c", statement], env=clean_environment(), capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    @contextmanager
    def standby(self, *, hot):
        """Another server, in recovery and without TLS. Unless it is hot, it accepts no login."""
        other = Postgres(self.folder, self.programs, free_port(), self.ca_file)
        data = self.folder / f"standby-{other.port}"
        subprocess.run([*_AS_USER, "cp", "-a", self.folder / "fresh", data], check=True)
        (data / "standby.signal").touch()
        with other.running(data, f"hot_standby={hot}", status="ready" if hot else "standby"):
            yield other

    def promote(self):
        data = self.folder / f"standby-{self.port}"
        (data / "promote").touch()
        os.kill(int((data / "postmaster.pid").read_text().split()[0]), signal.SIGUSR1)

    def running(self, data, *settings, status="ready"):
        # A killed server would leave its shared memory behind, unless that is a file in its folder.
        settings = ("fsync=off", "shared_buffers=16MB", "dynamic_shared_memory_type=mmap", *settings)
        argv = [self.programs / "postgres", "-D", data, "-p", self.port, "-k", self.folder, "-h", "127.0.0.1"]
        pid_file = data / "postmaster.pid"
        return daemon(
            [*_AS_USER, *argv, *(f"--{setting}" for setting in settings)],
            self.folder,
            ready=lambda: pid_file.exists() and status in pid_file.read_text().split(),
        )


def _link_or_copy(source, destination):
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy(source, destination)


def _programs(folder):
    """Where `postgres` and `initdb` are. Root's cache is closed to other users, so they get links outside it."""
    installed = Path(find("postgres")).resolve().parents[1]
    if not _AS_USER or not (installed / "conda-meta").exists():
        return installed / "bin"
    for part in ("bin", "lib", "share"):
        unneeded = shutil.ignore_patterns("terminfo", "man", "doc", "kube*", "etcd*", "ntfy", "*.a")
        shutil.copytree(installed / part, folder / part, symlinks=True, ignore=unneeded, copy_function=_link_or_copy)
    # conda writes its folder into the programs. Slashes keep the new name as long as the old one.
    old = bytes(installed)
    new = bytes(folder).rjust(len(old), b"/")
    assert len(new) == len(old), f"TMPDIR is too long: {folder} must fit in the place of {installed}"
    for name in ("postgres", "initdb"):
        program = folder / "bin" / name
        program.unlink()  # it is a link to the installed one
        program.write_bytes((installed / "bin" / name).read_bytes().replace(old, new))
        program.chmod(0o755)
    return folder / "bin"


@contextmanager
def postgres():
    with scratch("postgres") as folder:
        authority = Authority(folder)
        server = Postgres(folder, _programs(folder), free_port(), str(folder / "ca.pem"))
        certificate = folder / "server.pem"
        authority.issue("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate)
        (folder / "password").write_text(PASSWORD)
        certificate.chmod(0o600)
        for path in (folder, certificate) if _AS_USER else ():
            os.chown(path, _NOBODY, _NOBODY)
        options = ["-N", "-U", "admin", "--pwfile=password", "--auth-local=trust", "--auth-host=scram-sha-256"]
        initdb = [server.programs / "initdb", *options, "--no-locale", "-E", "UTF8", "fresh"]
        for argv in (initdb, ["cp", "-a", "fresh", "data"]):
            subprocess.run([*_AS_USER, *argv], cwd=folder, env=clean_environment(), stdout=sys.stderr, check=True)
        with server.running(folder / "data", "ssl=on", f"ssl_cert_file={certificate}", f"ssl_key_file={certificate}"):
            yield server
