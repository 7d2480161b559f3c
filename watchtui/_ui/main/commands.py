"""What the actions in `actions.py` do. Modules that the first frame does not need are imported when used."""

from collections.abc import Awaitable

from watchtui._core.errors import WatchtuiError
from watchtui._core.text.plurals import counted
from watchtui._store import queries
from watchtui._store.summaries import Summary
from watchtui._ui.actions import ACTIONS, Action
from watchtui._ui.board import ORDERS
from watchtui._ui.main.applicability import why_not, why_not_for
from watchtui._ui.main.command_base import error_text
from watchtui._ui.main.db_commands import DbCommands
from watchtui._ui.main.job_commands import JobCommands
from watchtui._ui.main.runbook_commands import RunbookCommands
from watchtui._ui.main.view import MainView
from watchtui._ui.questions import question_for
from watchtui._ui.services import Services


class Commands:
    """One method for each action, named after it. One that returns a text says with it why nothing was done."""

    def __init__(self, screen: MainView, services: Services) -> None:
        self._screen = screen
        self._services = services
        self._board = screen.board
        self._selection = screen.selection
        self._db_commands = DbCommands(screen, services)
        self._job_commands = JobCommands(screen, services)
        self._runbook_commands = RunbookCommands(screen, services)

    def possible(self, action: Action) -> bool:
        """Whether the footer shows it as one that would do something."""
        if action.name in ("unfold", "fold"):
            watch = self._selection.watch
            folded = watch is not None and watch.is_group and not self._board.is_open(watch)
            return (
                folded if action.name == "unfold" else bool(watch and (watch.parent or watch.is_group) and not folded)
            )
        return why_not(action, self._board, self._selection) is None

    async def perform(self, name: str) -> None:
        action = ACTIONS[name]
        reason = why_not(action, self._board, self._selection)
        # A job may outlive its watch, which only the command can find out.
        if reason is None or (name == "cancel" and self._board):
            try:
                outcome = getattr(self, name)()
                reason = await outcome if isinstance(outcome, Awaitable) else outcome
            except (WatchtuiError, OSError) as error:
                reason = None
                self._services.toast(error_text(error), "error")
        if isinstance(reason, str):
            self._services.toast(f"Can't {action.summary}: {reason}.", "warning")
        self._screen.show(reveal_cursor=True)

    @property
    def _watch(self) -> Summary:
        return self._board[self._selection.row]

    def _chosen_for(self, name: str) -> list[Summary]:
        return [watch for watch in self._selection.chosen if not why_not_for(ACTIONS[name], watch, self._board)]

    def go_to(self, row: int) -> None:
        """Move the cursor, and mark the verdict there as seen. A resting cursor marks none: the user may be away."""
        self._selection.move_to(row)
        if (watch := self._selection.watch) and watch.unseen:
            self._db_commands.mark_seen([watch.id])

    def down(self) -> None:
        self.go_to(self._selection.row + 1)

    def up(self) -> None:
        self.go_to(self._selection.row - 1)

    def first(self) -> None:
        self.go_to(0)

    def last(self) -> None:
        self.go_to(len(self._board) - 1)

    def page_down(self) -> None:
        self.go_to(self._selection.row + self._screen.table.size.height)

    def page_up(self) -> None:
        self.go_to(self._selection.row - self._screen.table.size.height)

    def next_unseen(self) -> None:
        here, rows = (
            self._selection.row,
            [row for row in map(self._board.row_of, self._board.unseen) if row is not None],
        )
        if rows:
            self.go_to(min(rows, key=lambda row: (row < here, row)))
        else:
            self._services.toast("The filter hides the unseen verdicts.", "warning")

    def all_seen(self) -> None:
        self._db_commands.mark_seen(
            [watch_id for watch_id in self._board.unseen if self._board.row_of(watch_id) is not None]
        )

    def filter(self) -> Awaitable[None]:
        return self._screen.edit_filter()

    def sort(self) -> None:
        orders = list(ORDERS)
        self._board.sort_by(orders[(orders.index(self._board.order) + 1) % len(orders)])
        if all(column.name != self._board.order for column in self._screen.table.columns):
            self._services.toast(f"Sorted by {self._board.order}.")

    def reverse(self) -> None:
        self._board.reversed = not self._board.reversed

    def mark(self) -> None:
        self._selection.marked ^= {self._watch.id}
        self._selection.move_to(self._selection.row + 1)

    def mark_all(self) -> None:
        self._selection.marked |= {watch.id for watch in self._board.found()}

    def back(self) -> None:
        if self._selection.marked:
            self._selection.marked.clear()
        elif self._board.filter:
            self._screen.drop_filter()
        else:
            self._screen.digest.dismiss()
            self._screen.app.clear_notifications()

    def new(self) -> Awaitable[None]:
        return self._db_commands.open_form(None)

    async def edit(self) -> None:
        database, watch_id = self._services.database, self._watch.id
        stored, watch = await queries.definition(database, watch_id), await queries.watch(database, watch_id)
        await self._db_commands.open_form(stored, editing=watch)

    async def edit_copy(self) -> None:
        await self._db_commands.open_form(await queries.definition(self._services.database, self._watch.id))

    def details(self) -> Awaitable[None]:
        from watchtui._ui.details.screen import DetailsScreen

        self.go_to(self._selection.row)
        return self._screen.app.push_screen(DetailsScreen(self._services, self._watch.id))

    def cancel(self) -> Awaitable[None]:
        return self._job_commands.ask_to_cancel(self._selection.chosen)

    def skip(self) -> Awaitable[None]:
        return self._job_commands.ask_to_skip(self._chosen_for("skip"))

    def delete(self) -> Awaitable[None]:
        return self._job_commands.ask_to_delete(self._chosen_for("delete"))

    async def clear_ended(self) -> None:
        if ended := [each for each in self._board.found() if not (each.parent or each.active or each.unseen)]:
            await self._job_commands.ask_to_delete(ended, f"Clear {counted(len(ended), 'ended watch')}?")
        else:
            self._services.toast(
                "Nothing to clear. A watch is cleared only once it has ended and been seen.", "warning"
            )

    def extend(self) -> Awaitable[None]:
        return self._db_commands.ask_to_extend(self._chosen_for("extend"))

    def poll_now(self) -> None:
        self._db_commands.poll_now(self._chosen_for("poll_now"))

    def pause(self) -> Awaitable[None]:
        return self._db_commands.ask_to_pause(self._chosen_for("pause"))

    def resume(self) -> None:
        self._db_commands.resume(self._chosen_for("resume"))

    def note(self) -> Awaitable[None]:
        return self._db_commands.ask_for_note(self._watch)

    def save(self) -> Awaitable[None]:
        return self._db_commands.ask_to_save(self._watch)

    def run_again(self) -> Awaitable[str | None]:
        return self._runbook_commands.ask_to_run_again(self._watch)

    def run_failed(self) -> Awaitable[str | None]:
        return self._runbook_commands.ask_to_retry(self._watch)

    def roll_back(self) -> Awaitable[str | None]:
        return self._runbook_commands.ask_to_roll_back(self._watch)

    async def approve(self, *, approved: bool = True) -> None:
        if question := question_for(self._board, self._selection.watch):
            await self._runbook_commands.ask_to_answer(question, approved=approved)

    def reject(self) -> Awaitable[None]:
        return self.approve(approved=False)

    def unfold(self) -> str | None:
        return self._screen.unfold()

    def fold(self) -> str | None:
        return self._screen.fold()

    def clauses(self) -> str | None:
        return self._screen.pane.toggle_clauses()

    def copy_report(self) -> None:
        self._db_commands.copy_report()

    def copy_receipt(self) -> None:
        self._db_commands.copy_receipt(self._watch.id)

    def copy_yaml(self) -> None:
        from watchtui._core.definitions.export import as_yaml

        self._db_commands.copy_definition(self._watch.id, as_yaml, "the YAML")

    def copy_command(self) -> None:
        from watchtui._core.definitions.export import as_command_line

        self._db_commands.copy_definition(self._watch.id, as_command_line, "the command")

    def palette(self) -> Awaitable[None]:
        from watchtui._home.saved import saved_files
        from watchtui._ui.dialogs.palette import palette

        saved = saved_files(self._services.home)
        return self._screen.app.push_screen(palette(self._services.keymap, self.perform, saved, self._start_saved))

    def _start_saved(self, name: str) -> Awaitable[None]:
        return self._db_commands.open_form(None, target=f"@{name}")

    def theme(self) -> None:
        self._screen.app.search_themes()

    def help(self) -> Awaitable[None]:
        from watchtui._ui.dialogs.help import HelpScreen

        return self._screen.app.push_screen(HelpScreen(self._services.keymap, self._services.glyphs))

    def quit(self) -> Awaitable[None]:
        return self._screen.app.action_quit()
