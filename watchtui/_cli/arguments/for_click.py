"""Giving click the flags of the commands that take a definition."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import click

from watchtui._cli.arguments.declaration import FILE_FLAG, KEY_FLAGS, Flag, WaitingCommand, following_command

F = TypeVar("F", bound=Callable[..., object])


def click_option(flag: Flag) -> Callable[[F], F]:
    if not flag.metavar:
        return click.option(*flag.names, flag.parameter, is_flag=True, help=flag.help)
    # The shell completes file names for a click.Path.
    typed = click.Path(readable=False, allow_dash=True) if flag.metavar in ("PATH", "FILE") else flag.value_type
    alone: dict[str, Any] = {"is_flag": False, "flag_value": "true"} if flag.is_boolean_key else {}
    # Every flag may repeat as far as click knows, so that a repeat is refused rather than the last one kept.
    return click.option(
        *flag.names, flag.parameter, metavar=flag.metavar, help=flag.help, multiple=True, type=typed, **alone
    )


def with_definition_options(function: F) -> F:
    function = click.help_option("--help-all", callback=_show_help, help="Show every flag.")(function)
    function = click.help_option("-h", "--help", callback=_show_help, help="Show the common flags.")(function)
    for flag in reversed((FILE_FLAG, *KEY_FLAGS.values())):
        function = click_option(flag)(function)
    return click.argument("words", metavar="[TARGET... | @NAME]", nargs=-1)(function)


def _show_help(context: click.Context, parameter: click.Parameter, asked: bool) -> None:
    if asked and not context.resilient_parsing:
        from watchtui._cli.arguments.flag_help import full_help, short_help

        click.echo(full_help(context) if parameter.name == "help_all" else short_help(context))
        context.exit()


def as_click_command(command: WaitingCommand) -> click.Command:
    def function(**parameters: Any) -> int:
        return command.function(**parameters)

    for flag in reversed(command.own_flags):
        click_option(flag)(function)
    with_definition_options(function)
    return click.command(command.name, cls=_CommandWithFollowing, help=command.function.__doc__)(function)


def split_at_dashes(command: click.Command, args: Sequence[str]) -> tuple[list[str], list[str] | None]:
    """Our words, and those after `--` if there is one. In `--contains --` the dashes are the flag's value."""
    options = [parameter for parameter in command.params if isinstance(parameter, click.Option)]
    need_value = {name for each in options if not each.is_flag and each.flag_value != "true" for name in each.opts}
    words = enumerate(args)
    for place, word in words:
        if word == "--":
            return list(args[:place]), list(args[place + 1 :])
        if word in need_value:
            next(words, None)
    return list(args), None


class _CommandWithFollowing(click.Command):
    """Takes what follows `--` off the arguments, and passes it as `following`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ours, theirs = split_at_dashes(self, args)
        if theirs and not (ours or ctx.resilient_parsing):
            ctx.fail("what follows -- is the command to run afterwards; put the target before the --")
        rest = super().parse_args(ctx, ours)
        ctx.params["following"] = None if ctx.resilient_parsing else following_command(theirs)
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]
