"""`watchtui call`"""

import sys
from collections.abc import Mapping, Sequence

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.loop import run_async
from watchtui._cli.printing.output import complain, emit, masked_error, note, say
from watchtui._connectors.manifest.model import Tool
from watchtui._connectors.permissions import check_arguments, usable_tool
from watchtui._control.calls import Called, call_tool
from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._core.secrets.masking import MASKED, Mask
from watchtui._core.text.printable import one_line
from watchtui._core.text.templates import references
from watchtui._core.text.values import dump_json
from watchtui._home.config import load_config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home

_FAILED, _UNWATCHED = 1, 3


@click.command("call")
@click.argument("name", metavar="CONNECTOR.TOOL")
@click.argument("pairs", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--yes", "-y", is_flag=True, help="Run a destructive tool without asking.")
@json_option
def command(name: str, pairs: tuple[str, ...], yes: bool, as_json: bool) -> int:
    """Run a tool once, and start its watch if it has one.

    \b
    Examples:
      watchtui call jenkins.get_build job_path=job/app build_number=18
      watchtui call appliance.upgrade host=lab1 --yes

    \b
    Exit codes:
      0 it ran    1 it failed    2 it was not run    3 it ran, but its watch could not be started
    """
    try:
        called = _call(name, _arguments(pairs), yes)
    except WatchtuiError as error:
        if as_json:
            emit(_record(Called(False, error=masked_error(str(error)))))
        raise
    if as_json:
        emit(_record(called))
    elif called.ok:
        say(_readable(called.result))
    if not called.ok:
        complain(f"{name} failed: {called.error}")
        return _FAILED
    if called.watch_error:
        complain(f"{name} ran, but its watch could not be started: {called.watch_error}")
        return _UNWATCHED
    if called.watch_id is not None and not as_json:
        note(f"added watch {called.watch_id}; `watchtui wait --id {called.watch_id}` waits for its verdict")
    return 0


def _arguments(pairs: Sequence[str]) -> dict[str, str]:
    args = {}
    for number, pair in enumerate(pairs, 1):
        key, equals, value = pair.partition("=")
        if not (equals and (key := key.strip())):  # not shown: it may be half of a password
            raise Refusal(f"argument {number} is not KEY=VALUE; quote a value that has spaces")
        if key in args:
            raise Refusal(f'the argument "{key}" is given twice', argument=key)
        args[key] = value
    return args


def _call(name: str, args: Mapping[str, str], yes: bool) -> Called:
    config = load_config(home := Home.find())
    tool = usable_tool(name, home, config)
    if tool.destructive and not yes:
        check_arguments(tool, args, config, lambda _, value: bool(references(value)))  # refuse before asking
        _confirm(tool, args)
    return run_async(call_tool(name, args, home, config, Environment.here(), origin="cli"))


def _confirm(tool: Tool, args: Mapping[str, str]) -> None:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        raise Refusal(f"{tool.name} is destructive, and there is no terminal to ask on; add --yes to run it")
    shown = "".join(f" {key}={MASKED if tool.parameters[key].secret else value}" for key, value in args.items())
    if not click.confirm(one_line(Mask().text(f"{tool.name}{shown} is destructive. Run it?")), err=True):
        raise Refusal(f"{tool.name} was not run")


def _record(called: Called) -> dict[str, object]:
    record = {"ok": called.ok, "result": called.result, "watch_id": called.watch_id}
    problem = called.error or called.watch_error
    return record | {"error": problem} if problem else record


def _readable(result: object) -> str:
    if isinstance(result, Mapping) and result.keys() == {"_raw"}:
        return str(result["_raw"])
    return dump_json(result, indent=2)
