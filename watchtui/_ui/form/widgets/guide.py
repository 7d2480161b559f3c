"""The two lines at the foot of the form: a word on the field under the cursor, and the keys."""

from textual.app import ComposeResult
from textual.content import Content
from textual.widget import Widget

from watchtui._ui.form.widgets.caption import Caption
from watchtui._ui.form.widgets.entry import Entry
from watchtui._ui.form.widgets.field import Field
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.text import safe

# The most needed first: those that don't fit are left out.
_IN_TARGET = (("enter", "start"), ("esc", "close"), ("^T", "kind"), ("tab", "next"), ("^R", "read"), ("^O", "more"))
_IN_A_FIELD = (
    ("enter", "start"),
    ("esc", "close"),
    ("^F", "pick"),
    ("^O", "more"),
    ("^R", "read"),
    ("tab", "next"),
)
_IN_THE_REPLY = (("enter", "pick"), ("esc", "back"), ("right", "open"), ("left", "close"))
_MOST_COMPLETIONS = 20


class Guide(Widget):
    """The form's footer: a hint or message, above the keys that apply."""

    def __init__(self, glyphs: Glyphs, target: Entry, enter_does: str) -> None:
        super().__init__()
        self._glyphs, self._target, self._enter_does = glyphs, target, enter_does
        self._hint, self._legend = Caption(id="hint"), Caption(id="keys")
        self._keys: tuple[tuple[str, str], ...] = _IN_TARGET
        # The message from `say` stays until this widget loses the focus or its text changes.
        self._said_at: tuple[Widget | None, str] | None = None

    def compose(self) -> ComposeResult:
        yield from (self._hint, self._legend)

    def say(self, text: str, style: str = "$text-warning") -> None:
        self._said_at = _place(self.screen.focused)
        self.add_class("-saying")
        self._hint.show(safe(text, style))

    def follow(self, focused: Widget | None) -> None:
        if focused is None or _place(focused) == self._said_at:
            return
        self._said_at = None
        self.remove_class("-saying")
        if not (isinstance(focused, Entry) and isinstance(field := focused.parent, Field)):
            self._hint.show(Content("Picking a field writes a clause about it."))
        elif words := focused.completions()[:_MOST_COMPLETIONS]:
            key = safe(f"{self._glyphs.arrow} ", "bold $text-accent")
            self._hint.show(key + safe(words[0], "bold") + safe("  ".join(["", *words[1:]])))
        else:
            self._hint.show(safe(field.help))
        self._keys = (
            _IN_THE_REPLY if not isinstance(focused, Entry) else _IN_TARGET if focused is self._target else _IN_A_FIELD
        )
        self.on_resize()

    def on_resize(self) -> None:
        line = Content()
        for key, what in self._keys:
            what = self._enter_does if what == "start" else what
            longer = Content.assemble(line, "  " if line else "", (key, "bold $text-accent"), f" {what}")
            if longer.cell_length <= self.size.width - 2:
                line = longer
        self._legend.show(line)


def _place(focused: Widget | None) -> tuple[Widget | None, str]:
    return focused, focused.value if isinstance(focused, Entry) else ""
