"""A real nginx that balances several others, and a client that sends it requests all the while."""

import getpass
import grp
import os
import sys
import threading
from collections import Counter
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx

from tests.support.servers.daemon import answers, client, daemon, scratch
from tests.support.servers.locating import find
from tests.support.servers.nginx import CONFIG_START, Site, site
from tests.support.waiting import free_port

# A request is never passed on to a second host, so one that meets a host under repair is lost.
CONFIG = """
    upstream fleet {{ include pool/*.in; }}
    server {{
        listen 127.0.0.1:{port};
        proxy_next_upstream off;
        location / {{ proxy_pass http://fleet; }}
        {direct}
    }}
}}
"""

# `balancer in|out HOST` returns once the workers that had the old pool have gone.
SCRIPT = """#!{python}
import fcntl, pathlib, signal, sys, time
import psutil

side, host = sys.argv[1:]
with open("{folder}/nginx.conf") as lock:
    fcntl.flock(lock, fcntl.LOCK_EX)
    (entry,) = pathlib.Path("{folder}/pool").glob(host + ".*")
    entry.rename(entry.with_suffix("." + side))
    master = psutil.Process({pid})
    old = set(master.children())
    master.send_signal(signal.SIGHUP)
    while old & set(master.children()):
        time.sleep(0.02)
"""


@dataclass(frozen=True)
class Balancer:
    """`url` is the whole fleet's, and `url`/HOST that of one host, whether or not it is in the pool."""

    url: str
    folder: Path
    hosts: dict[str, Site]

    @property
    def script(self):
        return self.folder / "balancer"

    @property
    def pool(self):
        return sorted(entry.stem for entry in self.folder.glob("pool/*.in"))

    @contextmanager
    def traffic(self, path):
        """Gives a count of the replies by their status, or by the name of their error."""
        replies, stop = Counter(), threading.Event()

        def send():
            with client(self.url, headers={"Connection": "close"}) as http:
                while not stop.wait(0.02):
                    try:
                        replies[http.get(path).status_code] += 1
                    except httpx.TransportError as error:
                        replies[type(error).__name__] += 1

        (sender := threading.Thread(target=send)).start()
        try:
            yield replies
        finally:
            stop.set()
            sender.join()


@contextmanager
def balancer(names):
    program, port = find("nginx"), free_port()
    url = f"http://127.0.0.1:{port}"
    with ExitStack() as stack, scratch("balancer") as folder, client(url) as http:
        hosts = {name: stack.enter_context(site()) for name in names}
        (folder / "pool").mkdir()
        for name, host in hosts.items():
            (folder / f"pool/{name}.in").write_text(f"server {host.address} max_fails=0;")
        direct = "".join(f"location /{name}/ {{ proxy_pass {host.url('/')}; }}" for name, host in hosts.items())
        group = grp.getgrgid(os.getgid()).gr_name
        (folder / "nginx.conf").write_text(
            (CONFIG_START + CONFIG).format(user=getpass.getuser(), group=group, port=port, direct=direct)
        )
        argv = [program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
        with daemon(argv, folder, ready=lambda: answers(http, "/version")) as process:
            server = Balancer(url, folder, hosts)
            server.script.write_text(SCRIPT.format(python=sys.executable, folder=folder, pid=process.pid))
            server.script.chmod(0o755)
            yield server
