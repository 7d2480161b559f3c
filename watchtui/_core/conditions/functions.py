"""The functions of the language, one node each."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

from watchtui._core.conditions.comparison import NotScalar, as_text, as_version, has_no_value
from watchtui._core.conditions.nodes import ListOf, Node, Path, Recorded, not_single
from watchtui._core.conditions.run import Run
from watchtui._core.conditions.tracking import TrackedValue, after_seeing
from watchtui._core.conditions.versions import Version
from watchtui._core.errors import Ambiguous, Refusal
from watchtui._core.text.pattern_syntax import seeks_non_ascii
from watchtui._core.text.values import UNKNOWN, digest, spell


class QuantifierSummary(str):
    """How all() or any() came out, as in "true for 2 of 3". It is shown without quotes."""


def _text_of(node: Node, run: Run) -> str | None:
    try:
        return as_text(node.value(run), run)
    except NotScalar as not_scalar:
        raise not_single(node.text, not_scalar.value) from None


def _presence(node: Node, value: object, run: Run) -> bool | None:
    if value is not UNKNOWN:
        return value is not None
    return False if isinstance(node, Path) and node.is_absent(run) else None


class Length(Recorded):
    """len()."""

    def value(self, run: Run) -> object:
        whole = self.children[0].value(run)
        return self.record(run, len(whole) if isinstance(whole, str | list | tuple | Mapping) else UNKNOWN)


class Lower(Node):
    """lower()."""

    def value(self, run: Run) -> object:
        text = _text_of(self.children[0], run)
        return UNKNOWN if text is None else text.lower()


class Spelled(Node):
    """spelled(): any value as text. It is never ambiguous, not even for a list or a field asked of one."""

    def value(self, run: Run) -> object:
        try:
            value = self.children[0].value(run)
        except Ambiguous:
            if not isinstance(self.children[0], Path):
                raise
            return UNKNOWN
        return UNKNOWN if value is None or value is UNKNOWN or isinstance(value, Version) else spell(value)


class VersionOf(Node):
    """version()."""

    def value(self, run: Run) -> object:
        return as_version(_text_of(self.children[0], run), run) or UNKNOWN


class Matches(Node):
    """matches(): a regex search with a time limit."""

    def test(self, run: Run) -> bool | None:
        text, pattern = _text_of(self.children[0], run), _text_of(self.children[1], run)
        if text is None or pattern is None:
            return None
        try:
            return run.finds(pattern, text) or (seeks_non_ascii(pattern) and run.scope.not_found_in(text))
        except Refusal:
            raise Ambiguous(f"{self.children[1].text} is not a valid regex") from None
        except Ambiguous as error:
            raise Ambiguous(f"{self.text}: {error}") from None


class Has(Node):
    """has()."""

    def test(self, run: Run) -> bool | None:
        return _presence(self.children[0], self.children[0].value(run), run)


class Default(Node):
    """default()."""

    def value(self, run: Run) -> object:
        wanted, fallback = self.children
        value = wanted.value(run)
        if (present := _presence(wanted, value, run)) is None:
            return UNKNOWN
        return value if present else fallback.value(run)


class QuietWhileReadable(Path):
    """quiet() outside a failure test. A file that is not there has not settled."""

    def value(self, run: Run) -> object:
        return super().value(run) if run.scope.reachable else self.record(run, UNKNOWN)


class OrOnStderr(Node):
    """A search of a command's stdout, and then the same of its stderr if the poll was readable."""

    def test(self, run: Run) -> bool | None:
        found = self.children[0].test(run)
        if found or not (run.scope.reachable and run.scope.facts.get("stderr")):
            return found
        return self.children[1].test(run) or found


@dataclass(slots=True, eq=False, repr=False)
class Tracker(Recorded):
    """The base of changed() and unchanged(). `key` finds its argument in the tracked values."""

    key: str

    def value_to_digest(self, value: object, run: Run) -> object:
        return value

    def observe(self, run: Run) -> tuple[object, TrackedValue | None]:
        """The argument's value, and its entry with this poll counted in."""
        value = self.children[0].value(run)
        current = None
        parts = value if isinstance(self.children[0], ListOf) and isinstance(value, list) else [value]
        if all(part is None or not has_no_value(part) for part in parts):
            digests = run.scope.digests
            if self.key not in digests:
                digests[self.key] = digest(
                    self.value_to_digest(value.key if isinstance(value, Version) else value, run)
                )
            current = digests[self.key]
        return value, after_seeing(run.tracked.get(self.key), current, run.now)


class Changed(Tracker):
    """changed(): whether the value differs from the first that was seen."""

    def test(self, run: Run) -> bool | None:
        value, seen = self.observe(run)
        if seen is None or seen.latest is None:
            return None
        if seen.latest == seen.first:
            return False
        # A value that has become null is being compared with null: a rebooting device has no new build yet.
        return None if value is None else True


class Unchanged(Tracker):
    """unchanged(): the seconds for which the value has stayed the same."""

    def value(self, run: Run) -> object:
        _, seen = self.observe(run)
        run.read_clock = True
        return self.record(run, UNKNOWN if seen is None or seen.latest is None else round(run.now - seen.since, 6))


class Unwritten(Unchanged):
    """unchanged(file.size). Any write restarts it, since a copy may reserve its whole size first."""

    def value_to_digest(self, value: object, run: Run) -> object:
        return [value, run.scope.fingerprint]


@dataclass(slots=True, eq=False, repr=False)
class Quantifier(Node):
    """all() or any(). The children are the list, the test of an item, and the `if` when there is one."""

    variable: str
    # The result that ends it: true for any(), false for all().
    decisive: bool

    def test(self, run: Run) -> bool | None:
        source = self.children[0]
        items = source.value(run)
        if isinstance(items, Mapping) and items:
            # Going over its keys, as Python would, makes all(s != "down" for s in services) true by mistake.
            raise Ambiguous(f"{source.text} is a mapping, and all() and any() need a list; name its fields instead")
        if run.shown is not None and not (isinstance(items, list | tuple) and items):
            run.shown[source.text] = items
        if items is UNKNOWN and run.state is not None:
            run.state[source.text] = UNKNOWN
        if not isinstance(items, list | tuple | Mapping):
            return None
        if not items or isinstance(items, Mapping):
            return False if self.decisive else None
        shown, run.shown = run.shown, None
        outer = run.variables.get(self.variable)
        try:
            result, deciding = self._search(items, run)
        finally:
            run.shown, run.variables[self.variable] = shown, outer
        if shown is not None:
            self._describe(items, deciding, shown, run)
        return result

    def _search(self, items: Sequence[object], run: Run) -> tuple[bool | None, int | None]:
        """The result, and the index of the item that decided it or left it open."""
        undecided = None
        any_counted = self.decisive
        for index, item in enumerate(items):
            counts, outcome = self._test_item(item, run)
            if counts is False:
                continue
            if outcome is (not self.decisive):
                any_counted = any_counted or bool(counts)
            elif counts and outcome is self.decisive:
                return outcome, index
            elif undecided is None:
                undecided = index
        return (not self.decisive if any_counted and undecided is None else None), undecided

    def _test_item(self, item: object, run: Run) -> tuple[bool | None, bool | None]:
        """Whether the item passes the `if`, and the result of its test."""
        run.spend(1)
        run.variables[self.variable] = item
        counts = self.children[2].test(run) if len(self.children) > 2 else True
        return counts, None if counts is False else self.children[1].test(run)

    def _describe(self, items: Sequence[object], deciding: int | None, shown: dict[str, object], run: Run) -> None:
        explaining = run.for_explanation()
        before = explaining.shown, explaining.variables
        explaining.shown, explaining.variables = None, dict(run.variables)
        name = self.children[0].text
        with suppress(Ambiguous):
            if len(items) * 2 < explaining.steps:
                judged = [self._test_item(item, explaining) for item in items]
                outcomes = [counts and outcome for counts, outcome in judged if counts is not False]
                shown[name] = QuantifierSummary(f"true for {outcomes.count(True)} of {len(outcomes)}")
            else:
                shown[f"len({name})"] = len(items)
            read: dict[str, object] = {}
            explaining.shown = read
            self._test_item(items[deciding or 0], explaining)
            for text, value in read.items():
                if text == self.variable or text.startswith((f"{self.variable}.", f"{self.variable}[")):
                    text = f"{name}[{deciding or 0}]{text.removeprefix(self.variable)}"
                shown.setdefault(text, value)
        explaining.shown, explaining.variables = before
