"""Admitting the definitions of one batch, each with its members."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Any

from watchtui._control import admission_checks as checks
from watchtui._control.admitted import Admitted, Request, load_definition
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.expanded import Expanded, at
from watchtui._core.definitions.group import GroupSpec, define_group
from watchtui._core.definitions.options import EXPANDED_KEYS, KEYS
from watchtui._core.definitions.parse import define, target_of
from watchtui._core.definitions.warnings import pasted_status_word
from watchtui._core.errors import Refusal
from watchtui._core.kinds.log import STDIN, LogSpec
from watchtui._core.kinds.tool import ToolSpec
from watchtui._core.parsing.fields import Fields, mapping, plain, under
from watchtui._core.secrets.masking import Mask, TypedSecrets
from watchtui._core.text.literals import BRACE
from watchtui._core.text.plurals import counted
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
    outbox: bool = True
    assistant: bool = False
    stdin_used: bool = False
    _expander: "Expander | None" = None

    @contextmanager
    def masking_refusals(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            mask = Mask(self.hidden.values.values())
            refusal.problem, refusal.keys = mask.text(refusal.problem), tuple(map(mask.text, refusal.keys))
            refusal.flag_advice = refusal.flag_advice and mask.text(refusal.flag_advice)
            raise

    def admit(self, request: Request) -> Admitted:
        fields = Fields(request.keys)
        if "poll" not in fields:
            Fields(request.keys, (*KEYS, *EXPANDED_KEYS))  # so that a mistyped key may be taken for a group's
        if "poll" in fields or not (request.variables or any(key in fields for key in EXPANDED_KEYS)):
            if request.variables:
                raise Refusal("a start_watch object takes no variables", key="vars")
            return self._tree(Expanded(mapping(request.keys)), request.add_context, outermost=True)
        from watchtui._core.definitions.sources import source_of

        # A copy of a stored watch has tokens for its secrets, and a value is spelled by what it really is.
        kept: Any = TypedSecrets(self.environment.hidden).reveal([request.keys, request.variables])
        admitted = self._tree(self.expander().expand(*kept), request.add_context, outermost=True)
        source: Any = self.hidden.conceal(source_of(kept[0], self.hidden.token_for))
        return replace(admitted, source=source)

    def expander(self) -> "Expander":
        if self._expander is None:
            from watchtui._core.definitions.expansion import Expander
            from watchtui._home.value_files import ValueFiles

            self._expander = Expander(self.config.max_active, ValueFiles(self.environment).read, self.hidden.token_for)
        return self._expander

    def _tree(self, expanded: Expanded, given: AddContext, *, outermost: bool) -> Admitted:
        keys, add_context, secrets = self._through_connectors(expanded, given)
        notify = {"notify": list(self.config.notify)} if outermost and self.outbox and self.config.notify else {}
        inherited: Any = plain(expanded.defaults)
        add_context = replace(
            add_context,
            preset={"origin": self.origin, **notify, **add_context.preset, **inherited},
            forwarded_agent=self.outbox and _has_forwarded_agent(self.environment.env),
            stored=self.outbox,
            group_gave_every="every" in inherited,
            variables=expanded.variables,
        )
        admitted = self.checked(keys, expanded.concealed, add_context, secrets)
        if isinstance(spec := admitted.definition.target, GroupSpec) and (spec.need or 0) > len(expanded.members):
            problem = f"{spec.need} can't hold of {counted(len(expanded.members), 'member')}"
            raise Fields(keys).refusal(problem, "need")
        members = []
        for member in expanded.members:
            with at(member.place):
                members.append(self._tree(member, AddContext(warnings=given.warnings), outermost=False))
        admitted = replace(admitted, members=tuple(members))
        return self._named_after_members(admitted) if members and "name" not in admitted.keys else admitted

    def _named_after_members(self, group: Admitted) -> Admitted:
        few = group.members if len(group.members) <= 3 else (group.members[0], group.members[-1])
        names = (cut(each.mask(self.hidden.values).text(each.definition.name), 40) for each in few)
        name = (", " if len(few) == len(group.members) else " … ").join(names)
        return replace(group, definition=replace(group.definition, name=name), keys={**group.keys, "name": name})

    def checked(
        self, keys: object, concealed: Mapping[str, object], defaults: AddContext, secrets: list[str]
    ) -> Admitted:
        """One watch's own keys. `concealed` are stored in place of those of them that hold a secret variable."""
        fields, config = Fields(keys), self.config
        if BRACE[1:-1] in tokens(keys):  # a message or an action gets it back with its other values
            defaults = replace(defaults, fixed={**defaults.fixed, "literal": {"brace": "{"}})
        definition = (
            define_group(keys, defaults) if "group" in fields else define(keys, defaults, config.default_timeout)
        )
        if pasted := pasted_status_word(definition):
            raise fields.refusal(pasted[1], pasted[0])
        checks.check_hidden(definition, fields, self.environment.hidden)
        checks.check_read_only(definition, fields, config)
        if self.outbox:
            checks.check_channels(definition, fields, config)
        else:
            checks.check_unstored(definition, fields)
        if isinstance(definition.target, LogSpec) and definition.target.path == STDIN:
            checks.check_stdin(fields, foreground=self.origin == "cli" and not self.outbox, used=self.stdin_used)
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


def _has_forwarded_agent(env: Mapping[str, str]) -> bool:
    return "SSH_CONNECTION" in env and "SSH_AGENT_PID" not in env and bool(env.get("SSH_AUTH_SOCK"))
