"""Admitting the definitions of one batch, each with its members."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from watchtui._control import admission_checks as checks
from watchtui._control.admitted import Admitted, Request, load_definition
from watchtui._core.definitions.action_tokens import refuse_tokens_without_value
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.expanded import Expanded, at
from watchtui._core.definitions.group import GroupSpec, define_group
from watchtui._core.definitions.options import EXPANDED_KEYS, KEYS, definition_fields
from watchtui._core.definitions.parse import define, target_of
from watchtui._core.definitions.refusals import refuse_new
from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS, read_target
from watchtui._core.kinds.log import STDIN, LogSpec
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.membership import GroupPolicy, Role
from watchtui._core.parsing.fields import Fields, mapping, plain, under
from watchtui._core.secrets.masking import TypedSecrets
from watchtui._core.text.literals import BRACE
from watchtui._core.text.printable import cut
from watchtui._core.text.templates import tokens
from watchtui._home.config import Config
from watchtui._home.environment import Environment
from watchtui._home.paths import Home

if TYPE_CHECKING:
    from watchtui._core.definitions.expansion import Expander


@dataclass(eq=False, repr=False)
class Admitter:
    """What the definitions of a batch share: their secrets, stdin, and the room under `max_active`."""

    home: Home
    config: Config
    environment: Environment
    hidden: TypedSecrets
    origin: str
    stored: bool = True
    can_ask: Callable[[], bool] = bool
    assistant: bool = False
    stdin_used: bool = False
    _expander: "Expander | None" = None

    @contextmanager
    def masking_refusals(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            mask = self.hidden.mask()
            refusal.problem, refusal.keys = mask.text(refusal.problem), tuple(map(mask.text, refusal.keys))
            refusal.flag_advice = refusal.flag_advice and mask.text(refusal.flag_advice)
            raise

    def admit(self, request: Request) -> Admitted:
        fields = Fields(request.keys)
        if "poll" not in fields:
            definition_fields(request.keys)  # so that a mistyped key may be taken for a group's
        if "poll" in fields or not (request.variables or _needs_expanding(fields)):
            if request.variables:
                raise Refusal("a start_watch object takes no variables", key="vars")
            return self._tree(Expanded(mapping(request.keys)), request.add_context, {}, outermost=True)
        from watchtui._core.definitions.sources import source_of

        # A copy of a stored watch has tokens for its secrets, and a value is spelled by what it really is.
        kept: Any = TypedSecrets(self.environment.hidden).reveal([request.keys, request.variables])
        expanded = self.expander().expand(*kept)
        fields_used: dict[int, dict[str, None]] = {}
        for use in (use for each in expanded.walk() for use in each.placement.links.values):
            if use.path.startswith("poll"):
                fields_used.setdefault(use.source, {})[use.path.partition(".")[2]] = None
        given = replace(request.add_context, after_watch="after" in fields)
        admitted = self._tree(expanded, given, fields_used, outermost=True)
        checks.check_captures_used(admitted)
        source: Any = self.hidden.conceal(source_of(kept[0], self.hidden.token_for))
        return replace(admitted, source=source)

    def expander(self) -> "Expander":
        if self._expander is None:
            from watchtui._core.definitions.expansion import Expander
            from watchtui._home.value_files import ValueFiles

            self._expander = Expander(self.config.max_active, ValueFiles(self.environment).read, self.hidden.token_for)
        return self._expander

    def _tree(
        self, expanded: Expanded, given: AddContext, fields_used: Mapping[int, Iterable[str]], *, outermost: bool
    ) -> Admitted:
        """`fields_used` has, by the serial of a step, the fields of its reading that later ones use."""
        own = replace(given, kept_fields=tuple(fields_used.get(expanded.placement.serial, ())))
        try:
            admitted = self._own_keys(expanded, expanded, own, outermost=outermost)
        except Refusal:
            if expanded.stand_in is None:
                raise
            named = {key: value for key, value in expanded.keys.items() if key == "name"}
            stand_in = replace(expanded.stand_in, keys={**named, **expanded.stand_in.keys})
            admitted = self._own_keys(expanded, stand_in, own, outermost=outermost)
        members, inherited = [], AddContext(bare_url=given.bare_url, after_watch=given.after_watch)
        for member in expanded.members:
            with at(member.written_at):
                members.append(self._tree(member, inherited, fields_used, outermost=False))
        partners = {link for each in members for link in each.placement.links.partners}
        outside = (Role.BETWEEN, Role.SERVER)
        counted = [
            each for each in members if each.placement.serial not in partners and each.placement.role not in outside
        ]
        reader = counted[0] if expanded.placement.wraps else admitted
        refuse_tokens_without_value(admitted.definition, reader.definition, Fields(expanded.keys))
        admitted = replace(
            admitted,
            members=tuple(members),
            placement=expanded.placement,
            written_at=expanded.written_at,
            is_named="name" in admitted.keys,
        )
        if isinstance(spec := admitted.definition.target, GroupSpec):
            with _with_line_in(expanded.keys):
                spec.applied_to(GroupPolicy(len(counted), len(counted)))
        return self._named_after(admitted, counted) if members and not admitted.is_named else admitted

    def _own_keys(self, expanded: Expanded, filled: Expanded, given: AddContext, *, outermost: bool) -> Admitted:
        keys, add_context, secrets = self._through_connectors(replace(filled, members=expanded.members), given)
        notify = {"notify": list(self.config.notify)} if outermost and self.stored and self.config.notify else {}
        inherited: Any = plain(expanded.defaults)
        template: Any = expanded.template and plain(expanded.template)
        # A file or a log that a value names is this run's, and what it held before the job is not known.
        named_later = bool(template) and "{step_value_" in str([template.get("file"), template.get("log")])
        add_context = replace(
            add_context,
            preset={"origin": self.origin, **notify, **add_context.preset, **inherited},
            forwarded_agent=self.stored and _has_forwarded_agent(self.environment.env),
            stored=self.stored and not named_later,
            after_job=expanded.placement.after_job and not named_later,
            after_watch=add_context.after_watch or "after" in Fields(keys),
            group_gave_every="every" in inherited,
            variables=expanded.variables,
            template=template,
            value_tokens=expanded.value_tokens,
        )
        return self.checked(keys, filled.concealed, add_context, secrets)

    def _named_after(self, group: Admitted, members: Sequence[Admitted]) -> Admitted:
        few = members if len(members) <= 3 else (members[0], members[-1])
        length = 200 if group.placement.wraps else 40
        names = (cut(each.mask(self.hidden.values).text(each.definition.name), length) for each in few)
        name = (", " if len(few) == len(members) else " … ").join(names)
        return replace(group, definition=replace(group.definition, name=name), keys={**group.keys, "name": name})

    def checked(
        self, keys: object, concealed: Mapping[str, object], defaults: AddContext, secrets: list[str]
    ) -> Admitted:
        """One watch's own keys. `concealed` are stored in place of those of them that hold a secret variable."""
        fields, config = Fields(keys), self.config
        if BRACE[1:-1] in tokens(keys):  # a message or an action gets it back with its other values
            defaults = replace(defaults, fixed={**defaults.fixed, "literal": {"brace": "{"}})
        # A sleep is its own bound.
        default_timeout = fields.get("sleep", lambda node: read_target("sleep", node)[0]) or config.default_timeout
        definition = define_group(keys, defaults) if "group" in fields else define(keys, defaults, default_timeout)
        if definition.kind == "process":
            from watchtui._control.process_status import for_this_system

            definition = for_this_system(definition, fields)
            defaults = definition.add_context
        refuse_new(definition, fields)
        checks.check_sleep(definition, fields)
        checks.check_hidden(definition, fields, self.environment.hidden)
        checks.check_read_only(definition, fields, config)
        checks.check_channels(definition, fields, config)
        if not self.stored:
            checks.check_unstored(fields, self.can_ask)
        if isinstance(definition.target, LogSpec) and definition.target.path == STDIN:
            checks.check_stdin(fields, foreground=self.origin == "cli" and not self.stored, used=self.stdin_used)
            self.stdin_used = True
        secrets = secrets + checks.check_tool_actions(definition, self.home, config)
        stored: Any = self.hidden.conceal([{**definition.keys, **concealed}, asdict(defaults)], secrets)
        if any(token in self.environment.hidden for token in tokens(definition.keys)):  # a copy of a stored watch
            definition = load_definition(stored[0], AddContext(**stored[1]), self.hidden)
        return Admitted(definition, stored[0], AddContext(**stored[1]))

    def _through_connectors(self, expanded: Expanded, defaults: AddContext) -> tuple[object, AddContext, list[str]]:
        """The keys, the add context, and the secrets among a tool's arguments."""
        keys: object = expanded.keys
        if expanded.members:
            return keys, defaults, []
        if "poll" in Fields(keys):
            from watchtui._connectors.translate.start_watch import from_start_watch

            keys, defaults = from_start_watch(expanded.keys, defaults, until_optional=self.assistant)
        _, target = target_of(Fields(keys, KEYS))
        if not isinstance(target, ToolSpec):
            return keys, defaults, []
        from watchtui._connectors.permissions import admit_polled_tool

        with under(next(key for key in Fields(keys).given() if key == "tool")):
            return keys, *admit_polled_tool(target, defaults, self.home, self.config)


def _needs_expanding(fields: Fields) -> bool:
    """It is more than one watch, or may use a value, which only `expansion` can tell."""
    is_served = "serve" in fields and sum(kind in fields for kind in (*KINDS, "call")) > 1
    return is_served or any(key in fields for key in EXPANDED_KEYS) or "{steps." in str(fields.given())


@contextmanager
def _with_line_in(keys: Mapping[str, object]) -> Iterator[None]:
    """Give a refusal that is about one of these keys that key's line."""
    try:
        yield
    except Refusal as refusal:
        raise Fields(keys).refusal(refusal.problem, *refusal.keys) from None


def _has_forwarded_agent(env: Mapping[str, str]) -> bool:
    return "SSH_CONNECTION" in env and "SSH_AGENT_PID" not in env and bool(env.get("SSH_AUTH_SOCK"))
