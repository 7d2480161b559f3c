"""Why the members of a fleet have not held, with those that have the same cause counted together."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from watchtui._core.membership import Role
from watchtui._core.watch import Watch
from watchtui._ui.details.members import MemberStanding, cause_in_words, standing_of
from watchtui._ui.phrases import without_name

_SHORT_NAME = 12
_NAME_PARTS = re.compile(r"(?=[./:\s])")


class SharedCause(NamedTuple):
    """One reason, and the positions of the members that have it."""

    standing: MemberStanding
    words: str
    members: list[int]


class Census(NamedTuple):
    """How the members of a fleet stand. It takes a look at each, so it is made once for each reading of the fleet."""

    members: list[Watch]
    names: list[str]
    standings: list[MemberStanding]
    causes: list[SharedCause]

    @classmethod
    def of(cls, fleet: Watch) -> "Census":
        members = [member for member in fleet.steps if member.role not in (Role.BETWEEN, Role.SERVER)]
        standings = [standing_of(member) for member in members]
        # Where members take turns, most are queued, and that is no cause.
        left_out = (
            {MemberStanding.HELD, MemberStanding.NOT_BEGUN}
            if fleet.policy and fleet.policy.is_paced
            else {MemberStanding.HELD}
        )
        chosen = ((index, standing) for index, standing in enumerate(standings) if standing not in left_out)
        return cls(members, short_names(members), standings, _causes(members, chosen))


def _causes(members: Sequence[Watch], chosen: Iterable[tuple[int, MemberStanding]]) -> list[SharedCause]:
    """The most troubling first, and of those the commonest."""
    alike: dict[tuple[MemberStanding, str], list[int]] = defaultdict(list)
    for index, standing in chosen:
        alike[standing, cause_in_words(members[index])].append(index)
    found = [SharedCause(*key, indexes) for key, indexes in alike.items() if len(indexes) > 1]
    # An error often names its host, which makes one cause look like many.
    lone: dict[tuple[MemberStanding, str], list[SharedCause]] = defaultdict(list)
    for (standing, words), indexes in alike.items():
        if len(indexes) == 1:
            member = members[indexes[0]]
            lone[standing, without_name(words, member.name, member.target)].append(
                SharedCause(standing, words, indexes)
            )
    for key, same in lone.items():
        found.append(same[0] if len(same) == 1 else SharedCause(*key, [cause.members[0] for cause in same]))
    return sorted(found, key=lambda cause: (cause.standing, -len(cause.members), cause.members[0]))


def short_names(members: Sequence[Watch]) -> list[str]:
    """Long names lose the parts at either end that all of them have, such as a domain."""
    names = [member.name for member in members]
    if len(set(names)) < 2 or max(map(len, names)) <= _SHORT_NAME:
        return names
    parts = [_NAME_PARTS.split(name) for name in names]
    spare = min(map(len, parts)) - 1
    end = min(_parts_alike([each[::-1] for each in parts]), spare)
    start = min(_parts_alike(parts), spare - end)
    short = ["".join(each[start : len(each) - end]).lstrip("./: ") for each in parts]
    # Of an address, the last number alone would not be recognised.
    return names if any(not name or name.isdigit() for name in short) else short


def _parts_alike(names: Sequence[Sequence[str]]) -> int:
    return len(list(takewhile(lambda parts: len(set(parts)) == 1, zip(*names, strict=False))))
