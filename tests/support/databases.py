"""A database's reader, driven in this process."""

import asyncio
import socket
import threading
from contextlib import asynccontextmanager, contextmanager, suppress

from watchtui._core.kinds import read_target
from watchtui._core.text.values import parse_json
from watchtui._home.environment import Environment
from watchtui._home.secrets import Secrets
from watchtui._targets.readers import open_target
from watchtui._targets.target import Context


@asynccontextmanager
async def opened(kind, url, query=None, *, env=None, bound=None, **context):
    """`bound` is a query with placeholders, and their values. The other keywords are the Context's."""
    spec = read_target(kind, {"url": url, **({"query": query} if query else {})})
    if bound:
        spec = spec._replace(query=bound[0], parameters=bound[1])
    env = {"HOME": "/nonexistent", **(env or {})}
    secrets = Secrets(Environment("/", env), config=None)
    target = open_target(spec, Context("/", env, secrets, **context))
    try:
        yield target
    finally:
        await target.close()


def read_once(*args, **options):
    async def read():
        async with opened(*args, **options) as target:
            return await asyncio.wait_for(target.read(), 120)

    return asyncio.run(read())


def fields(reading):
    assert reading.failure is None, reading.failure
    return parse_json(reading.text)


async def cancel_when(target, running):
    """Start a read, and cancel it as a time limit would once `running()` is true."""
    reading = asyncio.create_task(target.read())
    while not await asyncio.to_thread(running):
        assert not reading.done(), reading.result()
    reading.cancel()
    await asyncio.wait([reading])


@contextmanager
def scripted(*replies, greeting=b"", listens=True):
    """A server that answers each message with the next reply. Gives its address, and a list of what it has heard."""
    heard = []

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection, suppress(ConnectionError):
                    connection.sendall(greeting)
                    for reply in (*replies, b"") if listens else ():
                        heard.append(connection.recv(4096))
                        connection.sendall(reply)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=serve, daemon=True)
        thread.start()
        yield f"127.0.0.1:{listener.getsockname()[1]}", heard
        listener.shutdown(socket.SHUT_RDWR)
        thread.join()
