"""A scripted HTTP or HTTPS server on loopback.

    url = web.script("/build", {"result": None}, Reply(status=503), {"result": "SUCCESS"})

Each request takes the next reply and the last one repeats. A reply is a `Reply`, a bare body (text, bytes, or
anything else as JSON), or a function from the `Request` to either. A path with no script answers 404.
"""

import json
import sys
import threading
import time
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


@dataclass(frozen=True)
class Reply:
    body: object = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0  # seconds before the first byte
    drip: float = 0  # seconds between the bytes of the body
    drop: bool = False  # close the connection instead of answering

    def encoded(self):
        """The content type and the bytes of the body."""
        if isinstance(self.body, bytes):
            return "application/octet-stream", self.body
        if isinstance(self.body, str):
            return "text/plain; charset=utf-8", self.body.encode()
        return "application/json", json.dumps(self.body).encode()


HANG = Reply(delay=3600)


@dataclass(frozen=True)
class Request:
    method: str
    target: str  # the path and the query, as sent
    headers: Message  # names in any case
    body: bytes
    at: float  # time.monotonic()

    @property
    def path(self):
        return urlsplit(self.target).path

    @property
    def query(self):
        return dict(parse_qsl(urlsplit(self.target).query, keep_blank_values=True))

    def json(self):
        return json.loads(self.body)


class Web(ThreadingHTTPServer):
    """The server, as a context manager. `tls` is a server context, such as `Authority.server_context()`."""

    request_queue_size = 256

    def __init__(self, port=0, tls=None):
        super().__init__(("127.0.0.1", port), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        self.port = self.server_address[1]
        self.address = f"127.0.0.1:{self.port}"
        self.base = f"{'https' if tls else 'http'}://{self.address}"
        self.closing = threading.Event()
        self._requests = []
        self._scripts = {}
        self._lock = threading.Lock()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def url(self, path="/"):
        return self.base + path

    def script(self, path, *replies):
        """Set or replace the replies of a path, and return its URL. A path without a query serves every query."""
        with self._lock:
            self._scripts[path] = list(replies)
        return self.url(path)

    def requests(self, path=None):
        """The requests so far, oldest first: all of them, or those for one path."""
        with self._lock:
            return [request for request in self._requests if path in (None, request.path, request.target)]

    def reply_to(self, request):
        with self._lock:
            self._requests.append(request)
            script = self._scripts.get(request.target) or self._scripts.get(request.path) or [Reply(status=404)]
            reply = script.pop(0) if len(script) > 1 else script[0]
        if callable(reply):
            reply = reply(request)
        return reply if isinstance(reply, Reply) else Reply(reply)

    def handle_error(self, request, client_address):
        # Clients that hang up or distrust the certificate are what many tests are about.
        if not isinstance(sys.exception(), OSError):
            super().handle_error(request, client_address)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def answer(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        reply = self.server.reply_to(Request(self.command, self.path, self.headers, body, time.monotonic()))
        if self.server.closing.wait(reply.delay) or reply.drop:
            self.close_connection = True
            return
        content_type, content = reply.encoded()
        headers = {"content-type": content_type, "content-length": len(content)}
        headers |= {name.lower(): value for name, value in reply.headers.items()}
        self.send_response(reply.status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.send_body(content, reply.drip)

    def send_body(self, content, drip):
        if not drip:
            self.wfile.write(content)
            return
        for byte in content:
            self.wfile.write(bytes([byte]))
            if self.server.closing.wait(drip):
                self.close_connection = True
                return

    do_GET = do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = answer

    def log_message(self, *_):
        pass
