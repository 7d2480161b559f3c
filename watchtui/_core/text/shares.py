"""Sizes that are given as a number of members, or as a percentage of them."""

import re
from typing import NamedTuple

from watchtui._core.errors import Refusal


class Share(NamedTuple):
    """A number, or else a percentage as text such as "66.6"."""

    number: int | None = None
    percent: str | None = None

    def of(self, total: int) -> int:
        """A percentage is rounded down."""
        return percent_of(total, self.percent) if self.percent else self.number or 0


def percent_of(total: int, percent: str, *, round_up: bool = False) -> int:
    """Exactly, which floats are not: 7% of 100 is 7."""
    whole, _, fraction = percent.partition(".")
    quotient, remainder = divmod(total * int(whole + fraction), 100 * int("1" + "0" * len(fraction)))
    return quotient + (round_up and remainder > 0)


def percentage(typed: str, *, zero: bool = False) -> str:
    percent = typed.removesuffix("%").strip()
    if not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,6})?", percent) or float(percent) > 100 or not (zero or float(percent)):
        raise Refusal(f"a percentage is {'' if zero else 'above 0 and '}at most 100, such as 25%")
    return percent
