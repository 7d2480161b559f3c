"""The tree that a condition is compiled to: literals, paths and operators. Functions are in `functions`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from watchtui._core.conditions.comparison import (
    ORDERINGS,
    NotScalar,
    contains,
    equal,
    negate,
    ordered,
    truth,
)
from watchtui._core.conditions.run import Run
from watchtui._core.conditions.scope import Headers
from watchtui._core.errors import Ambiguous
from watchtui._core.text.values import UNKNOWN

Step = str | int


class ValueRole(Enum):
    """What becomes of a value that is read."""

    STATE = auto()  # shown, and part of the state that may oscillate
    SHOWN = auto()  # only ordered or compared with 0, so its changes are no oscillation
    SILENT = auto()  # not shown, since the result of the function around it is


@dataclass(slots=True, eq=False, repr=False)
class Node:
    """A part of a compiled condition. A subclass defines `value` or `test`, and inherits the other.

    Only subclasses that add fields are dataclasses again, because each generated method slows start-up.
    """

    text: str
    children: tuple["Node", ...]

    def value(self, run: Run) -> object:
        result = self.test(run)
        return UNKNOWN if result is None else result

    def test(self, run: Run) -> bool | None:
        return truth(self.value(run))

    def walk(self) -> Iterator["Node"]:
        """Every node of the tree, the inner ones first."""
        for child in self.children:
            yield from child.walk()
        yield self


@dataclass(slots=True, eq=False, repr=False)
class Literal(Node):
    """A constant: a number, quoted text, true, false or null."""

    constant: object

    def value(self, run: Run) -> object:
        return self.constant


class ListOf(Node):
    """A list written in the condition."""

    def value(self, run: Run) -> object:
        return [child.value(run) for child in self.children]


@dataclass(slots=True, eq=False, repr=False)
class Recorded(Node):
    """A node whose value is kept for the explanation."""

    role: ValueRole
    # Whether it depends on a generator's variable, and so has a value for each item.
    per_item: bool

    def record(self, run: Run, value: object) -> object:
        if self.role is not ValueRole.SILENT and run.shown is not None:
            run.shown[self.text] = value
        if self.role is ValueRole.STATE and run.state is not None and run.item_state is not None:
            if self.per_item:
                run.item_state.setdefault(self.text, []).append(value)
            else:
                run.state[self.text] = value
        return value


@dataclass(slots=True, eq=False, repr=False)
class Path(Recorded):
    """A name with its fields and indexes, as in `items[0].state`.

    `root` is a generator's variable or a name that the scope knows; a bare field starts from `poll`.
    """

    root: str
    steps: tuple[Step, ...]

    def value(self, run: Run) -> object:
        return self.record(run, self._follow(run, self.steps))

    @property
    def is_text(self) -> bool:
        return self.root == "text" and not self.steps and not self.per_item

    @property
    def is_clock(self) -> bool:
        """Whether it moves as time passes, though the target does nothing."""
        return (
            (self.root == "quiet" and not self.per_item) or self.is_fact("file", "age") or self.is_fact("file", "quiet")
        )

    def is_fact(self, kind: str, name: str) -> bool:
        return (self.root, self.steps) == (kind, (name,)) and not self.per_item

    def is_absent(self, run: Run) -> bool:
        """Whether a path with no value is certainly absent, because its parent was read."""
        parent = self._follow(run, self.steps[:-1]) if self.steps else UNKNOWN
        if isinstance(parent, list | tuple):
            return isinstance(self.steps[-1], int)
        if not isinstance(parent, Mapping):
            return False
        if self.per_item or self.root in ("captured", "args"):
            return True
        return run.scope.has_fields if self.root == "poll" else len(self.steps) > 1

    def _follow(self, run: Run, steps: tuple[Step, ...]) -> object:
        value = run.variables[self.root] if self.per_item else run.scope.root(self.root)
        for step in steps:
            if type(value) is dict and type(step) is str:
                value = value.get(step, UNKNOWN)
            elif isinstance(step, str) and isinstance(value, list | tuple) and value:
                raise Ambiguous(
                    f'{self.text}: the field "{step}" is asked of a list; '
                    "pick an item with [0], or use all(… for x in …) or any(…)"
                )
            else:
                value = child_of(value, step)
        return value


class TextEvenIfBlank(Path):
    """`text` in a test for emptiness. For a file that is being rewritten it is "", where `text` is unknown."""

    def value(self, run: Run) -> object:
        return self.record(run, "") if run.scope.rewriting else super().value(run)


def child_of(value: object, step: Step) -> object:
    if isinstance(value, Mapping):
        return value.get(str(step).lower() if isinstance(value, Headers) else str(step), UNKNOWN)
    if isinstance(value, list | tuple) and isinstance(step, int) and -len(value) <= step < len(value):
        return value[step]
    return UNKNOWN


class Not(Node):
    """`not`, which leaves unknown as it is."""

    def test(self, run: Run) -> bool | None:
        return negate(self.children[0].test(run))


@dataclass(slots=True, eq=False, repr=False)
class Junction(Node):
    """`and` or `or`."""

    # The result that ends it: true for `or`, false for `and`.
    decisive: bool

    def test(self, run: Run) -> bool | None:
        result: bool | None = not self.decisive
        for child in self.children:
            if (outcome := child.test(run)) is self.decisive:
                return outcome
            if outcome is None:
                result = None
        return result


@dataclass(slots=True, eq=False, repr=False)
class Comparison(Node):
    """A comparison or a chain of them, as in `0 < load <= 4`."""

    symbols: tuple[str, ...]

    def test(self, run: Run) -> bool | None:
        result: bool | None = True
        left = self.children[0].value(run)
        for index in range(len(self.symbols)):
            right = self.children[index + 1].value(run)
            try:
                outcome = self._compare_pair(index, left, right, run)
            except NotScalar as not_scalar:
                raise self._ambiguity(index, left, right, not_scalar.value) from None
            if outcome is False:
                return False
            result = result and outcome
            left = right
        return result

    def _compare_pair(self, index: int, left: object, right: object, run: Run) -> bool | None:
        symbol = self.symbols[index]
        if symbol in ORDERINGS:
            return ordered(symbol, left, right, run)
        if left is UNKNOWN or right is UNKNOWN:
            return None
        first, second = self.children[index], self.children[index + 1]
        outcome: bool | None
        if symbol in ("==", "!="):
            outcome = left is right if _is_null(first) or _is_null(second) else equal(left, right, run)
        elif isinstance(right, list) and _is_null(first):
            run.spend(len(right))
            outcome = None in right or (None if UNKNOWN in right else False)
        elif isinstance(right, list) and isinstance(second, ListOf) and any(map(_is_null, second.children)):
            others = [item for item, node in zip(right, second.children, strict=True) if not _is_null(node)]
            outcome = left is None or contains(others, left, run)
        else:
            outcome = contains(right, left, run)
        return outcome if symbol in ("==", "in") else negate(outcome)

    def _ambiguity(self, index: int, left: object, right: object, culprit: object) -> Ambiguous:
        name = self.children[index if culprit is left else index + 1].text
        return not_single(name if culprit is left or culprit is right else f"an item of {name}", culprit)


def _is_null(node: Node) -> bool:
    return type(node) is Literal and node.constant is None


def not_single(name: str, value: object) -> Ambiguous:
    if isinstance(value, Mapping):
        return Ambiguous(f"{name} is a mapping, where a number or text is needed; name one of its fields")
    return Ambiguous(f"{name} is a list, where a number or text is needed; use len(), in, all(), any() or [0]")
