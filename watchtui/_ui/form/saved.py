"""A saved definition, as the form starts it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from watchtui._core.definitions.sources import declared_variables
from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS
from watchtui._core.parsing.fields import Fields
from watchtui._core.secrets.masking import Mask
from watchtui._core.text.values import spell
from watchtui._home.paths import Home
from watchtui._home.saved import find_saved
from watchtui._home.yaml_files import definitions_in, reading_file
from watchtui._ui.form.draft import texts_of, typed_secrets

_MOST_ROWS = 200


@dataclass(frozen=True, slots=True)
class Saved:
    """What `@NAME` stands for: the definitions of its file, or why there are none."""

    name: str
    definitions: tuple[object, ...] = ()
    # Each with its default, or None if it must be given.
    variables: Mapping[str, str | None] = field(default_factory=dict)
    # A row for each watch and member: its name, and what it watches.
    outline: tuple[tuple[str, str], ...] = ()
    problem: str | None = None


def load_saved(home: Home, typed: str) -> Saved:
    try:
        with reading_file(find_saved(home, typed)) as documents:
            definitions = tuple(definitions_in(documents))
            variables: dict[str, str | None] = {}
            for name, value in (pair for node in definitions for pair in declared_variables(node)):
                variables[name] = None if value is None or variables.get(name, "") is None else spell(value)
            mask = Mask(typed_secrets(definitions))
            rows = [row for node in definitions for row in _outline(node, "")][:_MOST_ROWS]
            return Saved(typed, definitions, variables, tuple((mask.text(a), mask.text(b)) for a, b in rows))
    except Refusal as refusal:
        return Saved(typed, problem=Mask().quoting(str(refusal)))


def _outline(node: object, indent: str) -> Iterator[tuple[str, str]]:
    given = Fields(node).given()
    form = next((key for key in (*KINDS, "steps", "all") if key in given), "")
    members = given.get(form) if form in ("steps", "all") else ()
    target = "" if members else " ".join(texts_of({form: given[form]}).get(form, ())) if form else ""
    names = each if isinstance(each := given.get("each"), Mapping) else ()
    what = f"{form} {target}".strip() + "".join(f", for each {{{name}}}" for name in names)
    yield indent + spell(given.get("name", form)), what
    for member in members if isinstance(members, list) else ():
        yield from _outline(member, indent + "  ")
