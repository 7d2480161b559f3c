"""A database's reader, driven in this process."""

import asyncio
from contextlib import asynccontextmanager

from watchtui._core.kinds import read_target
from watchtui._core.text.values import parse_json
from watchtui._home.environment import Environment
from watchtui._home.secrets import Secrets
from watchtui._targets.readers import open_target
from watchtui._targets.target import Context


@asynccontextmanager
async def opened(kind, url, query=None, *, env=None, reconnect=False, bound=None):
    """`bound` is a query with placeholders, and their values."""
    spec = read_target(kind, {"url": url, **({"query": query} if query else {})})
    if bound:
        spec = spec._replace(query=bound[0], parameters=bound[1])
    env = {"HOME": "/nonexistent", **(env or {})}
    secrets = Secrets(Environment("/", env), config=None)
    target = open_target(spec, Context("/", env, secrets, reconnect=reconnect))
    try:
        yield target
    finally:
        await target.close()


def read_once(*args, **options):
    async def read():
        async with opened(*args, **options) as target:
            return await target.read()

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
