"""nginx, over HTTP and over TLS with a private CA, with an access log that can be rotated."""

import getpass
import grp
import os
import signal
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.authority import Authority
from tests.support.servers.daemon import answers, client, daemon, scratch
from tests.support.servers.locating import find
from tests.support.waiting import eventually, free_port

CERTIFICATE_DAYS = 45

CONFIG = """
daemon off;
master_process off;
user {user} {group};
pid nginx.pid;
events {{}}
http {{
    access_log access.log;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    server {{
        listen 127.0.0.1:{port};
        listen 127.0.0.1:{tls_port} ssl;
        ssl_certificate server.pem;
        ssl_certificate_key server.pem;
        default_type application/json;
        return 200 '{{"status": "up"}}';
    }}
}}
"""


@dataclass(frozen=True)
class Nginx:
    """Every path answers {"status": "up"}."""

    pid: int
    http: httpx.Client
    url: str
    tls_url: str
    ca_file: Path
    access_log: Path

    def visit(self, path, log=None):
        """Make a request, and wait for its line in the access log, or in `log` if that was moved."""
        self.http.get(path).raise_for_status()
        eventually(lambda: f"GET {path} " in (log or self.access_log).read_text())

    def move_log(self):
        """The first half of a rotation: nginx goes on writing to the renamed file, which is returned."""
        return self.access_log.rename(self.access_log.with_suffix(".log.1"))

    def reopen_log(self):
        os.kill(self.pid, signal.SIGUSR1)
        eventually(self.access_log.exists)


@contextmanager
def nginx():
    program = find("nginx")
    port, tls_port = free_port(), free_port()
    url = f"http://127.0.0.1:{port}"
    with scratch("nginx") as folder, client(url) as http:
        authority = Authority(folder)
        authority.issue(days=CERTIFICATE_DAYS).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        group = grp.getgrgid(os.getgid()).gr_name
        config = CONFIG.format(user=getpass.getuser(), group=group, port=port, tls_port=tls_port)
        (folder / "nginx.conf").write_text(config)
        argv = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with daemon(argv, folder, ready=lambda: answers(http, "/")) as process:
            yield Nginx(process.pid, http, url, f"https://127.0.0.1:{tls_port}", authority.file, folder / "access.log")
