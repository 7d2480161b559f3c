"""A label, its lines of text, and what there is to say about them."""

from collections.abc import Sequence

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget
from textual.widgets import Input, Static

from watchtui._core.text.printable import one_line
from watchtui._ui.form.widgets.caption import Caption
from watchtui._ui.form.widgets.entry import Completer, Entry
from watchtui._ui.text import safe


class Field(Widget):
    """One key of the form. If it `repeats`, it always ends in an empty line that takes one more value."""

    def __init__(
        self,
        label: str,
        help: str,
        texts: Sequence[str] = (),
        *,
        repeats: bool = False,
        secret: bool = False,
        complete: Completer | None = None,
    ) -> None:
        super().__init__()
        self.label, self.help = label, help
        self._repeats, self._complete = repeats, complete
        lines = [*texts, ""] if repeats or not texts else texts
        self.entries = [Entry(text, secret=secret, complete=complete) for text in lines]
        self._note = Caption(classes="note")
        self._remark = Content()
        self._warnings = Content()
        # What is wrong, and with which texts.
        self._error: tuple[Content, list[str]] | None = None

    def compose(self) -> ComposeResult:
        # Most fields are never unfolded, and mounting their parts would double the time that the form takes to open.
        return self._parts() if self.display else ()

    def _parts(self) -> list[Widget]:
        return [Static(safe(self.label), classes="label"), *self.entries, self._note]

    def reveal(self, shown: bool) -> None:
        self.display = shown
        if shown and self.is_mounted and not self.children:
            self.mount_all(self._parts())

    def fill(self, texts: Sequence[str]) -> None:
        """In place of what it holds."""
        lines = [*texts, ""] if self._repeats else texts
        for number, entry in enumerate(self.entries):
            entry.text = lines[number] if number < len(lines) else ""
        added = [Entry(text, complete=self._complete) for text in lines[len(self.entries) :]]
        if added and self.children:
            self.mount_all(added, after=self.entries[-1])
        self.entries += added

    @property
    def entry(self) -> Entry:
        return self.entries[0]

    @property
    def texts(self) -> list[str]:
        return [entry.text for entry in self.entries if entry.text.strip()]

    @property
    def has_error(self) -> bool:
        return self._error is not None

    def suggest(self, placeholder: str) -> None:
        self.entries[-1].placeholder = one_line(placeholder)

    def remark(self, remark: Content) -> None:
        """Shown while there is no error to show."""
        self._remark = remark
        self._show_note()

    def warn(self, warnings: Content) -> None:
        """Shown under the remark."""
        self._warnings = warnings
        self._show_note()

    def show_error(self, error: Content | None) -> None:
        """Shown until the field is edited."""
        self._error = (error, self.texts) if error else None
        self._show_note()

    def _show_note(self) -> None:
        self.set_class(self.has_error, "-error")
        notes = [self._error[0]] if self._error else [self._remark, self._warnings]
        self._note.show(Content("\n").join(note for note in notes if note))

    def on_descendant_focus(self) -> None:
        self.add_class("-current")

    def on_descendant_blur(self) -> None:
        self.set_class(self.has_focus_within, "-current")

    async def on_input_changed(self, event: Input.Changed) -> None:
        if self._error and self._error[1] != self.texts:
            self.show_error(None)
        if self._repeats and (last := self.entries[-1]).text.strip():
            self.entries.append(Entry(complete=self._complete))
            self.suggest(last.placeholder)
            await self.mount(self.entries[-1], after=last)
