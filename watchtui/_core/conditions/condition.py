"""A condition, checked and ready to be evaluated."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from watchtui._core.conditions.comparison import ORDERINGS
from watchtui._core.conditions.compiler import READY, Compiler
from watchtui._core.conditions.evaluation import Evaluation, explain
from watchtui._core.conditions.functions import (
    Changed,
    Default,
    Has,
    Matches,
    OrOnStderr,
    Quantifier,
    Tracker,
    Unwritten,
)
from watchtui._core.conditions.missing_names import missing_names, misspelt_fields
from watchtui._core.conditions.nodes import Comparison, Junction, ListOf, Literal, Node, Not, Path
from watchtui._core.conditions.read_paths import FieldPath, read_paths
from watchtui._core.conditions.run import Run
from watchtui._core.conditions.scope import Scope
from watchtui._core.conditions.source import Source
from watchtui._core.conditions.spelling import quote, quote_pattern
from watchtui._core.conditions.tracking import TrackedValues, after_seeing
from watchtui._core.errors import Ambiguous, Refusal
from watchtui._core.text.patterns import compile_pattern, search
from watchtui._core.text.values import UNKNOWN, accent_forms


class Search(NamedTuple):
    """Something that a condition looks for: a regex, or plain text."""

    sought: str
    is_regex: bool
    # It is looked for in the whole `text`, not in a field.
    in_text: bool = True
    # The condition asks for its absence.
    negated: bool = False
    # It is looked for on a command's stderr too.
    in_stderr: bool = False

    @property
    def pattern(self) -> str:
        return self.sought if self.is_regex else re.escape(self.sought)


@dataclass(frozen=True, slots=True)
class Condition:
    """A parsed condition, and what can be told of it before any poll."""

    source: str
    # What it mentions other than fields: "reachable", "ready", "text", "poll", "http.status", "captured.x", "args.y".
    names: frozenset[str]
    needs_content: bool
    # If not None, the condition is true only when one of these regexes is found in `text`.
    patterns: tuple[str, ...] | None
    # It has a regex or a generator, so it may take long.
    costly: bool
    searches: tuple[Search, ...]
    # The HTTP statuses that it names with `==` or `in`.
    statuses: frozenset[object]
    _tree: Node = field(repr=False, compare=False)
    _trackers: tuple[Tracker, ...] = field(repr=False, compare=False)

    @staticmethod
    def parse(
        source: str,
        kind: str | None = None,
        facts: Collection[str] = (),
        has_args: bool = False,
        ready: str | None = READY,
        *,
        failing: bool = False,
    ) -> "Condition":
        """Raises Refusal. `kind` is the prefix of the target's facts, and `facts` are their names without it.

        `ready` is the condition that ready() stands for, if the reader doesn't answer that itself. None refuses it.
        `failing` says that it is a failure test.
        """
        return _parse(source, kind, tuple(sorted(facts)), has_args, ready, failing)

    @staticmethod
    def matching(pattern: str, kind: str | None = None, facts: Collection[str] = ()) -> "Condition":
        """The condition that `match` is short for."""
        # Compiled first, so that a refusal speaks of the pattern as it was typed.
        compile_pattern(pattern)
        return Condition.parse(f"matches(text, {quote_pattern(pattern)})", kind, facts)

    @staticmethod
    def containing(part: str, kind: str | None = None, facts: Collection[str] = ()) -> "Condition":
        """The condition that `contains` is short for."""
        try:
            literal = quote(part)
        except Refusal:  # no quoted text ends in a backslash, but a regex can
            return Condition.matching(re.escape(part), kind, facts)
        return Condition.parse(f"{literal} in text", kind, facts)

    def or_on_stderr(self) -> "Condition":
        """A command's `match` or `contains`, which stderr can make true as well.

        A regex that matches the empty text is about what stdout lacks, as `^(?!ok)` is, and stays as it is.
        """
        [sought] = self.searches
        if search(sought.pattern, ""):
            return self
        on_stderr = Condition.parse(f"matches(command.stderr, {quote_pattern(sought.pattern)})", "command")
        tree = OrOnStderr(self.source, (self._tree, on_stderr._tree))
        return replace(self, searches=(sought._replace(in_stderr=True),), patterns=None, _tree=tree)

    @property
    def fields(self) -> tuple[FieldPath, ...]:
        """The paths of the reply's fields that it reads."""
        return tuple(read_paths(self._tree))

    @property
    def fields_as_typed(self) -> list[str]:
        return [path.text for path in _paths(self._tree) if path.root == "poll" and path.steps]

    @property
    def needs_fields(self) -> bool:
        """It names a field, and has no has() or default() to allow for a reading without one."""
        return bool(self.fields_as_typed) and not any(isinstance(node, Has | Default) for node in self._tree.walk())

    @property
    def tested_for_presence(self) -> list[str]:
        """The fields that has() is asked of."""
        return [node.children[0].text.removeprefix("poll.") for node in self._tree.walk() if isinstance(node, Has)]

    @property
    def ordered_against_decimals(self) -> Iterator[tuple[str, str]]:
        """Each name and number, as they were typed, of a comparison such as `load < 1.5`."""
        for node in self._tree.walk():
            for at, symbol in enumerate(node.symbols if isinstance(node, Comparison) else ()):
                pair = node.children[at : at + 2]
                for name, number in (pair, pair[::-1]) if symbol in ORDERINGS else ():
                    if isinstance(name, Path) and isinstance(number, Literal) and "." in number.text:
                        yield name.text, number.text

    @property
    def reads_only_clocks(self) -> bool:
        return all(path.is_clock for path in _paths(self._tree))

    def asks_for(self, name: str, value: bool) -> bool:
        """Whether it has a clause that wants `gone` or `reachable` to have this value."""
        signs = (negated for node, negated in _signed(self._tree) if isinstance(node, Path) and node.root == name)
        return any(negated is not value for negated in signs)

    @property
    def needs_baseline(self) -> bool:
        """It compares each poll with the first."""
        return any(isinstance(tracker, Changed) for tracker in self._trackers)

    @property
    def remembers(self) -> bool:
        return bool(self._trackers)

    def line_patterns(self, *, json: bool) -> tuple[str, ...] | None:
        """Regexes of which a log line must match one to make this true or ambiguous, or None if any line can.

        `json` says that a line's fields are read as JSON.
        """
        if self.patterns is not None:
            return self.patterns
        from watchtui._core.conditions.line_patterns import line_patterns

        return line_patterns(self._tree, json=json)

    def remember(self, scope: Scope, tracked: TrackedValues, now: float) -> TrackedValues:
        """The tracked values after this poll, also of a changed() or unchanged() that `and` or `or` skips."""
        if not self._trackers:
            return tracked
        updated = dict(tracked)
        run = Run(scope, updated, now)
        for tracker in self._trackers:
            try:
                _, seen = tracker.observe(run)
            except Ambiguous:  # The evaluation raises it, if it gets that far.
                seen = after_seeing(updated.get(tracker.key), None, now)
            if seen is not None:
                updated[tracker.key] = seen
        return updated

    def holds(self, scope: Scope, tracked: TrackedValues, now: float) -> bool | None:
        """The result alone; None is unknown. Raises Ambiguous."""
        return self._tree.test(Run(scope, tracked, now))

    def reads_clock(self, scope: Scope, tracked: TrackedValues, now: float) -> bool:
        """Whether the result for this reading depends on an unchanged(), which `and` or `or` may well skip."""
        run = Run(scope, tracked, now)
        with suppress(Ambiguous):
            self._tree.test(run)
        return run.read_clock

    def evaluate(self, scope: Scope, tracked: TrackedValues, now: float) -> Evaluation:
        """The result with its explanation. Raises Ambiguous."""
        return explain(self._tree, Run(scope, tracked, now))

    def values_read(self, scope: Scope) -> list[object]:
        """The values of the names that it reads, clocks aside, as data. Inside a generator, those of each item."""
        return list(_values_read(self._tree, Run(scope, {}, 0)))

    def warnings(self, scope: Scope) -> list[str]:
        """A line for each name that the reading doesn't have."""
        return missing_names(self._tree, scope)

    def misspelt_fields(self, scope: Scope) -> Iterator[tuple[str, str]]:
        """Each field that seems to be misspelt, with why, and each that is there, with an empty text."""
        return misspelt_fields(self._tree, scope)


@lru_cache(maxsize=2048)
def _parse(
    typed: str, kind: str | None, facts: tuple[str, ...], has_args: bool, ready: str | None, failing: bool
) -> Condition:
    source = Source(typed)
    tree = Compiler(source, kind, facts, has_args, ready, failing).test(source.tree)
    nodes = list(tree.walk())
    paths = _paths(tree)
    if not paths:
        raise source.refusal(
            source.tree, "the condition reads nothing from the target; name a field, text or reachable"
        )
    implied = ["file.quiet" for node in nodes if isinstance(node, Unwritten)]
    return Condition(
        source=typed,
        names=frozenset([*filter(None, map(_name, paths)), *implied]),
        searches=tuple(found._replace(negated=negated) for node, negated in _signed(tree) if (found := _search(node))),
        statuses=frozenset(status for node in nodes for status in _statuses(node)),
        needs_content=any(path.root in ("text", "poll", "captured") for path in paths),
        patterns=_patterns(tree),
        costly=any(isinstance(node, Matches | Quantifier) for node in nodes),
        _tree=tree,
        _trackers=tuple(node for node in nodes if isinstance(node, Tracker)),
    )


def _paths(tree: Node) -> list[Path]:
    return [node for node in tree.walk() if isinstance(node, Path) and not node.per_item]


def _signed(node: Node, negated: bool = False) -> Iterator[tuple[Node, bool]]:
    """Every node, and whether it stands under a negation."""
    if isinstance(node, Comparison):
        with_false = any(isinstance(child, Literal) and child.constant is False for child in node.children)
        negated ^= (node.symbols[0] in ("not in", "!=")) ^ with_false
    for child in node.children:
        yield from _signed(child, negated ^ isinstance(node, Not))
    yield node, negated


def _values_read(node: Node, run: Run) -> Iterator[object]:
    try:
        if isinstance(node, Path) and not node.is_clock:
            yield [] if (value := node.value(run)) is UNKNOWN else [value]
        elif isinstance(node, Quantifier):
            items = node.children[0].value(run)
            yield isinstance(items, list)
            for item in items if isinstance(items, list) else ():
                run.spend(1)
                run.variables[node.variable] = item
                yield [value for child in node.children[1:] for value in _values_read(child, run)]
        else:
            for child in node.children:
                yield from _values_read(child, run)
    except Ambiguous:  # judging raises it, if it gets that far
        return


def _name(path: Path) -> str | None:
    if path.root == "poll":
        return "poll" if re.match(r"[(\s]*poll\b", path.text) else None
    return f"{path.root}.{path.steps[0]}" if path.steps and path.root not in ("text", "reachable") else path.root


def _search(node: Node) -> Search | None:
    match node:
        case Matches(children=(subject, Literal(constant=str(pattern)))):
            return Search(pattern, is_regex=True, in_text=isinstance(subject, Path) and subject.is_text)
        case Comparison(symbols=("in" | "not in",), children=(Literal(constant=str(part)), Path(is_text=True))):
            return Search(part, is_regex=False)
    return None


def _statuses(node: Node) -> list[object]:
    if not (isinstance(node, Comparison) and node.symbols in (("==",), ("in",))):
        return []
    if not any(isinstance(child, Path) and child.is_fact("http", "status") for child in node.children):
        return []
    items = [item for child in node.children for item in (child.children if isinstance(child, ListOf) else [child])]
    constants = [item.constant for item in items if isinstance(item, Literal)]
    return [int(each) if isinstance(each, str) and re.fullmatch("[0-9]{3}", each) else each for each in constants]


def _patterns(node: Node) -> tuple[str, ...] | None:
    match node:
        case Matches(children=(Path(root="text", steps=()), Literal(constant=str(pattern)))):
            return (pattern,)
        case Comparison(symbols=("in",), children=(Literal(constant=str(part)), Path(root="text", steps=()))):
            return tuple(map(re.escape, accent_forms(part)))
        case Junction(decisive=True):
            branches = [_patterns(child) for child in node.children]
            return tuple(pattern for branch in branches for pattern in branch or ()) if all(branches) else None
    return None
