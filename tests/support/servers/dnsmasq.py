"""dnsmasq, which holds the zone `test` and refuses every other name."""

import getpass
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import dns.exception
import dns.message
import dns.query

from tests.support.servers.daemon import daemon, scratch
from tests.support.servers.locating import find
from tests.support.waiting import free_port

TTL = 77
# Too long for a datagram, so the question is asked again over TCP.
LONG_TEXT = "x" * 1500

RECORDS = (
    "--host-record=web.test,127.0.0.12",
    "--host-record=web.test,127.0.0.11,::1",
    "--cname=www.test,web.test",
    "--cname=shop.test,shop.cdn.invalid",
    "--mx-host=mail.test,web.test,10",
    "--srv-host=_ldap._tcp.test,web.test,389",
    "--txt-record=spf.test,v=spf1 -,all",
    f"--txt-record=long.test,{','.join(['x' * 100] * 15)}",
)


@dataclass(frozen=True)
class Dnsmasq:
    """A resolver on loopback."""

    process: subprocess.Popen
    address: str
    hosts: Path

    def url(self, question):
        return f"dns://{self.address}/{question}"

    def publish(self, **addresses):
        """Replace the names that were published before. Each gets the ending .test."""
        self.hosts.write_text("".join(f"{address} {name}.test\n" for name, address in addresses.items()))
        self.process.send_signal(signal.SIGHUP)


def _answers(port):
    try:
        return dns.query.tcp(dns.message.make_query("web.test", "A"), "127.0.0.1", 5, port).answer
    except (OSError, dns.exception.Timeout):
        return False


@contextmanager
def dnsmasq():
    program, port = find("dnsmasq"), free_port()
    with scratch("dnsmasq") as folder:
        (hosts := folder / "hosts").touch()
        argv = [program, "-d", "-C", "/dev/null", "--no-resolv", "--no-hosts", "--bind-interfaces", "-a", "127.0.0.1"]
        argv += ["-p", port, "-u", getpass.getuser(), "-H", hosts, "--local=/test/", f"--local-ttl={TTL}", *RECORDS]
        with daemon(argv, folder, ready=lambda: _answers(port)) as process:
            yield Dnsmasq(process, f"127.0.0.1:{port}", hosts)
