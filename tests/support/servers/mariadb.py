"""MariaDB, set up as MySQL is."""

import subprocess
from contextlib import contextmanager

from tests.support.program import clean_environment
from tests.support.servers.daemon import scratch
from tests.support.servers.locating import CACHE, find
from tests.support.servers.mysql import AS_ROOT, running


@contextmanager
def mariadb():
    program, base = find("mariadbd"), CACHE / "debian/usr"
    with scratch("mariadb") as folder:
        options = ["--no-defaults", f"--basedir={base}", f"--datadir={folder}/data", "--innodb-log-file-size=4M"]
        options += ["--innodb-flush-method=nosync", *AS_ROOT]
        subprocess.run(
            [base / "bin/mariadb-install-db", *options, "--auth-root-authentication-method=normal", "--skip-test-db"],
            env={**clean_environment(), "MYSQLD_BOOTSTRAP": program},
            check=True,
        )
        with running([program, *options, f"--plugin-dir={base}/lib/mysql/plugin"], folder) as server:
            yield server
