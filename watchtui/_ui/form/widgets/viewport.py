"""Which part of the fields is in view, when they don't all fit."""

from typing import NamedTuple

from textual.containers import VerticalScroll
from textual.widget import Widget

from watchtui._ui.form.widgets.entry import Entry
from watchtui._ui.form.widgets.field import Field


class _Detour(NamedTuple):
    """A mistake has the view for as long as the user stays on this line and leaves its text alone."""

    mistake: Field
    line: Entry
    text: str


class Viewport(VerticalScroll, can_focus=False, inherit_bindings=False):
    """Edits, notes and layouts are announced late and in any order. So what to show is worked out from how things
    stand now, and no scroll is deferred or animated: it could land after a newer one.
    """

    def __init__(self) -> None:
        super().__init__()
        self._detour: _Detour | None = None
        self._placed: object = None

    def on_mount(self) -> None:
        self.screen.screen_layout_refresh_signal.subscribe(self, lambda _: self._follow_layout())

    def on_descendant_focus(self) -> None:
        self.follow()

    def show_mistake(self, field: Field) -> None:
        line = self.screen.focused
        self._detour = _Detour(field, line, line.text) if isinstance(line, Entry) else None
        self.follow()

    def follow(self) -> None:
        for widget in self._wanted():
            self.scroll_to_widget(widget, animate=False, immediate=True)

    def _follow_layout(self) -> None:
        """Scrolling is a layout too, and what the mouse wheel did is left alone."""
        placed = self.size, self.virtual_size, [(widget, widget.virtual_region) for widget in self._wanted()]
        if placed != self._placed:
            self._placed = placed
            self.follow()

    def _wanted(self) -> tuple[Widget, ...]:
        """Where they don't fit together, the last one wins."""
        line = self.screen.focused
        if not (isinstance(line, Entry) and isinstance(line.parent, Field)):
            return ()
        if (detour := self._detour) and detour.mistake.mistaken and (line, line.text) == (detour.line, detour.text):
            return (detour.mistake,)
        self._detour = None
        return line.parent, line
