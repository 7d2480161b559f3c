"""`watchtui notify`"""

import asyncio
import socket

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.loop import run_async
from watchtui._cli.printing.output import complain, emit, say
from watchtui._core.errors import Refusal, WatchtuiError, unknown
from watchtui._core.text.printable import one_line
from watchtui._home.config import load_config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets
from watchtui._notify.channels import check_channel, send


@click.command("notify")
@click.argument("names", metavar="CHANNEL...", nargs=-1, required=True)
@click.option("--message", help="Send this text.")
@json_option
def command(names: tuple[str, ...], message: str | None, as_json: bool) -> int:
    """Send a test message to channels of config.yaml.

    Each is tried once, and nothing is stored. Exits 0 if all were sent, else 1.

    \b
    Example:
      watchtui notify ops phone --message 'Can you read this?'
    """
    config = load_config(home := Home.find())
    for name in names:
        if name not in config.channels:
            raise Refusal(f"{unknown('channel', name, config.channels)} (channels are defined in {home.config_file})")
        check_channel(name, config.channels[name])
    secrets = Secrets(Environment.here(), lambda: config)

    async def try_channel(name: str) -> bool:
        problem = await send_test(config.channels[name], secrets, message)
        if as_json:
            emit({"channel": name, "ok": problem is None, "error": problem})
        elif problem:
            complain(one_line(f"{name}: not sent: {problem}"))
        else:
            say(one_line(f"{name}: sent"))
        return problem is None

    async def try_all() -> bool:
        return all(await asyncio.gather(*map(try_channel, dict.fromkeys(names))))

    return 0 if run_async(try_all()) else 1


async def send_test(url: str, secrets: Secrets, message: str | None = None) -> str | None:
    """Returns why it was not sent, if it wasn't."""
    body = message or f"This is a test. Verdicts from {socket.gethostname()} will arrive here."
    try:
        await send(await secrets.fill(url), title="watchtui: test", body=body, success=True)
    except WatchtuiError as error:
        return secrets.mask.text(str(error))
    return None
