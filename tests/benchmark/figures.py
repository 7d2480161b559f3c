"""Results, as the rows of Markdown tables."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


def _row(cells: Iterable[str]) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _heading(*names: str) -> str:
    return _row(names) + "\n" + "|---" * len(names) + "|"


HEADING = _heading("Work", "watchtui", "Beside", "Ratio", "Limit", "Aim", "Result")


def spelled(value: float, unit: str) -> str:
    """To three digits."""
    number = f"{value:,.0f}" if value >= 100 else f"{value:.3g}"
    return f"{number}{unit}" if unit in ("%", "×", "") else f"{number} {unit}"


def percentile(values: Sequence[float], percent: float) -> float:
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


@dataclass(frozen=True)
class Peer:
    name: str
    value: float


@dataclass(frozen=True)
class Figure:
    """Less is better. `limit` and `aim` are ratios to the peer, unless there is none or `absolute` is set."""

    work: str
    value: float
    unit: str
    peer: Peer | None = None
    limit: float | None = None
    aim: float | None = None
    absolute: bool = False

    @property
    def ratio(self) -> float | None:
        return self.value / self.peer.value if self.peer and self.peer.value else None

    @property
    def missed(self) -> bool:
        return self.limit is not None and self._judged[0] > self.limit

    @property
    def _judged(self) -> tuple[float, str]:
        return (self.value, self.unit) if self.absolute or self.ratio is None else (self.ratio, "×")

    @property
    def _result(self) -> str:
        if self.missed:
            return "MISSED"
        if self.aim is not None and self._judged[0] <= self.aim:
            return "aim met"
        if self.limit is not None:
            return "holds"
        return "the peer wins" if self.peer and self.peer.value < self.value else ""

    def __str__(self) -> str:
        beside = f"{self.peer.name} {spelled(self.peer.value, self.unit)}" if self.peer else ""
        ratio = "" if self.ratio is None else spelled(round(self.ratio, 2) or self.ratio, "×")
        bounds = ("" if bound is None else spelled(bound, self._judged[1]) for bound in (self.limit, self.aim))
        return _row([self.work, spelled(self.value, self.unit), beside, ratio, *bounds, self._result])


@dataclass(frozen=True)
class Series:
    """How costs move with one quantity. `units` has an entry for each column."""

    units: dict[str, str]
    rows: Sequence[Sequence[float]]

    def __str__(self) -> str:
        rows = (_row(map(spelled, row, self.units.values())) for row in self.rows)
        return "\n".join([_heading(*self.units), *rows])
