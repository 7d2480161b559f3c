"""The lines around the page: which watch this is, the tabs, the captions and the keys."""

from collections.abc import Iterable, Sequence

from textual.content import Content
from textual.style import Style

from watchtui._core.membership import Rollback
from watchtui._core.reports.history import local_time, polls_made, time_left
from watchtui._core.reports.standing import state_word
from watchtui._core.text.durations import spell_duration
from watchtui._core.verdicts.messages import message_with_caveats
from watchtui._core.watch import Watch
from watchtui._ui import tones
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.text import safe


def title(watch: Watch, deleted: bool, now: float, glyphs: Glyphs, width: int) -> Content:
    """When the line is too long, the figures are dropped first; the state is always shown."""
    word, tone = ("deleted", tones.QUIET) if deleted else (state_word(watch), tones.OF_STATE[watch.state])
    state = Content.styled(f"  {word}", f"bold {tone}")
    name = Content.assemble((f" {watch.id}  ", tones.QUIET), safe(watch.name, "bold"))
    line = name.truncate(max(width - state.cell_length - 1, 1), ellipsis=True) + state
    took = watch.ended_at and watch.begun and f"took {spell_duration(watch.ended_at - watch.started_at)}"
    figures = [
        watch.reason,
        watch.parent and f"in group {watch.parent}",
        not (watch.members or not watch.begun or watch.is_job) and f"poll {polls_made(watch)}",
        took or (not deleted and time_left(watch, watch.paused_at or now)),
    ]
    return _while_it_fits(line, (safe(f" {glyphs.separator} {each}", tones.QUIET) for each in figures if each), width)


def standing(watch: Watch) -> Content:
    if watch.active:
        pause = watch.resume_at and f"paused until {local_time(watch.resume_at, '%a %d %b %H:%M')}"
        nothing = "not begun" if not watch.begun else "not polled yet"
        return " " + safe(pause or watch.error or watch.progress or watch.sees or nothing)
    if watch.rollback:  # the first tab has the cause
        return " " + (
            safe("rolled back", tones.GOOD)
            if watch.rollback is Rollback.DONE
            else safe("ROLLBACK FAILED", f"bold {tones.BAD}")
        )
    message = (watch.message or "").removeprefix(f"{watch.name}: ").removeprefix(f"{watch.state}: ")
    return " " + safe(message_with_caveats(message, already=watch.already, late=watch.late))


def tabs(names: Sequence[str], current: str, width: int) -> Content:
    """If they don't all fit, the current one and the next."""

    def tab(name: str) -> Content:
        label = Content.styled(f" {name} ", f"bold reverse {tones.BUSY}" if name == current else tones.QUIET)
        return label.stylize(Style.from_meta({"@click": f"screen.page({names.index(name)})"}))

    line = " " + Content(" ").join(map(tab, names))
    if line.cell_length <= width:
        return line
    at = names.index(current)
    following = tab(names[(at + 1) % len(names)])
    return Content.assemble(" ", tab(current), (f" {at + 1} of {len(names)}, next:", tones.QUIET), following)


def caption(words: str, glyphs: Glyphs, width: int) -> Content:
    line = Content.assemble((f"{glyphs.rule} ", tones.QUIET), safe(words, "$text-secondary"))
    return line + Content.styled(f" {glyphs.rule * width}"[: max(width - line.cell_length, 0)], tones.QUIET)


def hints(keys: Iterable[tuple[str, str]], width: int) -> Content:
    parts = (Content.assemble(safe(f" {key} ", tones.KEY), f"{does} ") for key, does in keys if key.strip())
    return _while_it_fits(Content(), parts, width)


def _while_it_fits(line: Content, parts: Iterable[Content], width: int) -> Content:
    for part in parts:
        if line.cell_length + part.cell_length > width:
            break
        line += part
    return line
