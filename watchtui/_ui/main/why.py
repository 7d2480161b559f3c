"""Why the selected watch has not ended yet, or why it did."""

import textwrap
import time
from collections.abc import Iterator

from textual.content import Content

from watchtui._core.reports.forecast import Forecast, forecast, seconds_left, sparkline
from watchtui._core.text.durations import spell_duration
from watchtui._core.text.plurals import counted
from watchtui._core.verdicts.messages import message_with_caveats
from watchtui._core.watch import ClauseResult, Watch
from watchtui._ui import tones
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.lines import BLANK, fit
from watchtui._ui.phrases import roughly
from watchtui._ui.text import safe

_SPARKLINE = 16


class WhyLines:
    """Lays out the explanation of one watch, which is shown under the list."""

    def __init__(self, watch: Watch, now: float, glyphs: Glyphs, width: int, extend_key: str) -> None:
        self._watch = watch
        self._now = now
        self._glyphs = glyphs
        self._width = width
        self._extend_key = extend_key

    def lines(self, height: int) -> list[Content]:
        """Exactly `height` lines. When not all fit, the clauses that are in the way are kept."""
        watch = self._watch
        above = list(self._alerts() if watch.active else self._message())
        below = [*self._trend(), self._status() if watch.active else self._ending()]
        clauses = list(watch.explanation.clauses)
        room = max(height - 1 - len(above) - len(below), 1 if watch.active else 0)
        left_out = max(len(clauses) - room, 0)
        kept = sorted(clauses, key=self._priority)[:room]
        body = [*above, *self._clauses([why for why in clauses if why in kept]), *below]
        return [self._title(left_out), *(" " + line for line in body), *[BLANK] * height][:height]

    def _priority(self, why: ClauseResult) -> tuple[bool, bool]:
        """Sorts first the clauses that decided the verdict, or that hold it up."""
        failing = why.role == "fail_when"
        return not (failing and why.result), failing or why.result is True

    def _title(self, left_out: int) -> Content:
        watch, rule = self._watch, self._glyphs.rule
        state = "why not yet" if watch.active else watch.state.replace("_", " ")
        name = safe(watch.name, "bold").truncate(max(self._width - len(state) - 6, 4), ellipsis=True)
        title = Content.assemble((f"{rule} ", tones.QUIET), name, ": ", (state, tones.OF_STATE[watch.state]), " ")
        spare = self._width - title.cell_length
        note = safe(f" {counted(left_out, 'more clause')} " if left_out else f" {watch.target} ")
        note = note if note.cell_length + 4 <= spare else BLANK
        return title + (rule * (spare - note.cell_length - 1) + note + rule).stylize(tones.QUIET)

    def _alerts(self) -> Iterator[Content]:
        watch, mark = self._watch, self._glyphs.warning
        if watch.error:
            streak = f"{watch.memory.errors} errors in a row: " if watch.memory.errors > 1 else ""
            unread = "" if watch.memory.ever_read or streak else "not readable yet: "
            yield safe(f"{mark} {streak}{unread}{watch.error}", tones.WARNING)
        for warning in watch.explanation.warnings[:1]:
            yield safe(f"{mark} {warning}", tones.WARNING)
        if not watch.polls and not watch.explanation.clauses:
            yield Content.styled("Waiting for the first poll.", tones.QUIET)

    def _message(self) -> list[Content]:
        watch = self._watch
        message = (watch.message or "").removeprefix(f"{watch.name}: ")
        width = max(self._width - 2, 20)
        text = message_with_caveats(
            safe(message).truncate(width * 3 // 2, ellipsis=True).plain, already=watch.already, late=watch.late
        )
        return [Content(line) for line in textwrap.wrap(text, width, max_lines=2, placeholder=self._glyphs.ellipsis)]

    def _clauses(self, clauses: list[ClauseResult]) -> Iterator[Content]:
        glyphs = self._glyphs
        texts = [safe(why.text if why.role == "until" else f"fails if {why.text}") for why in clauses]
        column = min(max((text.cell_length for text in texts), default=0), max(self._width * 9 // 20, 22))
        for why, text in zip(clauses, texts, strict=True):
            mark = {True: glyphs.true, False: glyphs.false, None: glyphs.unknown}[why.result]
            if why.role == "until":
                tone = {True: tones.GOOD, False: tones.BAD, None: tones.WARNING}[why.result]
            else:
                tone = tones.BAD if why.result else tones.QUIET
            values = safe(", ".join(f"{name} = {value}" for name, value in why.values))
            if len(why.values) == 1 and column + values.cell_length + 5 > self._width:
                values = safe(f"is {why.values[0][1]}")
            still = self._now - why.since
            lasted = f", {why.stood_for(roughly(still))}" if self._watch.active and values and still >= 5 else ""
            room = self._width - column - 6
            if values.cell_length > room - len(lasted) >= 20:
                values = fit(values, room - len(lasted))
            yield Content.assemble((f"{mark} ", f"bold {tone}"), fit(text, column), "  ", values, (lasted, tones.QUIET))

    def _trend(self) -> Iterator[Content]:
        if ahead := forecast(self._watch, self._now):
            trend = ahead.trend
            course = f" {_number(trend.samples[-1][1])} {self._glyphs.arrow} {_number(trend.goal)}  "
            bars = sparkline(trend, self._glyphs.bars, min(_SPARKLINE, max(self._width // 8, 2)))
            words = self._forecast(ahead)
            spare = self._width - 1 - len(bars) - words.cell_length
            middle = next((text for text in (f" {trend.name}{course}", course) if len(text) <= spare), " ")
            yield Content.assemble((bars, tones.BUSY), safe(middle), words)

    def _forecast(self, ahead: Forecast) -> Content:
        mark = self._glyphs.warning
        if ahead.stalled_for is not None:
            return Content.styled(f"{mark} stalled for {roughly(ahead.stalled_for)}", tones.WARNING)
        if ahead.estimate is None:
            return Content.styled("moving away from its goal" if ahead.receding else "", tones.WARNING)
        estimate = f"estimate: {roughly(ahead.estimate)} more" if ahead.estimate >= 1 else "estimate: any moment"
        if ahead.too_late:
            advice = f"past the deadline; {self._extend_key} extends" if self._width >= 70 else "too late"
            return Content.styled(f"{mark} {estimate}, {advice}", tones.WARNING)
        return Content(estimate)

    def _status(self) -> Content:
        watch, now = self._watch, self._now
        memory, stages = watch.memory, watch.explanation.stages
        parts = []
        if stages:
            parts.append(f"stage {memory.stage + 1} of {len(stages)}: {stages[memory.stage][:30]}")
        if memory.holding_since is not None:
            parts.append(
                f"true for {roughly(now - memory.holding_since)} of {spell_duration(watch.explanation.stable_for)}"
            )
        parts.append(f"{roughly(seconds_left(watch, now))} left")
        if memory.not_before and memory.not_before > now:
            parts.append(f"told to wait {roughly(memory.not_before - now)}")
        parts += [f"every {spell_duration(watch.every)}", watch.progress or ""]
        return self._note(parts)

    def _ending(self) -> Content:
        watch = self._watch
        ended = watch.ended_at or watch.created_at
        when = time.strftime("%a %d %b %H:%M:%S", time.localtime(ended))
        took = f"after {spell_duration(ended - watch.created_at)}"
        return self._note([f"ended {when}", took, counted(watch.polls, "poll"), watch.reason or ""])

    def _note(self, parts: list[str]) -> Content:
        return safe(f" {self._glyphs.separator} ".join(filter(None, parts)), tones.QUIET)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
