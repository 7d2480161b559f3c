"""The form's screen: its keys, and starting the watch."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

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
from watchtui._ui.text import safe

if TYPE_CHECKING:
    from watchtui._ui.app import Dashboard


class FormScreen(ModalScreen[int | None]):
    """Dismissed with the id of the watch that it added, or with None."""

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

    if TYPE_CHECKING:

        @property
        def app(self) -> "Dashboard": ...  # type: ignore[override]

    def __init__(self, copy_of: StoredDefinition | None = None) -> None:
        super().__init__()
        self._copy_of = copy_of
        self._chosen_kind: str | None = None
        self._aimed_at: tuple[str, str | None] = ("", None)
        # A guessed command that the user has been asked about, or has tried.
        self._seen_command: str | None = None
        self._starting = False

    def compose(self) -> ComposeResult:
        app, original = self.app, self._copy_of.keys if self._copy_of else {}
        self._guesser = TargetGuesser(app.home, app.config)
        self.sheet = FormFields(original, tools=self._complete_tool, names=lambda typed: self.bench.complete(typed))
        self.reply = Reply(app.glyphs, self._guesser.pollable)
        self.bench = Preview(app, self.sheet, self.reply, self._copy_of)
        self._guide = Guide(app.glyphs, self.sheet.target.entry)
        # Where a picked field is written.
        self._condition = self.sheet.fields["until"].entry
        yield Static("Copy of a watch" if original else "New watch", id="title")
        yield Container(self.sheet, self.reply, id="body")
        yield self._guide

    def on_mount(self) -> None:
        if self._copy_of:
            kind = next(kind for kind in KINDS if kind in self._copy_of.keys)
            if kind == "command" or self._guesser.aim(self.sheet.target.entry.text, None).kind != kind:
                self._chosen_kind = kind
        self.set_focus(self.sheet.target.entry)
        self._aim()
        self.run_worker(self.bench.keep_trying())

    async def on_prune(self, event: Prune) -> None:
        """Textual cancels a widget's workers only after its children have gone, and ours write to those."""
        for owner in (self, self.reply):
            self.workers.cancel_node(owner)

    def set_focus(self, widget: Widget | None, scroll_visible: bool = True, from_app_focus: bool = False) -> None:
        """The sheet does its own scrolling."""
        super().set_focus(widget, scroll_visible=False, from_app_focus=from_app_focus)

    def _complete_tool(self, typed: str) -> tuple[Sequence[str], int]:
        return complete_tool(typed, self._guesser.pollable if self._chosen_kind in (None, "tool") else ())

    def _aim(self) -> None:
        if (said := (self.sheet.target.entry.text, self._chosen_kind)) != self._aimed_at:
            self._aimed_at = said
            self.sheet.point_at(self._guesser.aim(*said))
        self.bench.notice_edit()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self.sheet.target.entry and not event.value:
            self._chosen_kind = None
        self._aim()
        self._guide.follow(self.focused)
        self.sheet.follow()

    def on_input_blurred(self) -> None:
        # With nothing focused, it is the terminal that was left, perhaps with a URL half typed.
        if self.focused not in (None, self.sheet.target.entry) and self.is_current:
            self._aim()
            self.bench.read(asked=False)

    def on_descendant_focus(self) -> None:
        self.set_class(self.focused is self.reply.fields, "-browsing")
        self._guide.follow(self.focused)
        if isinstance(self.focused, Entry) and self.focused in (self.sheet.fields[key].entry for key in CONDITIONS):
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
        self.sheet.toggle_fold()

    async def action_read(self) -> None:
        await self.sheet.caught_up()
        self._aim()
        self._seen_command = self.sheet.aim.target
        self.bench.read(asked=True)

    async def action_next_kind(self) -> None:
        await self.sheet.caught_up()
        self._aim()
        kinds = list(KINDS)
        self._chosen_kind = kinds[(kinds.index(self.sheet.aim.kind or kinds[-1]) + 1) % len(kinds)]
        self._aim()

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
        await self.sheet.caught_up()
        self._aim()
        self.sheet.absolve()
        aim = self.sheet.aim
        if aim.kind == "command" and aim.guessed and self._seen_command != aim.target:
            self._seen_command = aim.target
            self._guide.say("Target will run as a shell command. Enter agrees; ^T changes the kind.")
            self._starting = False
            return
        try:
            watch_id = await start(self.app, self.sheet.keys(), self._copy_of, self.sheet.bare_url())
        except WatchtuiError as error:
            self._refuse(error)
            self._starting = False
        else:
            self.dismiss(watch_id)

    def _refuse(self, error: WatchtuiError) -> None:
        field, problem = self.sheet.field_for(error) if isinstance(error, Refusal) else (None, str(error))
        problem = (self.bench.look.mask if self.bench.look else self.sheet.mask()).text(self.sheet.mask().text(problem))
        if field:
            field.blame(safe(f"{self.app.glyphs.false} {problem}", "$text-error"))
            self.sheet.show_mistake(field)
        self._guide.say(f"Not started: see {field.label}." if field else f"Not started: {problem}", "$text-error")
        if isinstance(entry := self.focused, Entry):
            entry.selection = Selection.cursor(entry.cursor_position)
