"""Text that is set on every keystroke, though it seldom changes."""

from textual.content import Content
from textual.widgets import Static


class Caption(Static):
    """A text that takes no room while it is empty, and causes a new layout only when it has changed."""

    def __init__(self, id: str | None = None, classes: str | None = None) -> None:
        super().__init__(id=id, classes=classes)
        self._shown = Content()
        self.display = False

    def show(self, content: Content) -> None:
        if not content.is_same(self._shown):
            self._shown = content
            self.update(content)
            self.display = bool(content)
