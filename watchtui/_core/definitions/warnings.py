"""The first reason to refuse a new definition."""

from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.refusals import problems_of


def pasted_status_word(definition: Definition) -> tuple[str, str] | None:
    return next(problems_of(definition), None)
