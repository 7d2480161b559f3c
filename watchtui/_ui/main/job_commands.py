"""The commands that end a watch. Each must mind the jobs that are running, and asks first."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from watchtui._core.errors import Refusal
from watchtui._core.text.plurals import counted
from watchtui._core.watch import JOB_KINDS, State
from watchtui._store import queries
from watchtui._store.summaries import Summary
from watchtui._ui.actions import Need
from watchtui._ui.main.applicability import with_members
from watchtui._ui.main.command_base import CommandBase, named
from watchtui._ui.phrases import listed

if TYPE_CHECKING:
    from watchtui._control.jobs import RunningJob

# Deleting thousands in one transaction would keep the runner's verdicts waiting.
_DELETED_AT_ONCE = 200


class JobCommands(CommandBase):
    """Cancel, skip and delete, with their questions."""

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
        unwinding = "".join(f"\n{words}" for words in self._what_cancel_leaves(active))
        if active and running:
            consequence = f"Still running: {_jobs(running)}.\ny leaves that running; K kills it too.{unwinding}"
            await self._ask(f"Cancel {named(active)}?", active, consequence, leave, kill)
        elif active:
            consequence = unwinding.lstrip() or "Polling stops; the job itself is left alone."
            await self._ask(f"Cancel {named(active)}?", active, consequence, leave)
        elif running:
            consequence = f"Still running: {_jobs(running)}. The verdict stays as it is."
            await self._ask(f"Kill what {named(chosen)} left running?", chosen, consequence, kill)
        else:
            self._services.toast(f"Can't cancel: {Need.ACTIVE.value}.", "warning")

    def _what_cancel_leaves(self, active: Sequence[Summary]) -> Iterator[str]:
        if any(each.undoing for each in with_members(self._screen.board, active)):
            yield "This stops the rollback half way. Cleanup steps still run."
        elif any(watch.policy and watch.policy.unwinds for watch in active):
            how = self._services.keymap.how_to("roll_back")
            yield f"Cleanup steps run, but nothing is undone; to undo, {how} afterwards."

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

        async def delete(*, kill: bool) -> str | None:
            left, killed = [], []
            for start in range(0, len(chosen), _DELETED_AT_ONCE):
                some = self._ids(chosen[start : start + _DELETED_AT_ONCE])
                # A job that starts while the question is open was not asked about, so then the deletion is refused.
                gone = await client.delete(self._database, some, kill=kill, keep=bool(running) and not kill)
                left += gone.left_running
                killed += gone.killed
            return f"Left running: {_jobs(left)}." if left else f"Killed {_jobs(killed)}." if killed else None

        active, unseen = sum(watch.active for watch in chosen), sum(watch.unseen for watch in chosen)
        losses = [f"{counted(active, 'active watch')} will be cancelled."] if active else []
        losses += [f"{counted(unseen, 'unseen verdict')} will be lost."] if unseen else []
        consequence = " ".join(losses) or "The history is deleted too."
        if running := await self._running_jobs(chosen):
            consequence += f"\nStill running: {_jobs(running)}.\ny leaves that running; K kills it too."
        kill = partial(delete, kill=True) if running else None
        await self._ask(question or f"Delete {named(chosen)}?", chosen, consequence, partial(delete, kill=False), kill)

    async def _running_jobs(self, chosen: Sequence[Summary]) -> list["RunningJob"]:
        """Other watches never wait for the database here."""
        from watchtui._control.jobs import running_jobs

        jobs = [each for each in with_members(self._screen.board, chosen) if each.kind in JOB_KINDS and each.begun]
        return running_jobs(self._services.home, await queries.several(self._database, self._ids(jobs)))


def _ids_of(running: Sequence["RunningJob"]) -> set[int | None]:
    return {job.watch.id for job in running}


def _jobs(running: Sequence["RunningJob"]) -> str:
    if len(running) == 1:
        return f"the job of {running[0].watch.name[:30]}" + (f" (pid {running[0].pid})" if running[0].pid else "")
    return f"{counted(len(running), 'job')} ({listed([job.watch.name for job in running], 2)})"
