"""nginx: a shared one, with TLS and an access log that can be rotated, and a site that one test may stop or change."""

import getpass
import grp
import os
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil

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
    server {{
        listen 127.0.0.1:{tls_port} ssl;
        server_name expired.test;
        ssl_certificate expired.pem;
        ssl_certificate_key expired.pem;
    }}
    server {{
        listen 127.0.0.1:{h2c_port} http2;
        listen 127.0.0.1:{h2_port} ssl http2;
        listen unix:{folder}/http1.sock;
        listen unix:{folder}/http2.sock http2;
        ssl_certificate server.pem;
        ssl_certificate_key server.pem;
        return 200 '{{"protocol": "$server_protocol", "connection": $connection}}';
    }}
}}
"""

# It leaves the `http` block open.
CONFIG_START = """
daemon off;
user {user} {group};
pid nginx.pid;
events {{}}
http {{
    access_log off;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
"""
SITE_CONFIG = """    server {{
        listen 127.0.0.1:{port};
        root site;
        include rules.conf;
    }}
}}
"""


@dataclass(frozen=True)
class Nginx:
    """Every path answers {"status": "up"}, except at the HTTP/2 URLs and the sockets: {"protocol", "connection"}."""

    pid: int
    http: httpx.Client
    url: str
    tls_url: str
    ca_file: Path
    access_log: Path
    # The first speaks only HTTP/2, without TLS. The second offers both versions, with TLS.
    h2c_url: str
    h2_url: str
    # It holds http1.sock and http2.sock.
    folder: Path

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
    port, tls_port, h2c_port, h2_port = (free_port() for _ in range(4))
    url = f"http://127.0.0.1:{port}"
    with scratch("nginx") as folder, client(url) as http:
        authority = Authority(folder)
        authority.issue(days=CERTIFICATE_DAYS).private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        authority.issue("expired.test", days=-3).private_key_and_cert_chain_pem.write_to_path(folder / "expired.pem")
        group = grp.getgrgid(os.getgid()).gr_name
        config = CONFIG.format(
            user=getpass.getuser(),
            group=group,
            port=port,
            tls_port=tls_port,
            h2c_port=h2c_port,
            h2_port=h2_port,
            folder=folder,
        )
        (folder / "nginx.conf").write_text(config)
        argv = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with daemon(argv, folder, ready=lambda: answers(http, "/")) as process:
            yield Nginx(
                process.pid,
                http,
                url,
                f"https://127.0.0.1:{tls_port}",
                authority.file,
                folder / "access.log",
                f"http://127.0.0.1:{h2c_port}",
                f"https://127.0.0.1:{h2_port}",
                folder,
            )


@dataclass(frozen=True)
class Site:
    """A master process and its worker, which serve the files in `root`."""

    process: subprocess.Popen
    address: str
    root: Path

    def url(self, path):
        return f"http://{self.address}{path}"

    def reload(self, rules=""):
        """Load these lines into the `server` block, and wait until the old worker has gone."""
        master = psutil.Process(self.process.pid)
        old = set(master.children())
        (self.root.parent / "rules.conf").write_text(rules)
        self.process.send_signal(signal.SIGHUP)
        eventually(lambda: not old & set(master.children()))

    def ask_for_password(self):
        (self.root.parent / "users").write_text("operator:{PLAIN}letmein\n")
        self.reload("auth_basic site; auth_basic_user_file users;")

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait(60)


@contextmanager
def site():
    """It starts with the file /version, which holds "1"."""
    program, port = find("nginx"), free_port()
    with scratch("nginx") as folder, client(f"http://127.0.0.1:{port}") as http:
        (folder / "site").mkdir()
        (folder / "site" / "version").write_text("1")
        (folder / "rules.conf").touch()
        group = grp.getgrgid(os.getgid()).gr_name
        (folder / "nginx.conf").write_text(
            (CONFIG_START + SITE_CONFIG).format(user=getpass.getuser(), group=group, port=port)
        )
        argv = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with daemon(argv, folder, ready=lambda: answers(http, "/version")) as process:
            yield Site(process, f"127.0.0.1:{port}", folder / "site")
