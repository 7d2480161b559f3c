"""The commands that go to the database. They run in workers, so a locked database cannot freeze the screen."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any

from watchtui._core.errors import WatchtuiError
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.plurals import counted
from watchtui._core.watch import State
from watchtui._store import queries
from watchtui._store.rows import StoredDefinition, Summary
from watchtui._ui.main.view import MainView
from watchtui._ui.services import Services

# Deleting thousands in one transaction would keep the runner's verdicts waiting.
_DELETED_AT_ONCE = 200


class DbCommands:
    """The commands that read or write the database, with the dialogs that come before them."""

    def __init__(self, screen: MainView, services: Services) -> None:
        self._screen = screen
        self._services = services
        self._database = services.database

    def mark_seen(self, watch_ids: Sequence[int]) -> None:
        from watchtui._control import watches

        self._run(lambda: watches.mark_seen(self._database, watch_ids, failures_too=True))

    def poll_now(self, chosen: Sequence[Summary]) -> None:
        from watchtui._control import watches

        async def poll() -> str:
            await watches.poll_now(self._database, self._ids(chosen))
            return f"Polling {_named(chosen)} now."

        self._run(poll)

    def ask_to_cancel(self, chosen: Sequence[Summary]) -> Awaitable[None]:
        from watchtui._control import watches

        async def cancel() -> str | None:
            after = await watches.cancel(self._database, self._ids(chosen))
            self._screen.selection.marked.clear()
            ended = [f"{watch.name} ({watch.state})" for watch in after if watch.state is not State.CANCELLED]
            return f"Ended before it could be cancelled: {', '.join(ended[:5])}" if ended else None

        return self._ask(f"Cancel {_named(chosen)}?", chosen, "Polling stops; the job itself is left alone.", cancel)

    def ask_to_delete(self, chosen: Sequence[Summary], question: str = "") -> Awaitable[None]:
        from watchtui._control import watches

        async def delete() -> None:
            for start in range(0, len(chosen), _DELETED_AT_ONCE):
                await watches.delete(self._database, self._ids(chosen[start : start + _DELETED_AT_ONCE]))

        active, unseen = sum(watch.state is State.ACTIVE for watch in chosen), sum(watch.unseen for watch in chosen)
        losses = [f"{counted(active, 'active watch')} will be cancelled."] if active else []
        losses += [f"{counted(unseen, 'unseen verdict')} will be lost."] if unseen else []
        consequence = " ".join(losses) or "The history is deleted too."
        return self._ask(question or f"Delete {_named(chosen)}?", chosen, consequence, delete)

    def ask_to_extend(self, chosen: Sequence[Summary]) -> Awaitable[None]:
        from watchtui._control import watches
        from watchtui._ui.dialogs.extend import ExtendDialog

        async def extend(seconds: float) -> str:
            for watch_id in self._ids(chosen):
                await watches.extend(self._database, watch_id, seconds)
                self._screen.overdue_scan.at_risk.discard(watch_id)
            return f"Extended {_named(chosen)} by {spell_duration(seconds)}."

        def answered(seconds: float | None) -> None:
            if seconds:
                self._run(partial(extend, seconds))

        return self._screen.app.push_screen(ExtendDialog(f"Extend {_named(chosen)} by"), answered)

    def ask_to_run_again(self, watch: Summary) -> Awaitable[None]:
        from watchtui._ui.form.submit import run_again

        async def again() -> None:
            self._screen.select_when_listed(await run_again(self._services, watch.id))

        return self._ask(f"Run {watch.name} again?", [watch], "It starts afresh, messages and actions included.", again)

    def open_form(self, copy_of: StoredDefinition | None) -> Awaitable[None]:
        from watchtui._ui.form.screen import FormScreen

        return self._screen.app.push_screen(FormScreen(self._services, copy_of), self._screen.select_when_listed)

    def copy_receipt(self, watch_id: int) -> None:
        from watchtui._control.receipts import receipt_for

        async def copy_it() -> None:
            self._services.copy_text(await receipt_for(self._database, watch_id, self._services.now()), "the receipt")

        self._run(copy_it)

    def copy_definition(self, watch_id: int, export: Callable[[Mapping[str, Any]], str], what: str) -> None:

        async def copy_it() -> None:
            self._services.copy_text(export((await queries.definition(self._database, watch_id)).keys), what)

        self._run(copy_it)

    def _ask(
        self,
        question: str,
        chosen: Sequence[Summary],
        consequence: str,
        command: Callable[[], Awaitable[str | None]],
    ) -> Awaitable[None]:
        from watchtui._ui.dialogs.confirm import ConfirmDialog

        names = ", ".join(watch.name[:40] for watch in chosen[:4]) + (
            f" and {len(chosen) - 4:,} more" * (len(chosen) > 4)
        )
        dialog = ConfirmDialog(
            question, consequence if chosen[0].name in question and len(chosen) == 1 else f"{names}\n{consequence}"
        )
        return self._screen.app.push_screen(dialog, lambda yes: self._run(command) if yes else None)

    def _run(self, command: Callable[[], Awaitable[str | None]]) -> None:
        """Run a command in the background, and toast its report or its error."""

        async def run() -> None:
            try:
                if report := await command():
                    self._services.toast(report)
            except (WatchtuiError, OSError) as error:
                self._services.toast(str(error), "error")
            self._services.feed.wake()

        self._screen.app.run_worker(run(), group="db_commands")

    def _ids(self, chosen: Sequence[Summary]) -> list[int]:
        """Without those that someone else has deleted while the question was open."""
        return [watch.id for watch in chosen if watch.id in self._screen.board.watches]


def _named(chosen: Sequence[Summary]) -> str:
    return chosen[0].name if len(chosen) == 1 else counted(len(chosen), "watch")
