"""A moving number's sparkline, with an estimate of when it will reach its goal."""

from collections.abc import Iterator

from textual.content import Content

from watchtui._core.phases import ShownPhase
from watchtui._core.reports.forecast import Forecast, forecast, sparkline
from watchtui._core.watch import Watch
from watchtui._ui import tones
from watchtui._ui.main.pane.blocks import Block, Rank, first_lines
from watchtui._ui.main.pane.scene import Scene
from watchtui._ui.phrases import roughly
from watchtui._ui.text import safe

_SPARKLINE = 16


def trend_blocks(watch: Watch, scene: Scene) -> Iterator[Block]:
    if watch.shown_phase is ShownPhase.POLLING and (ahead := forecast(watch, scene.now)):
        trend = ahead.trend
        course = f" {_number(trend.samples[-1][1])} {scene.glyphs.arrow} {_number(trend.goal)}  "
        bars = sparkline(trend, scene.glyphs.bars, min(_SPARKLINE, max(scene.width // 8, 2)))
        words = _outlook(ahead, scene)
        spare = scene.width - len(bars) - words.cell_length
        middle = next((text for text in (f" {trend.name}{course}", course) if len(text) <= spare), " ")
        line = Content.assemble((bars, tones.BUSY), safe(middle), words)
        yield first_lines([line], Rank.NEWS if ahead.worrying else Rank.IMPORTANT)


def _outlook(ahead: Forecast, scene: Scene) -> Content:
    mark = scene.glyphs.warning
    if ahead.stalled_for is not None:
        return Content.styled(f"{mark} stalled for {roughly(ahead.stalled_for)}", tones.WARNING)
    if ahead.estimate is None:
        return Content.styled("moving away from its goal" if ahead.receding else "", tones.WARNING)
    estimate = f"estimate: {roughly(ahead.estimate)} more" if ahead.estimate >= 1 else "estimate: any moment"
    if ahead.too_late:
        advice = f"past the deadline; {scene.keymap.first('extend')} extends" if scene.width >= 69 else "too late"
        return Content.styled(f"{mark} {estimate}, {advice}", tones.WARNING)
    return Content(estimate)


def _number(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"
