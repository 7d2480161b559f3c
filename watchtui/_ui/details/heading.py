"""The single lines around the page: who this watch is, the tabs, the captions and the keys."""

from collections.abc import Callable, Iterable, Sequence

from textual.content import Content
from textual.widget import Widget

from watchtui._core.durations import spell_duration
from watchtui._core.history import polls_made, time_left
from watchtui._core.messages import announcement
from watchtui._core.watch import State, Watch
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.text import safe

_STATE_COLOURS = {
    State.ACTIVE: "$text-primary",
    State.DONE: "$text-success",
    State.FAILED: "$text-error",
    State.TIMED_OUT: "$text-warning",
    State.ERRORED: "$text-error",
}

# What to draw in a given width.
Drawing = Callable[[int], Content]


class Line(Widget):
    """It is repainted only when what it says has changed."""

    def __init__(self, *, id: str) -> None:
        super().__init__(id=id)
        self.auto_links = False
        self._drawing: Drawing = lambda _: Content()

    def draw(self, drawing: Drawing) -> None:
        before, self._drawing = self.render(), drawing
        if not before.is_same(self.render()):
            self.refresh()

    def render(self) -> Content:
        return self._drawing(self.content_size.width)


def fitted(line: Content, width: int, glyphs: Glyphs) -> Content:
    if line.cell_length <= width:
        return line
    return line.truncate(max(width - len(glyphs.ellipsis), 0)) + glyphs.ellipsis


def title(watch: Watch, deleted: bool, now: float, glyphs: Glyphs, width: int) -> Content:
    """The state never gives way to a long name; the figures go first."""
    word, colour = ("deleted", None) if deleted else (watch.state, _STATE_COLOURS.get(watch.state))
    state = Content.styled(f"  {word}", f"bold {colour or '$text-muted'}")
    name = Content.assemble((f"{watch.id}  ", "$text-muted"), safe(watch.name, "bold"))
    line = fitted(name, width - state.cell_length, glyphs) + state
    took = watch.ended_at and f"took {spell_duration(watch.ended_at - watch.created_at)}"
    figures = [watch.reason, f"poll {polls_made(watch)}", took or (not deleted and time_left(watch, now))]
    return _while_it_fits(line, (safe(f" {glyphs.separator} {each}", "$text-muted") for each in figures if each), width)


def standing(watch: Watch, glyphs: Glyphs, width: int) -> Content:
    words = watch.error or watch.progress or watch.sees or "not polled yet"
    if not watch.active:
        words = announcement(watch.message, already=watch.already, late=watch.late).removeprefix(f"{watch.name}: ")
    return fitted(safe(words), width, glyphs)


def tabs(names: Sequence[str], current: str, glyphs: Glyphs, width: int) -> Content:
    def tab(name: str) -> Content:
        style = "bold reverse $text-primary" if name == current else "$text-muted"
        return Content.from_markup(f"[@click=screen.page({names.index(name)})][{style}] {name} [/][/]")

    line = Content(" ").join(map(tab, names))
    if line.cell_length <= width:
        return line
    at = names.index(current)
    place = f" {at + 1}/{len(names)}, then "
    return fitted(
        Content.assemble(tab(current), (place, "$text-muted"), tab(names[(at + 1) % len(names)])), width, glyphs
    )


def caption(words: str, glyphs: Glyphs, width: int) -> Content:
    line = fitted(Content.assemble((f"{glyphs.rule} ", "$text-muted"), safe(words, "$text-secondary")), width, glyphs)
    return Content.assemble(line, (f" {glyphs.rule * width}", "$foreground 25%")).truncate(width)


def hints(keys: Iterable[tuple[str, str]], width: int) -> Content:
    parts = [Content.assemble(safe(key, "bold $text-accent"), f" {does}  ") for key, does in keys]
    return _while_it_fits(Content(), parts, width + 2).rstrip()


def _while_it_fits(line: Content, parts: Iterable[Content], width: int) -> Content:
    for part in parts:
        if line.cell_length + part.cell_length > width:
            break
        line += part
    return line
