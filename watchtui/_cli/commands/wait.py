"""`watchtui wait`. Nothing that it imports at the top may import click."""

import asyncio
import os
from collections.abc import Callable
from contextlib import closing
from typing import TYPE_CHECKING, Any

from watchtui._cli.arguments.declaration import JSON_FLAG, Flag, waiting_command
from watchtui._cli.arguments.definitions import AGAIN_HELP, DRY_RUN_HELP, admit_given, anything_given
from watchtui._cli.loop import run_async, with_database
from watchtui._cli.printing.output import complain, note
from watchtui._cli.printing.progress import Progress
from watchtui._cli.printing.verdicts import print_verdict, report_stored, report_verdicts
from watchtui._control.admitted import Batch
from watchtui._core.errors import UsageRefusal
from watchtui._core.watch import JOB_KINDS, Watch
from watchtui._engine.foreground import DETACHED, MESSAGE_SECONDS, Foreground, undelivered_in_words
from watchtui._home.paths import Home
from watchtui._system.limits import allow_many_connections

if TYPE_CHECKING:
    from watchtui._cli.following import FollowingCommand


@waiting_command(
    "wait",
    Flag("watch_ids", ("--id",), "Wait for a stored watch instead.", "ID", int),
    Flag("any_holds", ("--any",), "Of several targets, one that holds is enough."),
    Flag("quiet", ("-q", "--quiet"), "Print only failures."),
    Flag("dry_run", ("--dry-run",), DRY_RUN_HELP),
    Flag("again", ("--again",), AGAIN_HELP),
    JSON_FLAG,
)
def command(
    watch_ids: tuple[int, ...],
    any_holds: bool,
    quiet: bool,
    dry_run: bool,
    again: bool,
    as_json: bool,
    following: "FollowingCommand | None",
    **given: Any,
) -> int:
    """Poll in the foreground, and exit with the verdict's code.

    Nothing is stored. The codes: 0 it holds, 1 failed, 124 timed out, 3 blocked, 4 cancelled, 2 refused. A command
    after -- is run only if it holds, and gives the code.

    \b
    Examples:
      watchtui wait db:5432 http://app/health -t 1m -- ./app --serve
      watchtui wait --serve 'npm run dev' localhost:3000 -t 1m -- npm test
      watchtui wait --log app.log --from end --contains 'Started in' -t 5m
      watchtui wait --each 'host=web{01..12}' --tcp '{host}:22' -t 10m
      watchtui wait -f deploy.yaml
    """
    if watch_ids and (anything_given(given) or dry_run):
        raise UsageRefusal("--id waits for a stored watch as it is; `watchtui extend` changes its bound")
    home = Home.find()
    can_ask = (lambda: True) if dry_run else _has_terminal
    batch = None if watch_ids else admit_given(given, home, stored=False, any_holds=any_holds, can_ask=can_ask)
    if following:
        following.look_up()
    if batch is None:
        code = with_database(lambda db: report_stored(db, watch_ids, as_json=as_json, any_holds=any_holds, quiet=quiet))
    elif dry_run:
        return _print_plan(batch, following, as_json)
    else:
        kinds = {each.definition.kind for top in batch.watches for each in top.walk()}
        # A server must stay up for the command, and be ended after it, so watchtui can't give way to that.
        child, following = (following, None) if "serve" in kinds else (None, following)
        checks_jobs = not again and bool(kinds & set(JOB_KINDS)) and os.path.exists(home.database)
        wait = _Wait(batch, home, child, before_command=bool(child or following))
        code = run_async(wait.run(as_json=as_json, quiet=quiet, any_holds=any_holds, checks_jobs=checks_jobs))
    if following and code == 0:
        following.replace_process()
    return code


def _has_terminal() -> bool:
    from watchtui._cli.asking import has_terminal

    return has_terminal()


def _print_plan(batch: Batch, following: "FollowingCommand | None", as_json: bool) -> int:
    import shlex

    from watchtui._cli.printing.dry_run import print_batch_plan

    print_batch_plan(batch, as_json)
    if following:
        complain(f"if it holds, this would be run: {shlex.join(following.arguments)}")
    return 0


def _print_last_lines(ended: list[Watch]) -> None:
    """With `-q` no job's output was shown, and its very last line is seldom the one that says what went wrong."""
    from watchtui._core.reports.last_lines import last_lines

    for watch in ended:
        for paragraph in last_lines(watch):
            note(paragraph)


class _Wait:
    """One `wait` for watches that are not stored."""

    def __init__(self, batch: Batch, home: Home, child: "FollowingCommand | None", *, before_command: bool) -> None:
        """`child` is the command to run while the servers are up."""
        self._batch, self._home, self._child, self._before_command = batch, home, child, before_command
        self._note_question: Callable[[Watch, str], None] | None = None

    async def run(self, *, as_json: bool, quiet: bool, any_holds: bool, checks_jobs: bool) -> int:
        if checks_jobs:
            await self._refuse_repeats()
        allow_many_connections()
        with closing(Progress(as_json=as_json, quiet=quiet, stored=False)) as progress:
            self._foreground = foreground = Foreground(
                self._batch,
                self._home,
                on_output=None if quiet else progress.print_output,
                on_question=lambda question, path: self._ask(question, path, progress),
                holds_servers=self._child is not None,
            )
            try:
                async with foreground:
                    code, ended = await report_verdicts(foreground.endings, progress, any_holds=any_holds)
                    progress.close()
                    if code and quiet and not as_json:
                        _print_last_lines(ended)
                    return await self._after_verdicts(code)
            except asyncio.CancelledError:
                progress.close()
                for watch in foreground.unreported_endings():
                    if watch.schedule.cancelled:
                        note(watch.message or "")
                    else:
                        print_verdict(watch, progress)
                raise

    async def _after_verdicts(self, code: int) -> int:
        foreground = self._foreground
        for delivery in await foreground.finish(0 if self._before_command else MESSAGE_SECONDS):
            complain(undelivered_in_words(delivery))
            code = code or int(not delivery.channel and delivery.payload["key"] == "on_done")
        if code == 0 and self._child:
            code = await self._child.run_as_child()
            for server in foreground.detached_servers():
                complain(f"{server.name}: {DETACHED}")
        elif code == 0:
            for job in foreground.release_servers():
                note(f"the server is left running as pid {job.pid}; its output is in {job.output}")
        return code

    def _ask(self, question: Watch, path: str, progress: Progress) -> None:
        if self._note_question is None:
            from watchtui._cli.asking import TerminalQuestions
            from watchtui._system.users import user_name

            async def answer(question_id: int, approved: bool) -> None:
                await self._foreground.answer(question_id, approved=approved, who=user_name())

            self._note_question = TerminalQuestions(progress, answer).note
        self._note_question(question, path)

    async def _refuse_repeats(self) -> None:
        from watchtui._control.left_over_jobs import refuse_repeats_unstored

        await refuse_repeats_unstored(self._home, self._batch)
