"""The commands that end a watch or run it again. Each must mind the jobs that are running, and asks first."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from watchtui._core.errors import Refusal
from watchtui._core.text.plurals import counted
from watchtui._core.watch import JOB_KINDS, State
from watchtui._store import queries
from watchtui._store.summaries import Summary
from watchtui._ui.actions import Need
from watchtui._ui.main.applicability import with_members
from watchtui._ui.main.command_base import CommandBase, listed, named

if TYPE_CHECKING:
    from watchtui._control.jobs import RunningJob

# Deleting thousands in one transaction would keep the runner's verdicts waiting.
_DELETED_AT_ONCE = 200


class JobCommands(CommandBase):
    """Cancel, skip, delete and run again, with their questions."""

    async def ask_to_cancel(self, chosen: Sequence[Summary]) -> None:
        """A job that has outlived its watch can be killed from here too."""
        from watchtui._control import client

        running, active = await self._running_jobs(chosen), [watch for watch in chosen if watch.active]

        async def cancel(*, kill: bool) -> str | None:
            after = (
                await client.cancel(self._database, self._ids(chosen if kill else active), kill=kill, keep=not kill)
            ).watches
            self._screen.selection.marked.clear()
            asked = {watch.id for watch in active}
            ended = [
                f"{each.name} ({each.state})"
                for each in after
                if each.id in asked and each.state not in (State.CANCELLED, State.ACTIVE)
            ]
            if ended:
                return f"Ended before it could be cancelled: {', '.join(ended[:5])}"
            if kill:
                return f"Killed {_jobs(running)}."
            left = await self._running_jobs(active)
            return f"Left running: {_jobs(left)}. To kill, {self._services.keymap.how_to('cancel')}." if left else None

        leave, kill = partial(cancel, kill=False), partial(cancel, kill=True)
        if active and running:
            consequence = f"Still running: {_jobs(running)}.\ny leaves that running; K kills it too."
            await self._ask(f"Cancel {named(active)}?", active, consequence, leave, kill)
        elif active:
            await self._ask(f"Cancel {named(active)}?", active, "Polling stops; the job itself is left alone.", leave)
        elif running:
            consequence = f"Still running: {_jobs(running)}. The verdict stays as it is."
            await self._ask(f"Kill what {named(chosen)} left running?", chosen, consequence, kill)
        else:
            self._services.toast(f"Can't cancel: {Need.ACTIVE.value}.", "warning")

    async def ask_to_skip(self, chosen: Sequence[Summary]) -> None:
        from watchtui._control import client

        running = await self._running_jobs(chosen)

        async def skip() -> str:
            # A job that starts while the question is open was not asked about, so then the skip is refused.
            if running and not _ids_of(await self._running_jobs(chosen)) <= _ids_of(running):
                raise Refusal("another job has started meanwhile, so nothing was skipped")
            await client.skip(self._database, self._ids(chosen), kill=bool(running))
            self._screen.selection.marked.clear()
            return f"Skipped {named(chosen)}."

        in_steps = any(self._screen.board.watches[watch.parent or 0].kind == "steps" for watch in chosen)
        consequence = "The steps go on without it." if in_steps else "The group can then hold without it."
        if running:
            await self._ask(
                f"Kill the job, and skip {named(chosen)}?", chosen, f"This kills {_jobs(running)}.\n{consequence}", skip
            )
        else:
            await self._ask(f"Skip {named(chosen)}?", chosen, consequence, skip)

    async def ask_to_delete(self, chosen: Sequence[Summary], question: str = "") -> None:
        from watchtui._control import client

        async def delete() -> str | None:
            left = []
            for start in range(0, len(chosen), _DELETED_AT_ONCE):
                left += (
                    await client.delete(self._database, self._ids(chosen[start : start + _DELETED_AT_ONCE]), keep=True)
                ).left_running
            return f"Left running: {_jobs(left)}." if left else None

        active, unseen = sum(watch.active for watch in chosen), sum(watch.unseen for watch in chosen)
        losses = [f"{counted(active, 'active watch')} will be cancelled."] if active else []
        losses += [f"{counted(unseen, 'unseen verdict')} will be lost."] if unseen else []
        if running := await self._running_jobs(chosen):
            losses.append(f"This leaves {_jobs(running)} running.")
        consequence = " ".join(losses) or "The history is deleted too."
        await self._ask(question or f"Delete {named(chosen)}?", chosen, consequence, delete)

    async def ask_to_run_again(self, watch: Summary, *, only_not_held: bool = False) -> None:
        from watchtui._control import reruns

        try:
            plan = reruns.plan_retry if only_not_held else reruns.plan_fresh_run
            repeat = await plan(self._database, self._services.config, watch.id)
        except Refusal as refusal:
            self._services.toast(f"Can't run it again: {refusal.problem}.", "warning")
            return

        async def again() -> None:
            added = (await reruns.start(self._database, self._services.config, repeat, start_runner=False)).id or 0
            self._screen.select_when_listed(added)

        lines, jobs = [], [job.name for job in repeat.jobs]
        if jobs:
            lines.append(f"This runs {counted(len(jobs), 'job')}: {listed(jobs, 2)}.")
        if only_not_held:
            lines.append(f"Only these: {listed([member.name for member in repeat.watch.steps if member.active], 3)}.")
        if watch.parent is not None:
            lines.append("It runs by itself, and won't count for its group.")
        lines.append("It starts afresh, messages and actions included.")
        question = f"Retry what didn't hold in {watch.name}?" if only_not_held else f"Run {watch.name} again?"
        await self._ask(question, [watch], "\n".join(lines), again)

    async def _running_jobs(self, chosen: Sequence[Summary]) -> list["RunningJob"]:
        """Other watches never wait for the database here."""
        from watchtui._control.jobs import running_jobs

        jobs = [each for each in with_members(self._screen.board, chosen) if each.kind in JOB_KINDS]
        return running_jobs(self._services.home, [await queries.watch(self._database, job) for job in self._ids(jobs)])


def _ids_of(running: Sequence["RunningJob"]) -> set[int | None]:
    return {job.watch.id for job in running}


def _jobs(running: Sequence["RunningJob"]) -> str:
    if len(running) == 1:
        return f"the job of {running[0].watch.name[:30]} (pid {running[0].pid})"
    return f"{counted(len(running), 'job')} ({listed([job.watch.name for job in running], 2)})"
