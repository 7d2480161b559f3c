"""`watchtui exec`"""

import os
import re
from typing import Any

import click

from watchtui._cli.arguments.definitions import admit_given, definition_options
from watchtui._cli.commands.add import store, storing_flags, storing_options
from watchtui._home.paths import Home

_DEFAULT_TIMEOUT = 24 * 3600
_SHELL_SYNTAX = re.compile(r"[\s;&|<>$]")


class _CommandWithJob(click.Command):
    """Takes the job's words off the end of the arguments, and passes them as `job`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        if "--" in args:
            rest = super().parse_args(ctx, args[: args.index("--")])
            ctx.params["job"] = args[args.index("--") + 1 :]
            return rest
        ctx.allow_interspersed_args = False
        rest = super().parse_args(ctx, args)
        job = list(ctx.params["words"] or ())
        ctx.params |= {"job": job, "words": ()}
        own_flags = {flag for parameter in self.params for flag in parameter.opts if flag.startswith("--")}
        for flag in own_flags.intersection(word.partition("=")[0] for word in job if not ctx.resilient_parsing):
            ctx.fail(f"{flag} could be the job's or watchtui's; put watchtui's flags first, then --, then the job")
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return ["[OPTIONS] -- PROGRAM [ARGUMENT]..."]


@click.command("exec", cls=_CommandWithJob)
@definition_options
@storing_options
def command(job: list[str], **given: Any) -> int:
    """Run a job once, in the background, and watch it. The timeout is 24h unless one is given.

    The job outlives this terminal. `watchtui output ID` shows what it prints.

    \b
    Examples:
      watchtui exec --notify phone -- ./backup.sh --full
      watchtui exec --wait -- make release
      watchtui exec --ssh db1 'pg_dump shop | gzip > shop.gz'
    """
    flags = storing_flags(given)
    if not job:
        raise click.UsageError("say what to run, as in: watchtui exec -- ./backup.sh --full")
    # One quoted word such as 'make && make install' is shell text, unless a file has that very name.
    is_shell_text = len(job) == 1 and bool(_SHELL_SYNTAX.search(job[0])) and not os.path.exists(job[0])
    target = {"exec": job[0] if is_shell_text else job}
    batch = admit_given(given, Home.find(), stored=True, target=target, default_timeout=_DEFAULT_TIMEOUT)
    return store(batch, **flags)
