"""What the demo watches: threads that serve real sockets and write a real log. Times are seconds from the start."""

import json
import math
import os
import re
import socketserver
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple

LOG = "shop.log"

_DATABASE_READY = 3
_STRAGGLER = "web07"
_REBOOT_FROM, _REBOOT_UNTIL = 7, 14
_BUILD_STEPS = ((0, "checkout"), (2, "compile"), (6, "test"))
_BUILD_ENDS = 18
_LOG_LINES = (
    (24, "INFO  Starting Shop 4.2.0"),
    (28, "INFO  Connected to the database"),
    (30, "WARN  The price cache is cold"),
    (32, "INFO  Warming the price cache"),
    (35, "INFO  Started Shop in 11.0 seconds"),
)
_TICK = 0.1

_Reply = tuple[int, object]


class Addresses(NamedTuple):
    """Where the demo's two servers listen."""

    services: str
    router: str


@contextmanager
def running_jobs(folder: str) -> Iterator[Addresses]:
    jobs = _Jobs(folder)
    with _Server(jobs.service) as services, _Server(jobs.router) as router, ExitStack() as running:
        services.server_activate()
        router.server_activate()
        for work in (jobs.write_log, lambda: jobs.serve(services), lambda: jobs.reboot(router)):
            thread = threading.Thread(target=work, daemon=True)
            thread.start()
            running.callback(thread.join)
            running.callback(jobs.stopped.set)
        yield Addresses(services.url, router.url)


class _Jobs:
    """The simulated jobs, whose state depends on the time since the demo began."""

    def __init__(self, folder: str) -> None:
        self.stopped = threading.Event()
        self._folder = folder
        self._start = time.monotonic()

    @property
    def _age(self) -> float:
        return time.monotonic() - self._start

    def service(self, path: str) -> _Reply:
        match path:
            case "/builds/18":
                return 200, self._build()
            case "/queue":
                return 200, {"queue": "mail", "pending": max(round(900 - 12 * _unevenly(self._age)), 0), "workers": 2}
            case "/database":
                return 200, {"status": "ready" if self._age > _DATABASE_READY else "recovering"}
            case "/basket":
                return 200, {"items": 0}
            case _ if host := re.fullmatch(r"/hosts/(web(\d\d))", path):
                return 200, {"host": host[1], "status": self._patching(host[1], int(host[2]))}
            case "/billing":
                return 401, {"error": "the token has expired"}
        return 404, {"error": "no such job"}

    def _patching(self, host: str, number: int) -> str:
        if host == _STRAGGLER and self._age > 4:
            return "disk full"
        done_at = 3 + number * 5 % 12  # out of order, as real hosts are
        return "patched" if self._age > done_at else "installing"

    def _build(self) -> dict[str, object]:
        age = min(self._age, _BUILD_ENDS)
        ended = age == _BUILD_ENDS
        start, step = max(each for each in _BUILD_STEPS if each[0] <= age)
        return {
            "number": 18,
            "branch": "main",
            "building": not ended,
            "result": "FAILURE" if ended else None,
            "step": step,
            "tests": {"passed": int(age - start) * 34 if step == "test" else 0, "failed": 2 if ended else 0},
        }

    def router(self, path: str) -> _Reply:
        if self._age > _REBOOT_UNTIL:
            return 200, {"firmware": "7.10", "status": "ready"}
        return 200, {"firmware": "7.9", "status": f"flashing {min(int(self._age) * 100 // _REBOOT_FROM, 100)}%"}

    def serve(self, server: "_Server", until: float = math.inf) -> None:
        while self._age < until and not self.stopped.is_set():
            server.handle_request()

    def reboot(self, router: "_Server") -> None:
        self.serve(router, _REBOOT_FROM)
        router.server_close()
        # Bound but not listening, the port refuses connections and can't be taken by another program.
        with suppress(OSError), _Server(self.router, router.port) as rebooted:
            self.stopped.wait(_REBOOT_UNTIL - self._age)
            rebooted.server_activate()
            self.serve(rebooted)

    def write_log(self) -> None:
        with suppress(OSError), open(os.path.join(self._folder, LOG), "w", encoding="utf-8") as file:
            for due, line in _LOG_LINES:
                if self.stopped.wait(due - self._age):
                    return
                print(time.strftime("%H:%M:%S"), line, file=file, flush=True)


def _unevenly(seconds: float) -> float:
    """Time as real work feels it: never backwards, but in fits and starts."""
    return seconds + math.sin(seconds / 1.5)


class _Server(socketserver.ThreadingTCPServer):
    """A loopback server. It is bound from the start, and listens once `server_activate` is called."""

    allow_reuse_address = daemon_threads = True
    timeout = _TICK

    def __init__(self, answer: Callable[[str], _Reply], port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler, bind_and_activate=False)
        self.server_bind()
        self.answer = answer
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def handle_error(self, *_: object) -> None:
        """A client that went away is no news, and stderr is the dashboard's screen."""


class _Handler(BaseHTTPRequestHandler):
    """Answers each GET with the JSON that its server gives for the path."""

    server: _Server

    def do_GET(self) -> None:
        status, reply = self.server.answer(self.path)
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
