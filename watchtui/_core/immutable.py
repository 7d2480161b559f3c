"""A dataclass that mypy holds to be frozen, for the classes that every command loads and every poll makes.

One that is frozen at run time too takes half as long again to define, and several times as long to make.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def immutable(*, slots: bool = False, eq: bool = True, repr: bool = True) -> Callable[[type[T]], type[T]]:
    """With `eq` its instances can't be hashed."""
    return dataclass(slots=slots, eq=eq, repr=repr)
