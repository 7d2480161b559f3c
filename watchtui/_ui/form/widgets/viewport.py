"""Which part of the fields is in view, when they don't all fit."""

from typing import NamedTuple

from textual.containers import VerticalScroll
from textual.widget import Widget

from watchtui._ui.form.widgets.entry import Entry
from watchtui._ui.form.widgets.field import Field


class _ErrorInView(NamedTuple):
    """A refused field, which stays in view until the user leaves this line or edits its text."""

    field: Field
    line: Entry
    text: str


class Viewport(VerticalScroll, can_focus=False, inherit_bindings=False):
    """Scrolls to keep the focused line, or a refused field, in view.

    Edit, note and layout events arrive late and in any order, so the position is worked out from the current state.
    No scroll is deferred or animated, because it could land after a newer one.
    """

    def __init__(self) -> None:
        super().__init__()
        self._error_in_view: _ErrorInView | None = None
        self._placed: object = None

    def on_mount(self) -> None:
        self.screen.screen_layout_refresh_signal.subscribe(self, lambda _: self._follow_layout())

    def on_descendant_focus(self) -> None:
        self.follow()

    def scroll_to_error(self, field: Field) -> None:
        line = self.screen.focused
        self._error_in_view = _ErrorInView(field, line, line.text) if isinstance(line, Entry) else None
        self.follow()

    def follow(self) -> None:
        for widget in self._wanted():
            self.scroll_to_widget(widget, animate=False, immediate=True)

    def _follow_layout(self) -> None:
        """Follow only if something moved. Scrolling also triggers a layout, and the mouse wheel must not be undone."""
        placed = self.size, self.virtual_size, [(widget, widget.virtual_region) for widget in self._wanted()]
        if placed != self._placed:
            self._placed = placed
            self.follow()

    def _wanted(self) -> tuple[Widget, ...]:
        """Where they don't fit together, the last one wins."""
        line = self.screen.focused
        if not (isinstance(line, Entry) and isinstance(line.parent, Field)):
            return ()
        if (shown := self._error_in_view) and shown.field.has_error and (line, line.text) == (shown.line, shown.text):
            return (shown.field,)
        self._error_in_view = None
        return line.parent, line
