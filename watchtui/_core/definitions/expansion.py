"""From a definition as it was written, with its groups and variables, to a tree of single definitions."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import field, replace

from watchtui._core.definitions.each_values import ReadFile, TooMany, each_values
from watchtui._core.definitions.expanded import Expanded, Placement, WrittenAt, at
from watchtui._core.definitions.filling import Filler
from watchtui._core.definitions.layout import placed, split_off_wrapper, standing_alone, with_role, with_unwinding
from watchtui._core.definitions.options import GROUP_KEYS, OPTION_FOR, POLICY_KEYS, definition_fields, keys_that_belong
from watchtui._core.definitions.policy_keys import BETWEEN, laid_out, read_waves, wave_items
from watchtui._core.definitions.step_values import EarlierSteps, find_values, named_steps
from watchtui._core.definitions.variables import is_secret, names_in, read_variables, variable_name
from watchtui._core.errors import Refusal
from watchtui._core.immutable import immutable
from watchtui._core.kinds import KINDS
from watchtui._core.membership import Links, Role
from watchtui._core.parsing.fields import Fields, mapping, plain, under, word
from watchtui._core.parsing.option import Belongs

MAX_DEPTH = 3
_MAX_TOTAL_LENGTH = 50_000_000
_FORMS = ("each", "steps", "all")
_MEMBER_DEFAULTS = keys_that_belong(Belongs.MEMBER_DEFAULT)
_UNWINDING_TIMEOUT = "1h"
# `undo` and `cleanup` steps don't count against `max_active`, but there is a limit to them too.
_UNWINDING_PER_WATCH = 20


@immutable(slots=True, repr=False)
class _Scope:
    """What a definition has from the groups around it, and from the steps before it."""

    values: Mapping[str, str] = field(default_factory=dict)
    defaults: Mapping[str, object] = field(default_factory=dict)
    depth: int = 0
    earlier: EarlierSteps = field(default_factory=dict)
    after_job: bool = False
    # Inside an `undo` or a `cleanup`, the step that it belongs to.
    own_step: Expanded | None = None
    outermost: bool = False

    def after(self, step: Expanded) -> "_Scope":
        has_job = any("exec" in each.keys or "serve" in each.keys for each in step.walk())
        earlier = {**self.earlier, **dict(named_steps(step))}
        return replace(self, earlier=earlier, after_job=self.after_job or has_job)


class Expander:
    """Expands the definitions of one batch, whose members share the room under `max_active`."""

    def __init__(self, max_active: int, read_file: ReadFile, hide: Callable[[str], str]) -> None:
        """`hide` notes a secret, and gives the token that stands for it."""
        self._max_active = max_active
        # By whether it is for `undo` and `cleanup` steps.
        self._room = {False: max_active, True: max_active * _UNWINDING_PER_WATCH}
        self._length = 0
        self._read_file = read_file
        self._hide = hide
        self._used: set[str] = set()
        self._serials = itertools.count(1)

    def expand(self, node: object, given: Mapping[str, str]) -> Expanded:
        """`given` are the values of `--var`."""
        self._used = set()
        with under("vars"):
            values = self._noted({name: value or "" for name, value in read_variables(given).items()})
        expanded = standing_alone(self._definition(node, _Scope(values, outermost=True)), self._serials)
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

    def _definition(self, node: object, scope: _Scope, name: str | None = None) -> Expanded:
        """`name` is that of a member made by `each`. Its `undo` and `cleanup` are not members of anything yet."""
        fields = definition_fields(node)
        for key in ("after", "rollback") if not scope.outermost else ():
            if key in fields:
                instead = "in a group, use steps" if key == "after" else "what undoes a step goes under its undo"
                raise fields.refusal(f"goes only on the outermost watch; {instead}", key)
        declared = fields.get("vars", read_variables, {})
        from_each = fields.get("each", mapping, {})
        own = {key: value for key, value in declared.items() if key not in scope.values and key not in from_each}
        for key in (key for key, value in own.items() if value is None):
            with under("vars"), under(key):
                raise Refusal("has no value", flag_advice=f"give it as --var {key}=VALUE")
        values = {**scope.values, **self._noted({key: value or "" for key, value in own.items()})}
        scope = replace(scope, values=values, outermost=False)
        # Beside `each`, these are each member's.
        unwinding = () if from_each else ("undo", "cleanup")
        keys = {key: value for key, value in fields.given().items() if key not in ("vars", "at", *unwinding)}
        if (
            "serve" in keys
            and keys.keys() & {*KINDS, "call", "steps", "all"} - {"serve"}
            and not names_in(keys["serve"]) & from_each.keys()
        ):
            expanded = self._served(fields, keys, scope, is_member=name is not None)
        else:
            expanded = self._group_or_single(fields, keys, scope, is_member=name is not None)
        if name is not None:
            expanded = replace(expanded, keys={"name": name, **expanded.keys})
        if "at" in fields:
            expanded = placed(
                expanded, at=fields.need("at", lambda node: word(self.filled({"at": node}, values).keys["at"]))
            )
        for key in (key for key in unwinding if key in fields):
            with under(next(given for given in fields.given() if given == key)):
                part = self._unwinding(fields.given()[key], Role(key), expanded, scope)
            expanded = replace(expanded, undo=part) if key == "undo" else replace(expanded, cleanup=part)
        with under("vars"):
            self._check_used(own)
        return expanded

    def _group_or_single(self, fields: Fields, keys: dict[str, object], scope: _Scope, *, is_member: bool) -> Expanded:
        if any(form in keys for form in _FORMS):
            return self._group(fields, keys, replace(scope, depth=scope.depth + (not is_member)))
        for key in (key for key in POLICY_KEYS if key in keys and not (key == "rollback" and "undo" in fields)):
            raise fields.refusal("goes only with a group: all, each, or several targets", key)
        self._room[scope.own_step is not None] -= 1
        if self._room[scope.own_step is not None] < 0 and scope.depth:
            raise self._too_many()
        return self._own_keys(keys, scope)

    def _own_keys(self, keys: Mapping[str, object], scope: _Scope) -> Expanded:
        found = find_values(keys, scope.earlier, scope.own_step, after_job=scope.after_job)
        placement = Placement(next(self._serials), links=Links(values=found.uses), after_job=scope.after_job)
        if not found.value_tokens:
            return replace(self.filled(keys, scope.values), defaults=scope.defaults, placement=placement)
        stand_in = self.filled(found.template, {**scope.values, **dict.fromkeys(found.value_tokens, "1")})
        try:
            as_typed = {name: f"{{{token}}}" for name, token in found.value_tokens.items()}
            shown = self.filled(found.template, {**scope.values, **as_typed})
        except Refusal:
            shown = stand_in
        return replace(
            shown,
            variables=scope.values,
            defaults=scope.defaults,
            placement=placement,
            template=found.template,
            value_tokens=found.value_tokens,
            stand_in=stand_in,
        )

    def _served(self, fields: Fields, keys: dict[str, object], scope: _Scope, *, is_member: bool) -> Expanded:
        """A server and its targets are a group of two, which speaks for the targets."""
        if "steps" in keys or "exec" in keys:
            raise fields.refusal(
                "stands beside the targets that show it ready; make it a step before the others", "serve"
            )
        own: dict[str, object] = {key: keys.pop(key) for key in ("serve", "kill") if key in keys}
        # One that exits 0 has become a daemon. Its watch has no deadline but its group's.
        server = self._own_keys({**own, "until": "exec.exit_code == 0", "timeout": "1d"}, scope)
        targets = self._group_or_single(fields, keys, replace(scope, after_job=True), is_member=is_member)
        outer, inner = split_off_wrapper(targets, "all", next(self._serials))
        members = (placed(server, role=Role.SERVER), placed(inner, wave=1))
        return replace(outer, keys={**outer.keys, "fail_fast": True}, members=members)

    def _unwinding(self, node: object, role: Role, step: Expanded, scope: _Scope) -> Expanded:
        """An `undo` or a `cleanup` has a bound of its own, and not its group's."""
        own_step = step.members[-1] if step.placement.wraps else step
        defaults = {**scope.defaults, "timeout": _UNWINDING_TIMEOUT}
        scope = replace(scope.after(step), defaults=defaults, depth=0, own_step=own_step)
        if not isinstance(node, list | tuple):
            if isinstance(node, str):
                raise Refusal(f"takes a definition or a list of them, as in {role}: {{exec: COMMAND}}")
            part = standing_alone(self._definition(node, scope), self._serials)
        else:
            unbounded = {key: value for key, value in defaults.items() if key != "timeout"}
            group = self._own_keys({"group": "steps"}, replace(scope, defaults=unbounded))
            part = replace(group, members=self._listed(node, "steps", "", replace(scope, depth=1)))
        return replace(with_role(part, role), written_at=WrittenAt(role.value))

    def _group(self, fields: Fields, keys: dict[str, object], scope: _Scope) -> Expanded:
        form = next(form for form in _FORMS if form in keys)
        if scope.depth > MAX_DEPTH:
            raise fields.refusal(f"groups nest at most {MAX_DEPTH} deep", form)
        own = {key: value for key, value in keys.items() if key in GROUP_KEYS}
        rest = {key: value for key, value in keys.items() if key not in GROUP_KEYS and key != form}
        handed_down = self.filled({key: own[key] for key in ("timeout", "origin") if key in own}, scope.values).keys
        inner = replace(scope, defaults={**scope.defaults, **handed_down})
        if form == "each":
            members = self._each(fields, rest, inner)
        else:
            inner = self._with_defaults(fields, form, rest, inner)
            with under(next(key for key in keys if key == form)):
                nodes = _list_of_definitions(keys[form])
            members = self._listed(nodes, form, form, inner)
        if "waves" in own and form != "steps":
            items = fields.need("waves", wave_items)
            own["waves"] = [BETWEEN if isinstance(item, Mapping) else item for item in items]
            members = tuple(self._in_waves(members, Fields(self.filled(own, scope.values).keys), items, inner))
        # Its messages and actions can use the values of its own steps.
        for member in members if form != "each" else ():
            scope = scope if member.placement.role.unwinds else replace(scope, earlier=scope.after(member).earlier)
        return replace(self._own_keys({**own, "group": form}, scope), members=members)

    def _with_defaults(self, fields: Fields, form: str, rest: dict[str, object], scope: _Scope) -> _Scope:
        for key in (key for key in rest if key not in _MEMBER_DEFAULTS):
            what = "make it a member" if key in (*KINDS, "all") else "put it in the members that need it"
            raise fields.refusal(f"can't stand beside {form}; {what}", key)
        defaults = self.filled(rest, scope.values).keys
        for key in _MEMBER_DEFAULTS:
            Fields(defaults).get(key, OPTION_FOR[key].read or str)
        return replace(scope, defaults={**scope.defaults, **defaults})

    def _listed(self, nodes: object, form: str, key: str, scope: _Scope) -> tuple[Expanded, ...]:
        members = []
        for index, node in enumerate(_list_of_definitions(nodes)):
            members.append(member := self._member(node, f"{key}[{index}]", scope, is_step=form == "steps"))
            scope = scope.after(member) if form == "steps" else scope
        return with_unwinding(members, self._serials) if form == "steps" else tuple(members)

    def _member(self, node: object, key: str, scope: _Scope, *, is_step: bool = False) -> Expanded:
        first = next(iter(node), None) if isinstance(node, Mapping) else node
        with at(place := WrittenAt(key, getattr(first, "line", None))):
            member = self._definition(node, scope)
        if not is_step:
            return replace(standing_alone(member, self._serials), written_at=place)
        undo, cleanup = (
            part and replace(part, written_at=place._replace(key=f"{key}.{part.written_at.key}"))
            for part in (member.undo, member.cleanup)
        )
        return replace(member, written_at=place, undo=undo, cleanup=cleanup)

    def _in_waves(
        self, members: Sequence[Expanded], own: Fields, items: Sequence[object], scope: _Scope
    ) -> Iterator[Expanded]:
        waves, left = own.need("waves", read_waves), iter(members)
        scope = replace(scope, after_job=scope.after(members[0]).after_job)
        unused = {index for index, size in enumerate(waves) if size is None}
        for wave, (index, size) in enumerate(laid_out(waves, len(members))):
            yield from (placed(member, wave=wave) for member in itertools.islice(left, size))
            if not size:
                unused.discard(index)
                yield placed(self._member(items[index], f"waves[{index}]", scope), role=Role.BETWEEN, wave=wave)
        for index in unused:  # these members are too few to reach it, but its variables count as used
            self._member(items[index], f"waves[{index}]", scope)

    def _each(self, fields: Fields, rest: dict[str, object], scope: _Scope) -> tuple[Expanded, ...]:
        columns = fields.need("each", lambda node: self._columns(node, scope))
        for key, value in fields.given().items():
            for name in names_in(value) & columns.keys() if key in (*GROUP_KEYS, "at") else ():
                problem = (
                    f"is the whole group's, so {{{name}}} has no one value here; members are named by their values"
                )
                raise fields.refusal(problem, key)
        members = []
        for row in itertools.product(*(enumerate(values, 1) for values in columns.values())):
            values = {str(name): value for name, (_, value) in zip(columns, row, strict=True)}
            shown = [f"{name} {n}" if is_secret(name) else value for name, (n, value) in zip(columns, row, strict=True)]
            place = WrittenAt(values=", ".join(f"{k}={v[:60]}" for k, v in values.items() if not is_secret(k)))
            with at(place):
                member = self._definition(rest, replace(scope, values={**scope.values, **values}), " ".join(shown))
            members.append(replace(standing_alone(member, self._serials), written_at=place))
        fields.need("each", lambda _: self._check_used(columns))
        return tuple(members)

    def _columns(self, node: object, scope: _Scope) -> dict[str, list[str]]:
        if not mapping(node):
            raise Refusal('name a variable and its values, as in {host: "web{01..12}"}')
        find_values({"values": node}, scope.earlier, None)
        columns: dict[str, list[str]] = {}
        for name, given in mapping(node).items():
            with under(name):
                if variable_name(name) in scope.values:
                    raise Refusal("already has a value, from --var, vars or an outer each; give it in one place")
                room = self._room[scope.own_step is not None] // math.prod(map(len, columns.values()))
                filler = Filler(scope.values)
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


def _list_of_definitions(node: object) -> Sequence[object]:
    if not isinstance(node, list | tuple) or not node:
        raise Refusal('takes a list of one or more definitions, each beginning with "- "')
    return node
