"""The form's screen: its keys, and starting the watch."""

from collections.abc import Sequence
from typing import ClassVar

from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container
from textual.messages import Prune
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input, Static
from textual.widgets.input import Selection

from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._core.kinds import KINDS
from watchtui._store.rows import StoredDefinition
from watchtui._ui.form.completing import complete_tool
from watchtui._ui.form.fields import CONDITIONS, FormFields
from watchtui._ui.form.preview.clauses import write
from watchtui._ui.form.preview.controller import Preview
from watchtui._ui.form.preview.pane import Reply
from watchtui._ui.form.preview.tree import ReplyTree
from watchtui._ui.form.submit import start
from watchtui._ui.form.target_guess import TargetGuesser
from watchtui._ui.form.widgets.entry import Entry
from watchtui._ui.form.widgets.guide import Guide
from watchtui._ui.services import FormServices
from watchtui._ui.text import safe


class FormScreen(ModalScreen[int | None]):
    """The form for a new watch or a copy. It is dismissed with the id of the watch that it added, or with None."""

    CSS_PATH = "form.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (60, "-medium"), (110, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (18, "-tall")]  # noqa: RUF012
    # With priority, a key that moves the cursor acts before the text that is typed right after it.
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("tab", "move(1)", "next field", priority=True),
        Binding("down", "move(1)", "next field"),
        Binding("shift+tab", "move(-1)", "previous field", priority=True),
        Binding("up", "move(-1)", "previous field"),
        Binding("ctrl+t", "next_kind", "change the target's kind", priority=True),
        Binding("ctrl+r", "read", "read the target now", priority=True),
        Binding("ctrl+f", "browse", "pick a field of the reply", priority=True),
        Binding("ctrl+o", "fold", "show or fold the rarer keys", priority=True),
        Binding("escape", "back", "leave the reply, or close the form"),
    ]

    def __init__(self, services: FormServices, copy_of: StoredDefinition | None = None) -> None:
        super().__init__()
        self._services = services
        self._copy_of = copy_of
        self._chosen_kind: str | None = None
        self._guessed_from: tuple[str, str | None] = ("", None)
        # A guessed target with a side effect that the user has been told about, or has tried.
        self._confirmed_target: str | None = None
        self._starting = False

    def compose(self) -> ComposeResult:
        services, original = self._services, self._copy_of.keys if self._copy_of else {}
        self._guesser = TargetGuesser(services.home, services.config)
        self.inputs = FormFields(original, tools=self._complete_tool, names=lambda typed: self.preview.complete(typed))
        self.reply = Reply(services.glyphs, self._guesser.pollable)
        self.preview = Preview(services, self.inputs, self.reply, self._copy_of)
        self._guide = Guide(services.glyphs, self.inputs.target.entry)
        # Where a picked field is written.
        self._condition = self.inputs.fields["until"].entry
        yield Static("Copy of a watch" if original else "New watch", id="title")
        yield Container(self.inputs, self.reply, id="body")
        yield self._guide

    def on_mount(self) -> None:
        if self._copy_of:
            kind = next(kind for kind in KINDS if kind in self._copy_of.keys)
            guess = self._guesser.guess(self.inputs.target.entry.text, None)
            # A guess with a side effect would have to be confirmed, though the original has settled its kind.
            if guess.kind != kind or guess.side_effect:
                self._chosen_kind = kind
        self.set_focus(self.inputs.target.entry)
        self._update_guess()
        self.run_worker(self.preview.keep_trying())

    async def on_prune(self, event: Prune) -> None:
        """Textual cancels a widget's workers only after its children have gone, and ours write to those."""
        for owner in (self, self.reply):
            self.workers.cancel_node(owner)

    def set_focus(self, widget: Widget | None, scroll_visible: bool = True, from_app_focus: bool = False) -> None:
        """Never scrolls, because `Viewport` decides what is in view."""
        super().set_focus(widget, scroll_visible=False, from_app_focus=from_app_focus)

    def _complete_tool(self, typed: str) -> tuple[Sequence[str], int]:
        return complete_tool(typed, self._guesser.pollable if self._chosen_kind in (None, "tool") else ())

    def _update_guess(self) -> None:
        if (said := (self.inputs.target.entry.text, self._chosen_kind)) != self._guessed_from:
            self._guessed_from = said
            self.inputs.set_guess(self._guesser.guess(*said))
        self.preview.notice_edit()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self.inputs.target.entry and not event.value:
            self._chosen_kind = None
        self._update_guess()
        self._guide.follow(self.focused)
        self.inputs.follow()

    def on_input_blurred(self) -> None:
        # If nothing has the focus, the user switched to another window, perhaps with a URL half typed.
        if self.focused not in (None, self.inputs.target.entry) and self.is_current:
            self._update_guess()
            self.preview.read(asked=False)

    def on_descendant_focus(self) -> None:
        self.set_class(self.focused is self.reply.fields, "-browsing")
        self._guide.follow(self.focused)
        if isinstance(self.focused, Entry) and self.focused in (self.inputs.fields[key].entry for key in CONDITIONS):
            self._condition = self.focused

    def action_move(self, step: int) -> None:
        self.focus_next() if step > 0 else self.focus_previous()

    def action_back(self) -> None:
        if self.focused is self.reply.fields:
            self._leave_reply()
        elif not self._starting and self.is_current:
            self.dismiss(None)

    def action_browse(self) -> None:
        if self.focused is self.reply.fields:
            self._leave_reply()
        elif self.reply.fields.display:
            self.add_class("-browsing")
            self.set_focus(self.reply.fields)
        else:
            self._guide.say("There is no reply to pick from yet; ^R reads the target.")

    def _leave_reply(self) -> None:
        self.remove_class("-browsing")
        self.set_focus(self._condition)

    def action_fold(self) -> None:
        self.inputs.toggle_fold()

    async def action_read(self) -> None:
        await self.inputs.caught_up()
        self._update_guess()
        self._confirmed_target = self.inputs.guess.target
        self.preview.read(asked=True)

    async def action_next_kind(self) -> None:
        await self.inputs.caught_up()
        self._update_guess()
        kinds = list(KINDS)
        self._chosen_kind = kinds[(kinds.index(self.inputs.guess.kind or kinds[-1]) + 1) % len(kinds)]
        self._update_guess()

    @on(events.Click, "#kind, #more")
    async def _clicked(self, event: events.Click) -> None:
        await self.run_action("next_kind" if event.widget and event.widget.id == "kind" else "fold")

    @on(ReplyTree.Picked)
    def _write_clause(self, event: ReplyTree.Picked) -> None:
        self._condition.text, start, end = write(self._condition.text, event.pick)
        self._condition.selection = Selection(start, end)
        self._leave_reply()

    @on(Entry.Entered)
    async def _enter(self) -> None:
        if self._starting:
            return
        self._starting = True
        await self.inputs.caught_up()
        self._update_guess()
        self.inputs.clear_errors()
        guess = self.inputs.guess
        if guess.guessed and guess.side_effect and self._confirmed_target != guess.target:
            self._confirmed_target = guess.target
            effect = "Target will run as a shell command" if guess.kind == "command" else guess.side_effect
            self._guide.say(f"{effect}. Enter agrees; ^T changes the kind.")
            self._starting = False
            return
        try:
            watch_id = await start(self._services, self.inputs.keys(), self._copy_of, self.inputs.bare_url())
        except WatchtuiError as error:
            self._refuse(error)
            self._starting = False
        else:
            self.dismiss(watch_id)

    def _refuse(self, error: WatchtuiError) -> None:
        field, problem = self.inputs.field_for(error) if isinstance(error, Refusal) else (None, str(error))
        problem = (self.preview.sample.mask if self.preview.sample else self.inputs.mask()).text(
            self.inputs.mask().text(problem)
        )
        if field:
            field.show_error(safe(f"{self._services.glyphs.false} {problem}", "$text-error"))
            self.inputs.scroll_to_error(field)
        self._guide.say(f"Not started: see {field.label}." if field else f"Not started: {problem}", "$text-error")
        if isinstance(entry := self.focused, Entry):
            entry.selection = Selection.cursor(entry.cursor_position)
