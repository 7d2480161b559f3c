"""One line of text to edit."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from textual import events, on
from textual.geometry import Region
from textual.message import Message
from textual.suggester import Suggester
from textual.widgets import Input

from watchtui._core.text.printable import printable

# A line can't hold a line break, and no control may reach the terminal, so each is edited as its picture.
_PICTURES = {code: 0x2400 + code for code in range(32)} | {ord("\n"): ord("⏎")}
_CONTROLS = {picture: code for code, picture in _PICTURES.items()}


class Completer(NamedTuple):
    """Completes the last word of a text."""

    # From the text so far, the words that its last one could become, and how much of that word is there.
    words: Callable[[str], tuple[Sequence[str], int]]
    # Fetches what `words` needs for this text, where that may take long.
    load: Callable[[str], Awaitable[None]] | None = None


def _editable(text: str) -> str:
    return printable(text.translate(_PICTURES))


class _Suggester(Suggester):
    """Shows the first completion in grey after the cursor."""

    def __init__(self, complete: Completer) -> None:
        super().__init__(use_cache=False, case_sensitive=True)
        self._complete = complete

    async def get_suggestion(self, value: str) -> str | None:
        if self._complete.load:
            await self._complete.load(value)
        words, typed = self._complete.words(value)
        return value + _editable(words[0][typed:]) if words else None


class Entry(Input):
    """An input line that keeps control characters and pasted line breaks, and can complete words."""

    class Entered(Message):
        """Enter was pressed."""

    def __init__(self, text: str = "", *, secret: bool = False, complete: Completer | None = None) -> None:
        suggester = _Suggester(complete) if complete else None
        super().__init__(_editable(text), password=secret, suggester=suggester, select_on_focus=False, compact=True)
        self.cursor_blink = False  # a blink is traffic on an SSH link
        self._complete = complete
        self._given = text
        # Is offered what is pasted in place of the whole text, and says whether it has dealt with that.
        self.take_paste: Callable[[str], bool] | None = None

    @property
    def text(self) -> str:
        return self._given if self.value == _editable(self._given) else self.value.translate(_CONTROLS)

    @text.setter
    def text(self, text: str) -> None:
        self._given = text
        self.value = _editable(text)
        self.cursor_position = len(self.value)

    def completions(self) -> Sequence[str]:
        return self._complete.words(self.value)[0] if self._complete and self.cursor_at_end else ()

    async def caught_up(self) -> None:
        """Wait for the keys that are still in this widget's queue."""
        reached = asyncio.Event()
        if self.is_mounted and self.call_later(reached.set):
            await reached.wait()

    @on(events.Resize)
    @on(events.Focus)
    @on(events.Blur)
    def _keep_in_view(self) -> None:
        """A long text shows its cursor while it is edited, and otherwise its start."""
        column = cell_len(self.value[: self.cursor_position]) if self.screen.focused is self else 0
        self.scroll_to_region(Region(column, 0, 1, 1), force=True, animate=False)

    def on_key(self, event: events.Key) -> None:
        # As a binding, Enter would travel up to the app and back, and keys typed after it would overtake it.
        if event.key == "enter":
            event.stop()
            self.post_message(self.Entered())

    def on_paste(self, event: events.Paste) -> None:
        """Input would keep only the first line."""
        event.prevent_default()
        event.stop()
        pasted = re.sub(r"\r\n?", "\n", event.text).strip("\n")
        if not (self.take_paste and self.selected_text == self.value and self.take_paste(pasted)):
            self.replace(_editable(pasted), *self.selection)
