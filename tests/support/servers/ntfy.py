"""ntfy, as a real receiver of messages."""

import json
from contextlib import contextmanager
from dataclasses import dataclass

import httpx

from tests.support.servers.daemon import answers, client, daemon, scratch
from tests.support.servers.locating import find
from tests.support.waiting import free_port


@dataclass(frozen=True)
class Ntfy:
    address: str
    http: httpx.Client

    def channel(self, topic):
        """The Apprise URL of a topic. Without the host and the mode, Apprise may post to the public ntfy service."""
        return f"ntfy://{self.address}/{topic}?mode=private"

    def messages(self, topic):
        """What the topic has received, oldest first, each with its `title` and `message`."""
        reply = self.http.get(f"/{topic}/json", params={"poll": 1}).raise_for_status()
        return [json.loads(line) for line in reply.text.splitlines()]


@contextmanager
def ntfy():
    program = find("ntfy")
    address = f"127.0.0.1:{free_port()}"
    with scratch("ntfy") as folder, client(f"http://{address}") as http:
        # A config of its own keeps the machine's out. Polling for messages would soon reach the rate limit.
        (folder / "server.yml").write_text(f"listen-http: {address}\nvisitor-request-limit-exempt-hosts: 127.0.0.1\n")
        with daemon([program, "serve", "--config", "server.yml"], folder, ready=lambda: answers(http, "/v1/health")):
            yield Ntfy(address, http)
