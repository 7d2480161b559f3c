"""The form's screen: its keys, and what follows from each edit."""

import os
from collections.abc import Awaitable
from functools import partial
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

from watchtui._control.admission import Batch
from watchtui._core.definitions.stored import StoredDefinition
from watchtui._core.errors import Refusal, WatchtuiError
from watchtui._core.kinds import KINDS
from watchtui._core.text.printable import one_line, printable
from watchtui._core.watch import Watch
from watchtui._ui.dialogs.confirm import Answer
from watchtui._ui.dialogs.plan import PlanDialog
from watchtui._ui.form.answers import field_for, mask_of
from watchtui._ui.form.completers import CONDITIONS, Completers
from watchtui._ui.form.curl import is_curl, read_curl
from watchtui._ui.form.fields import FormFields
from watchtui._ui.form.finishing import Finisher, NeedsAgreement, NeedsReview
from watchtui._ui.form.original import original_of
from watchtui._ui.form.paths import Folders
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
    """The form for a new watch, a copy or an edit. It is dismissed with the id of that watch, or with None."""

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

    def __init__(
        self,
        services: FormServices,
        stored: StoredDefinition | None = None,
        *,
        editing: Watch | None = None,
        target: str = "",
    ) -> None:
        """`stored` is copied, unless it is that of the watch being edited. `target` is typed in. Raises Refusal."""
        super().__init__()
        self._services = services
        self._original = original_of(stored, editing)
        self._folders = Folders(stored.folder if stored else os.curdir)
        self._chosen_kind: str | None = None
        self._guessed_from: tuple[str, str | None] = ("", None)
        self._starting = False
        self._typed_target = target

    def compose(self) -> ComposeResult:
        services = self._services
        self._guesser = guesser = TargetGuesser(services.home, services.config)
        completers = Completers(
            guesser,
            self._folders,
            guess=lambda typed: guesser.guess(typed, self._chosen_kind),
            names=lambda typed: self.preview.complete(typed),
        )
        self.inputs = FormFields(self._original, completers)
        self.inputs.target.entry.take_paste = self._take_curl
        self.reply = Reply(services.glyphs, guesser.pollable, guesser.saved)
        self.preview = Preview(services, self.inputs, self.reply)
        self._finisher = Finisher(services, self.inputs, self._warn_after_closing)
        self._guide = Guide(services.glyphs, self.inputs.target.entry, "save" if self._original.editing else "start")
        # Where a picked field is written.
        self._condition = self.inputs.fields["until"].entry
        yield Static(safe(one_line(self._original.title)), id="title")
        yield Container(self.inputs, self.reply, id="body")
        yield self._guide

    async def on_mount(self) -> None:
        if self._typed_target:
            self.inputs.target.entry.text = self._typed_target
        if kind := self._original.kind:
            guess = self._guesser.guess(self.inputs.target.entry.text, None)
            # A guess with a side effect would have to be confirmed, though the original has settled its kind.
            if guess.kind != kind or guess.side_effect:
                self._chosen_kind = kind
        self._update_guess()
        self.run_worker(self.preview.keep_trying())
        if self._original.editing:
            self.set_focus(self.inputs.first_to_edit().entry)
            self.preview.read(asked=False)
        elif self._typed_target and self.inputs.variables.fields:
            await self.inputs.variables.mounted()
            self.set_focus(next(iter(self.inputs.variables.fields.values())).entry)
        else:
            self.set_focus(self.inputs.target.entry)

    async def on_prune(self, event: Prune) -> None:
        """Textual cancels a widget's workers only after its children have gone, and ours write to those."""
        self._folders.close()
        for owner in (self, self.reply):
            self.workers.cancel_node(owner)

    def set_focus(self, widget: Widget | None, scroll_visible: bool = True, from_app_focus: bool = False) -> None:
        """Never scrolls, because `Viewport` decides what is in view."""
        super().set_focus(widget, scroll_visible=False, from_app_focus=from_app_focus)

    def _take_curl(self, pasted: str) -> bool:
        if not is_curl(pasted) or self._chosen_kind not in (None, "http"):
            return False
        try:
            request = read_curl(pasted)
        except Refusal as refusal:
            self.inputs.target.entry.text = pasted
            self._guide.say(f"This curl stays a command, since {refusal.problem}.")
            return True
        self._chosen_kind = "http"
        self.inputs.fill_from(request)
        self._update_guess()
        if (method := request.texts.get("method", ["GET"])[0].upper()) not in ("GET", "HEAD"):
            self._guide.say(f"Made from the curl command. Its {method} will be sent at every poll.")
        else:
            masked = " Each {pasted.N} stands for a secret." * bool(self.inputs.pasted.values)
            self._guide.say(f"Made from the curl command.{masked}", "$text-muted")
        return True

    def _update_guess(self) -> None:
        if (said := (self.inputs.target.entry.text, self._chosen_kind)) != self._guessed_from:
            self._guessed_from = said
            self.inputs.set_guess(self._guesser.guess(*said))
        self.inputs.ask_for_variables()
        self.preview.notice_edit()

    def on_input_changed(self, event: Input.Changed) -> None:
        if event.input is self.inputs.target.entry and not event.value:
            self._chosen_kind = None
        self._update_guess()
        self._guide.follow(self.focused)
        self.inputs.follow()

    def on_suggestion_ready(self) -> None:
        self._guide.follow(self.focused)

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

    async def action_move(self, step: int) -> None:
        if isinstance(self.focused, Entry):  # what was just typed may add the field that comes next
            await self.focused.caught_up()
            self._update_guess()
            await self.inputs.variables.mounted()
        # Textual's own order goes by position, and a field that has just appeared has none yet.
        focusable = set(self.focus_chain)
        chain = [widget for widget in self.walk_children(Widget) if widget in focusable]
        if chain:
            self.set_focus(chain[(chain.index(self.focused) + step) % len(chain) if self.focused in focusable else 0])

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
        self._finisher.agree_to_kind()
        self.preview.read(asked=True)

    async def action_next_kind(self) -> None:
        if self._original.editing:
            self._guide.say("An edit keeps the target. To watch another, make a copy.")
            return
        await self.inputs.caught_up()
        self._update_guess()
        kinds = sorted(KINDS, key=lambda kind: kind == "tool")  # so that one press makes a link a plain URL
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
        await self._finish(self._finisher.finish())

    async def _finish(self, outcome: Awaitable[int | None]) -> None:
        try:
            self.dismiss(await outcome)
        except NeedsReview as review:
            await self.app.push_screen(PlanDialog(review.question, review.plan), partial(self._reviewed, review.batch))
        except NeedsAgreement as question:
            self._guide.say(str(question))
            self._starting = False
        except WatchtuiError as error:
            self._refuse(error)
            self._starting = False

    def _reviewed(self, batch: Batch, answer: Answer | None) -> None:
        if answer is Answer.YES:
            self.call_later(self._finish, start(self._services, batch))
        else:
            self._starting = False

    def _warn_after_closing(self, warning: str) -> None:
        self.app.notify(printable(warning), severity="warning", markup=False)

    def _refuse(self, error: WatchtuiError) -> None:
        field, problem = field_for(self.inputs, error) if isinstance(error, Refusal) else (None, str(error))
        problem = mask_of(self.inputs).text(problem)
        if self.preview.sample:
            problem = self.preview.sample.mask.text(problem)
        if field:
            field.show_error(safe(f"{self._services.glyphs.false} {problem}", "$text-error"))
            self.inputs.scroll_to_error(field)
        outcome = "Not saved" if self._original.editing else "Not started"
        self._guide.say(f"{outcome}: see {field.label}." if field else f"{outcome}: {problem}", "$text-error")
        if isinstance(entry := self.focused, Entry):
            entry.selection = Selection.cursor(entry.cursor_position)
