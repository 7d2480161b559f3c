"""MariaDB, with TLS and an account that has a password."""

import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pymysql

from tests.support.authority import Authority
from tests.support.program import clean_environment
from tests.support.servers.daemon import daemon, scratch
from tests.support.servers.locating import CACHE, find
from tests.support.waiting import free_port

PASSWORD = "my/p@ss#wörd"


@dataclass(frozen=True)
class Mariadb:
    folder: Path
    port: int

    @property
    def url(self):
        return f"mysql://app:{PASSWORD}@127.0.0.1:{self.port}/shop"

    def sql(self, statement, *values):
        options = {"user": "root", "autocommit": True, "ssl_disabled": True}
        with pymysql.connect(unix_socket=str(self.folder / "socket"), **options) as root, root.cursor() as cursor:
            cursor.execute(statement, values or None)
            return cursor.fetchall()


@contextmanager
def mariadb():
    program, base = find("mariadbd"), CACHE / "debian/usr"
    with scratch("mariadb") as folder:
        server = Mariadb(folder, free_port())
        Authority(folder).issue("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        options = ["--no-defaults", f"--basedir={base}", f"--datadir={folder}/data", "--innodb-log-file-size=4M"]
        options += ["--innodb-flush-method=nosync", *(["--user=root"] if os.geteuid() == 0 else [])]
        subprocess.run(
            [base / "bin/mariadb-install-db", *options, "--auth-root-authentication-method=normal", "--skip-test-db"],
            env={**clean_environment(), "MYSQLD_BOOTSTRAP": program},
            check=True,
        )
        options += [f"--port={server.port}", "--bind-address=127.0.0.1", f"--socket={folder}/socket"]
        options += [f"--ssl-cert={folder}/server.pem", f"--ssl-key={folder}/server.pem", "--skip-name-resolve"]
        with daemon([program, *options], folder, ready=(folder / "socket").exists):
            server.sql("CREATE DATABASE shop CHARACTER SET utf8mb4")
            server.sql("GRANT ALL ON *.* TO 'app'@'%%' IDENTIFIED BY %s", PASSWORD)
            yield server
