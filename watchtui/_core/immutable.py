"""A dataclass that mypy holds to be frozen, for the classes that every command loads and every poll makes.

One that is frozen at run time too takes half as long again to define, and several times as long to make.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(frozen_default=True, field_specifiers=(field,))
def immutable(*, slots: bool = False, eq: bool = True, repr: bool = True) -> Callable[[type[T]], type[T]]:
    """With `eq` its instances can't be hashed."""

    def define(plain: type[T]) -> type[T]:
        # `dataclass` would compile these two for each class, which takes as long as all the rest that it does.
        made = dataclass(slots=slots, eq=False, repr=False)(plain)
        methods = {**(_equality(made) if eq else {}), **({"__repr__": _repr} if repr else {})}
        for name, method in methods.items():
            setattr(made, name, method)
        return made

    return define


def _equality(made: Any) -> dict[str, object]:
    values = attrgetter(*(each.name for each in fields(made) if each.compare))

    def __eq__(self: object, other: object) -> object:
        return values(self) == values(other) if type(other) is type(self) else NotImplemented

    return {"__eq__": __eq__, "__hash__": None}


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"
