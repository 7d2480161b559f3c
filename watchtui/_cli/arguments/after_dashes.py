"""Splitting a command line at `--`, after which the words are a command's and not watchtui's."""

import sys
from collections.abc import Sequence

import click


def split_at_dashes(command: click.Command, args: Sequence[str]) -> tuple[list[str], list[str] | None]:
    """Our words, and those after `--` if there is one. In `--contains --` the dashes are the flag's value."""
    flags = [parameter for parameter in command.params if isinstance(parameter, click.Option)]
    need_value = {name for flag in flags if not (flag.is_flag or flag.metavar == "[true|false]") for name in flag.opts}
    words = iter(enumerate(args))
    for place, word in words:
        if word == "--":
            return list(args[:place]), list(args[place + 1 :])
        if word in need_value:
            next(words, None)
    return list(args), None


class CommandWithFollowing(click.Command):
    """Passes what follows `--` as `following`, a FollowingCommand or None. With one, stdout is left to it alone."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ours, theirs = split_at_dashes(self, args)
        if theirs and not (ours or ctx.resilient_parsing):
            ctx.fail("what follows -- is the command to run afterwards; put the target before the --")
        rest = super().parse_args(ctx, ours)
        ctx.params["following"] = None
        if theirs and not ctx.resilient_parsing:
            from watchtui._cli.following import FollowingCommand

            ctx.params["following"] = FollowingCommand(theirs)
            sys.stdout = sys.stderr
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND...]"]
