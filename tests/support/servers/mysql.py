"""MySQL and MariaDB, each with TLS and an account that has a password."""

import os
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pymysql

from tests.support.authority import Authority
from tests.support.program import clean_environment
from tests.support.servers.daemon import daemon, scratch
from tests.support.servers.locating import find
from tests.support.waiting import free_port

PASSWORD = "my/p@ss#wörd"
AS_ROOT = ["--user=root"] if os.geteuid() == 0 else []


@dataclass(frozen=True)
class Mysql:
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
def running(argv, folder):
    """Either server, on the data that its own program has made in `folder`."""
    server = Mysql(folder, free_port())
    Authority(folder).issue("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
    options = [f"--port={server.port}", "--bind-address=127.0.0.1", f"--socket={folder}/socket"]
    options += [f"--ssl-cert={folder}/server.pem", f"--ssl-key={folder}/server.pem", "--skip-name-resolve"]
    with daemon([*argv, *options], folder, ready=(folder / "socket").exists):
        server.sql("CREATE DATABASE shop CHARACTER SET utf8mb4")
        server.sql("CREATE USER 'app'@'%%' IDENTIFIED BY %s", PASSWORD)
        server.sql("GRANT ALL ON *.* TO 'app'@'%'")
        yield server


@contextmanager
def mysql():
    program = Path(find("mysqld")).resolve()
    with scratch("mysql") as folder:
        argv = [program, "--no-defaults", f"--datadir={folder}/data", *AS_ROOT, "--innodb-flush-method=nosync"]
        argv += ["--innodb-redo-log-capacity=8M", "--skip-log-bin", "--performance-schema=OFF"]
        subprocess.run([*argv, "--initialize-insecure"], env=clean_environment(), check=True)
        with running([*argv, "--mysqlx=OFF"], folder) as server:
            yield server
