"""The commands that change a watch without ending it, and those that copy or save it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from functools import partial
from typing import Any

from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import Refusal
from watchtui._core.text.durations import parse_duration, spell_duration
from watchtui._core.verdicts.groups.timers import LONGEST_PAUSE
from watchtui._core.watch import Watch
from watchtui._store.summaries import Summary
from watchtui._ui.main.command_base import CommandBase, named
from watchtui._ui.main.view import MainView
from watchtui._ui.services import Services

# As for `watchtui report`.
_REPORT_SECONDS = 12 * 3600


class DbCommands(CommandBase):
    """The commands that read or write the database, with the dialogs that come before them."""

    def __init__(self, screen: MainView, services: Services) -> None:
        super().__init__(screen, services)
        # By watch, a note that could not be stored, so that it need not be typed again.
        self._unsaved_notes: dict[int, str] = {}

    def mark_seen(self, watch_ids: Sequence[int]) -> None:
        from watchtui._control import client

        self._run(lambda: client.mark_seen(self._database, watch_ids, failures_too=True))

    def poll_now(self, chosen: Sequence[Summary]) -> None:
        from watchtui._control import client

        async def poll() -> str:
            await client.poll_now(self._database, self._ids(chosen))
            return f"Polling {named(chosen)} now."

        self._run(poll)

    def ask_to_extend(self, chosen: Sequence[Summary]) -> Awaitable[None]:
        from watchtui._control import client

        async def extend(seconds: float) -> str:
            for watch_id in self._ids(chosen):
                await client.extend(self._database, watch_id, seconds)
                self._screen.overdue_scan.at_risk.discard(watch_id)
            return f"Extended {named(chosen)} by {spell_duration(seconds)}."

        hint = "Such as 90s, 10m or 1h30m. Enter extends; Esc leaves it."
        return self._ask_how_long(f"Extend {named(chosen)} by", "10m", hint, extend)

    def ask_to_pause(self, chosen: Sequence[Summary]) -> Awaitable[None]:
        from watchtui._control import client

        async def pause(seconds: float) -> str:
            await client.pause(self._database, self._ids(chosen), seconds)
            return f"Paused {named(chosen)}. To resume sooner, {self._services.keymap.how_to('resume')}."

        hint = "No polls are made, no step begins, and the deadline moves. A job that is running goes on."
        suggestion = spell_duration(LONGEST_PAUSE)
        return self._ask_how_long(
            f"Pause {named(chosen)} for", suggestion, f"{hint} Enter pauses; Esc leaves it.", pause
        )

    def resume(self, chosen: Sequence[Summary]) -> None:
        from watchtui._control import client

        async def resume() -> str:
            await client.resume(self._database, self._ids(chosen))
            return f"Resumed {named(chosen)}."

        self._run(resume)

    def ask_for_note(self, watch: Summary) -> Awaitable[None]:
        from watchtui._control.editing import add_note

        async def add(text: str) -> str:
            await add_note(self._database, watch.id, text)
            self._unsaved_notes.pop(watch.id, None)
            return f"Added a note to {watch.name}."

        def accept(text: str) -> None:
            if not text.strip():
                raise Refusal("Type the note, or leave with Esc.")
            self._unsaved_notes[watch.id] = text
            self._run(partial(add, text))

        hint = "It goes into the receipt and the report. Enter adds it."
        return self._prompt(f"Note on {watch.name}", self._unsaved_notes.get(watch.id, ""), hint, accept)

    async def ask_to_save(self, watch: Summary) -> None:
        from watchtui._control.saving import definition_to_save
        from watchtui._core.definitions.export import as_yaml
        from watchtui._home.saved import bare_name, saved_files, write_saved

        content, home = as_yaml(await definition_to_save(self._database, watch.id)), self._services.home
        warned_of: str | None = None

        def accept(typed: str) -> None:
            nonlocal warned_of
            name = bare_name(typed.strip())
            if name in saved_files(home) and name != warned_of:
                warned_of = name
                raise Refusal(f"@{name} exists already. Enter replaces it, or type another name.")
            path = write_saved(home, name, content, replace=name == warned_of)
            self._services.toast(f"Saved as @{name}, in {path}")

        hint = "A name, to start it again as @NAME. Its variables are open again, and no secret is written."
        await self._prompt(f"Save {watch.name} as", "", hint, accept)

    def open_form(
        self, stored: StoredDefinition | None, editing: Watch | None = None, target: str = ""
    ) -> Awaitable[None]:
        from watchtui._ui.form.screen import FormScreen

        def closed(watch_id: int | None) -> None:
            if editing:  # it is listed already, and the filter that found it stays
                self._services.feed.wake()
            else:
                self._screen.select_when_listed(watch_id)

        return self._screen.app.push_screen(FormScreen(self._services, stored, editing=editing, target=target), closed)

    def copy_receipt(self, watch_id: int) -> None:
        from watchtui._control.receipts import receipt_for

        async def copy_it() -> None:
            self._services.copy_text(await receipt_for(self._database, watch_id, self._services.now()), "the receipt")

        self._run(copy_it)

    def copy_report(self) -> None:
        from watchtui._control.receipts import report_for

        async def copy_it() -> None:
            now = self._services.now()
            report = await report_for(self._database, now - _REPORT_SECONDS, now)
            self._services.copy_text(report, f"the report of the last {spell_duration(_REPORT_SECONDS)}")

        self._run(copy_it)

    def copy_definition(self, watch_id: int, export: Callable[[Mapping[str, Any]], str], what: str) -> None:
        from watchtui._control.saving import definition_to_copy

        async def copy_it() -> None:
            self._services.copy_text(export(await definition_to_copy(self._database, watch_id)), what)

        self._run(copy_it)

    def _ask_how_long(
        self, question: str, suggestion: str, hint: str, command: Callable[[float], Awaitable[str]]
    ) -> Awaitable[None]:
        return self._prompt(
            question, suggestion, hint, lambda typed: self._run(partial(command, parse_duration(typed)))
        )
