"""From a definition as it was written, with its groups and variables, to a tree of single definitions."""

import itertools
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from watchtui._core.definitions.each_values import ReadFile, TooMany, each_values
from watchtui._core.definitions.expanded import Expanded, Place, at
from watchtui._core.definitions.filling import Filler
from watchtui._core.definitions.group import GROUP_KEYS
from watchtui._core.definitions.options import EXPANDED_KEYS, KEYS
from watchtui._core.definitions.parse import read_every
from watchtui._core.definitions.variables import is_secret, names_in, read_variables, variable_name
from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS
from watchtui._core.parsing.fields import Fields, duration, mapping, plain, under

MAX_DEPTH = 3
_MAX_TOTAL_LENGTH = 50_000_000
_MEMBER_DEFAULTS = {"every": read_every, "poll_timeout": duration}


@dataclass(frozen=True, slots=True)
class _Scope:
    """What a definition has from the groups around it."""

    values: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, object] = field(default_factory=dict)
    depth: int = 0


class Expander:
    """Expands the definitions of one batch, whose members share the room under `max_active`."""

    def __init__(self, max_active: int, read_file: ReadFile, hide: Callable[[str], str]) -> None:
        """`hide` notes a secret, and gives the token that stands for it."""
        self._max_active = self._room = max_active
        self._length = 0
        self._read_file = read_file
        self._hide = hide
        self._used: set[str] = set()

    def expand(self, node: object, given: Mapping[str, str]) -> Expanded:
        """`given` are the values of `--var`."""
        self._used = set()
        with under("vars"):
            values = self._noted({name: value or "" for name, value in read_variables(given).items()})
        expanded = self._definition(node, _Scope(values), None)
        with under("vars"):
            self._check_used(values)
        return expanded

    def filled(self, keys: Mapping[str, object], values: Mapping[str, str]) -> Expanded:
        filler = Filler(values)
        filled = filler.keys(keys) if values else keys
        self._used |= filler.used
        self._length += len(str(filled))
        if self._length > _MAX_TOTAL_LENGTH:
            raise Refusal("the members together are longer than the limit of 50 MB")
        with_tokens = Filler(values, self._hide).keys(keys) if any(map(is_secret, filler.used)) else {}
        concealed = {str(key): plain(value) for key, value in with_tokens.items() if value != filled[key]}
        return Expanded(filled, concealed, values)

    def _definition(self, node: object, scope: _Scope, name: str | None) -> Expanded:
        """`name` is that of a member made by `each`."""
        fields = Fields(node, (*KEYS, *EXPANDED_KEYS))
        declared = fields.get("vars", read_variables, {})
        from_each = fields.get("each", mapping, {})
        own = {key: value for key, value in declared.items() if key not in scope.values and key not in from_each}
        for key in (key for key, value in own.items() if value is None):
            with under("vars"), under(key):
                raise Refusal("has no value", flag_advice=f"give it as --var {key}=VALUE")
        scope = replace(scope, values={**scope.values, **self._noted({k: v or "" for k, v in own.items()})})
        keys = {key: value for key, value in fields.given().items() if key != "vars"}
        if any(form in fields for form in ("each", "steps", "all")):
            expanded = self._group(fields, keys, replace(scope, depth=scope.depth + (name is None)))
        else:
            expanded = self._single(fields, keys, scope)
        with under("vars"):
            self._check_used(own)
        return expanded if name is None else replace(expanded, keys={"name": name, **expanded.keys})

    def _single(self, fields: Fields, keys: dict[str, object], scope: _Scope) -> Expanded:
        for key in (key for key in ("need", "fail_fast") if key in fields):
            raise fields.refusal("goes only with a group: all, each, or several targets", key)
        self._room -= 1
        if self._room < 0 and scope.depth:
            raise self._too_many()
        return replace(self.filled(keys, scope.values), defaults=scope.defaults)

    def _group(self, fields: Fields, keys: dict[str, object], scope: _Scope) -> Expanded:
        form = next(form for form in ("each", "steps", "all") if form in fields)
        if scope.depth > MAX_DEPTH:
            raise fields.refusal(f"groups nest at most {MAX_DEPTH} deep", form)
        own = self.filled({key: value for key, value in keys.items() if key in GROUP_KEYS}, scope.values)
        rest = {key: value for key, value in keys.items() if key not in GROUP_KEYS and key != form}
        handed_down = {key: value for key, value in own.keys.items() if key in ("timeout", "origin")}
        inner = replace(scope, defaults={**scope.defaults, **handed_down})
        members = self._each(fields, rest, inner) if form == "each" else self._listed(fields, form, rest, inner)
        return replace(own, keys={**own.keys, "group": form}, defaults=scope.defaults, members=members)

    def _listed(self, fields: Fields, form: str, rest: dict[str, object], scope: _Scope) -> tuple[Expanded, ...]:
        for key in (key for key in rest if key not in _MEMBER_DEFAULTS):
            what = "make it a member" if key in (*KINDS, "all") else "put it in the members that need it"
            raise fields.refusal(f"can't stand beside {form}; {what}", key)
        defaults = self.filled(rest, scope.values).keys
        for key, read in _MEMBER_DEFAULTS.items():
            Fields(defaults).get(key, read)
        scope = replace(scope, defaults={**scope.defaults, **defaults})
        nodes = fields.given()[form]
        if not isinstance(nodes, list | tuple) or not nodes:
            raise fields.refusal('takes a list of one or more definitions, each beginning with "- "', form)
        members = []
        for index, node in enumerate(nodes):
            first = next(iter(node), None) if isinstance(node, Mapping) else node
            with at(place := Place(f"{form}[{index}]", getattr(first, "line", None))):
                if "after" in (member := Fields(node)):
                    raise member.refusal("goes only on the outermost watch; in a group, use steps", "after")
                members.append(replace(self._definition(node, scope, None), place=place))
        return tuple(members)

    def _each(self, fields: Fields, rest: dict[str, object], scope: _Scope) -> tuple[Expanded, ...]:
        columns = fields.need("each", lambda node: self._columns(node, scope))
        for key, value in fields.given().items():
            for name in names_in(value) & columns.keys() if key in GROUP_KEYS else ():
                problem = (
                    f"is the whole group's, so {{{name}}} has no one value here; members are named by their values"
                )
                raise fields.refusal(problem, key)
        members = []
        for row in itertools.product(*(enumerate(values, 1) for values in columns.values())):
            values = {str(name): value for name, (_, value) in zip(columns, row, strict=True)}
            shown = [f"{name} {n}" if is_secret(name) else value for name, (n, value) in zip(columns, row, strict=True)]
            with at(place := Place(values=", ".join(f"{k}={v[:60]}" for k, v in values.items() if not is_secret(k)))):
                member = self._definition(rest, replace(scope, values={**scope.values, **values}), " ".join(shown))
            members.append(replace(member, place=place))
        fields.need("each", lambda _: self._check_used(columns))
        return tuple(members)

    def _columns(self, node: object, scope: _Scope) -> dict[str, list[str]]:
        if not mapping(node):
            raise Refusal('name a variable and its values, as in {host: "web{01..12}"}')
        columns: dict[str, list[str]] = {}
        for name, given in mapping(node).items():
            with under(name):
                if variable_name(name) in scope.values:
                    raise Refusal("already has a value, from --var, vars or an outer each; give it in one place")
                filler, room = Filler(scope.values), self._room // math.prod(map(len, columns.values()))
                try:
                    columns[name] = each_values(filler.text(given), room, self._read_file)
                except TooMany:
                    raise self._too_many() from None
                self._used = (self._used | filler.used) - {name}
                for value in columns[name]:
                    self._noted({name: value})
        return columns

    def _noted(self, values: dict[str, str]) -> dict[str, str]:
        for name, value in values.items():
            self._used.discard(name)
            if is_secret(name):
                self._hide(value)
        return values

    def _check_used(self, declared: Mapping[str, object]) -> None:
        for name in (name for name in declared if name not in self._used):
            with under(name):
                raise Refusal(f"is not used; write {{{name}}} where its value belongs, in quotes if it comes first")

    def _too_many(self) -> Refusal:
        return Refusal(f"the members would pass the limit of {self._max_active}; raise max_active in config.yaml")
