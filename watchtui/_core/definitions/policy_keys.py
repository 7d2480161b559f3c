"""Reading the values of the keys that make a group's policy."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from watchtui._core.errors import Refusal, unknown
from watchtui._core.parsing.fields import whole, word
from watchtui._core.text.shares import Share, percentage

# What a stored group's `waves` has where a step stands between two of them. The step itself is a member.
BETWEEN = "step"


def read_need(node: object) -> Share:
    if (typed := word(node).lower()) in ("all", "any"):
        return Share(1 if typed == "any" else None)
    return read_size(node)


def read_size(node: object) -> Share:
    return Share(percent=percentage(typed)) if (typed := word(node)).endswith("%") else Share(whole(node))


def read_budget(node: object) -> Share:
    return Share(percent=percentage(typed, zero=True)) if (typed := word(node)).endswith("%") else Share(whole(node, 0))


def read_rollback(node: object) -> str:
    if isinstance(node, Mapping | list):
        raise Refusal("is auto or manual; what undoes a step goes under that step's undo")
    if (typed := word(node).lower()) not in ("auto", "manual"):
        raise Refusal(unknown("way to roll back", typed, ("auto", "manual")))
    return typed


def wave_items(node: object) -> Sequence[object]:
    """Sizes, and the definitions of the steps between them."""
    return node if isinstance(node, list | tuple) else [node] if isinstance(node, Mapping) else word(node).split(",")


def read_waves(node: object) -> tuple[Share | None, ...]:
    """None for a step between two waves."""
    waves = tuple(
        None if isinstance(item, Mapping) or item == BETWEEN else read_size(item) for item in wave_items(node)
    )
    if not waves or waves[0] is None:
        raise Refusal("begins with the size of the first wave, as in [1, {approve: Is the canary well?}, 25%]")
    return waves


def laid_out(waves: Sequence[Share | None], total: int) -> Iterator[tuple[int, int]]:
    """Each item's index in the order of running, with the members in it: 0 for a step between waves.

    The last size repeats, with the steps that follow it. No step comes after the last wave.
    """
    last_size = max(index for index, size in enumerate(waves) if size)
    left = total
    for index in itertools.chain(range(last_size), itertools.cycle(range(last_size, len(waves)))):
        if not left:
            return
        size = waves[index]
        members = min(max(size.of(total), 1), left) if size else 0
        left -= members
        yield index, members
