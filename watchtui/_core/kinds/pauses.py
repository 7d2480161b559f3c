"""The `approve` and `sleep` kinds of target. Nothing is polled for them: the rules of groups keep their time."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from watchtui._core.kinds.kind import Kind
from watchtui._core.parsing.fields import duration, word
from watchtui._core.text.durations import spell_duration

_POLLING_KEYS = (
    *("until", "match", "contains", "stages", "fail_when", "fail_match", "fail_contains"),
    *("stable_for", "count", "capture", "max_polls"),
)


class ApproveSpec(NamedTuple):
    """A question for a person."""

    question: str


class SleepSpec(NamedTuple):
    """A length of time."""

    seconds: float


def _refusals(_: object, keys: Mapping[str, Any]) -> Iterator[str]:
    for key in _POLLING_KEYS:
        if key in keys:
            yield f"nothing is polled here, so {key} has no meaning; put it in a step of its own"


APPROVE = Kind(
    name="approve",
    noun="a question",
    metavar="TEXT",
    help="Wait until a person approves.",
    example="Is the canary well?",
    spec=ApproveSpec,
    parse=lambda fields: ApproveSpec(fields.need("question", word)),
    describe=lambda spec: spec.question,
    reader="watchtui._targets.unpolled:UnpolledTarget",
    main_key="question",
    until="reachable",
    refusals=_refusals,
    side_effect=lambda spec: "This is asked once the watch is added",
)

SLEEP = APPROVE._replace(
    name="sleep",
    noun="a pause",
    metavar="DURATION",
    help="Wait for this long.",
    example="10m",
    spec=SleepSpec,
    parse=lambda fields: SleepSpec(fields.need("duration", duration)),
    describe=lambda spec: f"sleep {spell_duration(spec.seconds)}",
    main_key="duration",
    side_effect=lambda spec: "This only waits",
)
