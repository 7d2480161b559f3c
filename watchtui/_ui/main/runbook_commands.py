"""The commands that let a runbook go on: answering a question, retrying, rolling back and running again.

Each shows what will follow before it asks.
"""

from collections.abc import Awaitable, Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from watchtui._core.errors import Refusal
from watchtui._core.membership import Role
from watchtui._core.text.plurals import counted
from watchtui._core.verdicts.groups.undo_record import not_cleaned_up, not_undone
from watchtui._core.verdicts.groups.wording import below
from watchtui._core.watch import JOB_KINDS, State, Watch
from watchtui._store import queries
from watchtui._store.summaries import Summary
from watchtui._ui.focus import can_bear_a_failure
from watchtui._ui.main.command_base import Command, CommandBase
from watchtui._ui.main.pane.waves import waves_of
from watchtui._ui.phrases import listed, paths_in_words

if TYPE_CHECKING:
    from watchtui._control.reruns import Rerun

_MOST_NAMED = 8


class RunbookCommands(CommandBase):
    """Approve, reject, retry, roll back and run again, with their confirmations."""

    async def ask_to_answer(self, question: Summary, *, approved: bool) -> None:
        from watchtui._control import client

        async def answer() -> str:
            await client.answer(self._database, question.id, approved=approved)
            return f"{'Approved' if approved else 'Rejected'}: {question.sees}"

        tree = await queries.watch(self._database, question.root or question.id)
        by_id = {each.id: each for each in tree.walk()}
        chain = [by_id[question.id]]
        while chain[-1].parent is not None:
            chain.append(by_id[chain[-1].parent])
        held, then = list(_held(chain)), list(_if_approved(chain) if approved else _if_rejected(chain))
        lines = [f"{tree.name} asks:", f"  {question.sees}"] if question.root else []
        lines += ["What has held:", *held] if held else []
        lines += ["What will follow:", *then]
        await self._confirm(
            f"{'Approve' if approved else 'Reject'}{'' if question.root else ': ' + question.sees.rstrip('?')}?",
            lines,
            (),
            answer,
        )

    async def ask_to_retry(self, watch: Summary) -> str | None:
        from watchtui._control.reruns import plan_retry

        return await self._ask_to_rerun("Retry {}?", plan_retry, *self._newest_run(watch))

    async def ask_to_roll_back(self, watch: Summary) -> str | None:
        from watchtui._control.reruns import plan_rollback

        return await self._ask_to_rerun("Roll back {}?", plan_rollback, *self._newest_run(watch))

    async def ask_to_run_again(self, watch: Summary) -> str | None:
        from watchtui._control.reruns import plan_fresh_run

        cautions = ["It runs by itself, and won't count for its group."] if watch.parent else []
        return await self._ask_to_rerun("Run {} again, from its start?", plan_fresh_run, watch, cautions)

    def _newest_run(self, watch: Summary) -> tuple[Summary, list[str]]:
        newest = self._screen.board.newest_run(watch)
        is_other = newest.id != (watch.root or watch.id)
        return newest, [f"This goes on from the newest run: watch {newest.id}, {newest.status}."] * is_other

    async def _ask_to_rerun(
        self, question: str, plan: Callable[..., Awaitable["Rerun"]], watch: Summary, cautions: list[str]
    ) -> str | None:
        """Returns why it can't be done. What a flag would get past on the command line becomes a caution."""
        from watchtui._control import reruns
        from watchtui._core.reports.plan import plan_lines

        config, rerun = self._services.config, None
        while rerun is None:
            try:
                rerun = await plan(self._database, config, watch.id)
            except reruns.NeedsConsent as doubt:
                cautions.append(f"Check first: {doubt.problem}.")
                plan = partial(plan, yes=True)
            except reruns.EnvironmentGone as gone:
                cautions.append(f"It will run in the dashboard's folder and environment, as {gone.problem}.")
                plan = partial(plan, here=True)
            except Refusal as refusal:
                return refusal.problem

        if twin := await self._already_running(rerun):
            return f"the job of {twin.name} (watch {twin.id}) has yet to end"

        async def start() -> None:
            added = await reruns.start(self._database, config, rerun, start_runner=False)
            self._screen.select_when_listed(added.id)

        name = watch.name.removeprefix("rollback of ")
        await self._confirm(question.format(name), plan_lines(rerun.watch, rerun.definitions), cautions, start)
        return None

    async def _already_running(self, rerun: "Rerun") -> Summary | None:
        """An active job with the same command and folder as one of these, as after a key that was pressed twice."""
        folders = {job.target: rerun.definitions[job.id].folder for job in rerun.jobs}
        for job in list(self._screen.board.watches.values()) if folders else ():
            is_alike = job.active and job.begun and job.kind in JOB_KINDS and job.target in folders
            if is_alike and (await queries.definition(self._database, job.id)).folder == folders[job.target]:
                return job
        return None

    def _confirm(
        self, question: str, plan: Sequence[str], cautions: Sequence[str], command: Command
    ) -> Awaitable[None]:
        from watchtui._ui.dialogs.confirm import Answer
        from watchtui._ui.dialogs.plan import PlanDialog

        def answered(answer: Answer | None) -> None:
            if answer is Answer.YES:
                self._run(command)

        return self._screen.app.push_screen(PlanDialog(question, plan, cautions), answered)


def _held(chain: Sequence[Watch]) -> Iterator[str]:
    """`chain` leads from a question out to its outermost group."""
    for group in reversed(chain[1:]):
        held = [step.name for step in group.steps if step.state is State.DONE and step.role is not Role.BETWEEN]
        if bad := [step.name for step in group.steps if step.went_badly]:
            yield f"  {group.name}: {listed(held, _MOST_NAMED) or 'none'}; but NOT {listed(bad, _MOST_NAMED)}"
        elif held:
            yield "  " + f"{group.name}: " * (group is not chain[-1]) + listed(held, _MOST_NAMED)


def _if_approved(chain: Sequence[Watch]) -> list[str]:
    lines = []
    for member, group in pairwise(chain):
        if group.policy and group.policy.waves:
            for label, wave in waves_of(group):
                if wave[0].wave > member.wave and wave[0].active:
                    what = (
                        _work(wave[0])
                        if wave[0].role is Role.BETWEEN
                        else listed([each.name for each in wave], _MOST_NAMED)
                    )
                    lines.append(f"  {group.name}, {label}: {what}")
        elif queued := [step for step in group.steps if step.active and not step.begun]:
            in_order = group.kind == "steps"
            lines += (
                [f"  {_work(step)}" for step in queued]
                if in_order
                else [f"  {group.name}: {counted(len(queued), 'more member')}"]
            )
    return lines or [
        f"  {chain[-1].name} holds" + ", once its other members have" * any(each.counts.under_way > 1 for each in chain)
    ]


def _work(step: Watch) -> str:
    return step.target if step.name == step.target else f"{step.name} ({step.target})"


def _if_rejected(chain: Sequence[Watch]) -> Iterator[str]:
    """The failure goes outwards as far as the first group that can hold without that member."""
    tolerated = (each for each, group in pairwise(chain) if each.role is not Role.BETWEEN and can_bear_a_failure(group))
    failing = next(tolerated, chain[-1])
    yield f"  {failing.name} fails" + ", and the others go on" * (failing is not chain[-1])
    paths = {each.watch.id: each.path or (failing.name,) for each in below(failing)}
    if undone := [paths[step.id] for step in not_undone(failing)]:
        is_manual = failing.policy is not None and failing.policy.manual_rollback
        yield f"  {'left until you roll back' if is_manual else 'undone'}: {paths_in_words(undone, _MOST_NAMED)}"
    if cleaned := [paths[step.id] for step in not_cleaned_up(failing)]:
        yield f"  cleaned up: {paths_in_words(cleaned, _MOST_NAMED)}"
