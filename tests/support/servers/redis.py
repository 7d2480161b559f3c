"""Redis, with a password, on a plain port and on one with TLS."""

from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from redis import Redis as Client

from tests.support.authority import Authority
from tests.support.servers.daemon import daemon, scratch
from tests.support.servers.locating import find
from tests.support.waiting import free_port

PASSWORD = "redis-90d2aa"


@dataclass(frozen=True)
class Redis:
    folder: Path
    port: int
    tls_port: int
    client: Client

    @property
    def url(self):
        return f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"


@contextmanager
def redis(*options):
    """It counts as started once it listens, which is before it has loaded its data."""
    program, port, tls_port = find("redis-server"), free_port(), free_port()
    with scratch("redis") as folder, Client("127.0.0.1", port, password=PASSWORD) as client:
        Authority(folder).issue("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")
        argv = [program, "--port", port, "--bind", "127.0.0.1", "--requirepass", PASSWORD, "--save", ""]
        argv += ["--tls-port", tls_port, "--tls-auth-clients", "no"]
        argv += ["--tls-cert-file", folder / "server.pem", "--tls-key-file", folder / "server.pem", *options]
        with daemon(argv, folder, ready=lambda: "Server initialized" in (folder / "redis-server.out").read_text()):
            yield Redis(folder, port, tls_port, client)
