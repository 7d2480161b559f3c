"""The condition language: a whitelisted part of Python's expressions, with three truth values."""

from watchtui._core.conditions.compiler import READY
from watchtui._core.conditions.condition import Condition, Search
from watchtui._core.conditions.evaluation import Clause, Evaluation, Gauge
from watchtui._core.conditions.functions import QuantifierSummary
from watchtui._core.conditions.scope import Scope
from watchtui._core.conditions.spelling import path_source, quote
from watchtui._core.conditions.tracking import TrackedValue, TrackedValues, restart
from watchtui._core.text.values import UNKNOWN

__all__ = [
    "READY",
    "UNKNOWN",
    "Clause",
    "Condition",
    "Evaluation",
    "Gauge",
    "QuantifierSummary",
    "Scope",
    "Search",
    "TrackedValue",
    "TrackedValues",
    "path_source",
    "quote",
    "restart",
]
