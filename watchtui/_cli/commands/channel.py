"""`watchtui channel add`"""

import os
import re

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.commands.notify import send_test
from watchtui._cli.loop import run_async
from watchtui._cli.printing.output import complain, emit, note, say
from watchtui._core.errors import Refusal
from watchtui._core.parsing.fields import is_off
from watchtui._core.text.printable import one_line
from watchtui._home.config import load_config
from watchtui._home.config_editing import save_config, with_channel
from watchtui._home.environment import Environment
from watchtui._home.paths import Home
from watchtui._home.secrets import Secrets
from watchtui._notify.channels import check_channel


@click.group("channel")
def command() -> None:
    """Set up a channel for messages.

    \b
    Example:
      watchtui channel add phone ntfys://ntfy.sh/my-topic
    """


@command.command("add")
@click.argument("name")
@click.argument("url")
@json_option
def add(name: str, url: str, as_json: bool) -> int:
    """Send a test message to an Apprise URL, then save it in config.yaml.

    If the message can't be sent, nothing is saved and the exit code is 1.

    \b
    Examples:
      watchtui channel add phone ntfys://ntfy.sh/my-topic
      watchtui channel add ops 'slack://{secret.slack}/#ops'
    """
    if not re.fullmatch(r"\w[\w.-]{0,63}", name) or is_off(name):  # it is not quoted, as it may be the URL
        raise Refusal('the name comes first, and is one word other than "off", such as phone or ops')
    config, url = load_config(home := Home.find()), url.strip()
    try:
        check_channel(name, url)
    except Refusal as refusal:
        raise Refusal(refusal.problem.replace(" in config.yaml", "", 1)) from None
    with_channel(home, name, url)
    if not (problem := run_async(send_test(url, Secrets(Environment.here(), lambda: config)))):
        save_config(home, with_channel(home, name, url))  # read again, as the message may have taken a while
        if os.stat(home.config_file).st_mode & 0o044:
            note(f"others can read {home.config_file}, and a channel's URL is often a secret; chmod 600 it")
    if as_json:
        emit({"channel": name, "ok": problem is None, "error": problem})
    elif problem:
        complain(one_line(f"{name}: not sent, so not saved: {problem}"))
    else:
        say(f"{name}: test message sent, and saved in {home.config_file}; use it with --notify {name}")
    return 1 if problem else 0
