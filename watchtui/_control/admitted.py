"""What goes into admission, and what comes out."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, field
from functools import reduce
from types import MappingProxyType
from typing import Any, NamedTuple

from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.expanded import Placement, WrittenAt
from watchtui._core.definitions.group import GroupSpec, define_group
from watchtui._core.definitions.model import Definition
from watchtui._core.definitions.parse import define
from watchtui._core.errors import Refusal
from watchtui._core.immutable import immutable
from watchtui._core.kinds import describe
from watchtui._core.secrets.masking import MASKED, Mask, TypedSecrets
from watchtui._core.secrets.secret_search import SHORT
from watchtui._core.text.templates import tokens
from watchtui._home.config import Config
from watchtui._home.environment import Environment


class Request(NamedTuple):
    """A definition's mapping, or a `start_watch` object, with whatever its sender supplies besides."""

    keys: object
    add_context: AddContext = AddContext()
    # Those of `--var`. To run a stored `source` again, give its watch's `add_context.variables`.
    variables: Mapping[str, str] = MappingProxyType({})


@immutable(eq=False, repr=False)
class Admitted:
    """A definition that has passed every check, and the form of it that is stored."""

    definition: Definition
    # What may be stored of it: variables are filled in, and typed secrets have been swapped for tokens.
    keys: Mapping[str, Any]
    add_context: AddContext
    # A group's members, in order. Its own definition then comes from `define_group`.
    members: tuple["Admitted", ...] = ()
    # For an outermost watch with members or variables, the whole definition as it was written, less its secrets.
    source: Mapping[str, Any] | None = None
    placement: Placement = field(default_factory=Placement)
    written_at: WrittenAt = field(default_factory=WrittenAt)
    # Its name is its author's.
    is_named: bool = False

    def mask(self, hidden: Mapping[str, str]) -> Mask:
        """Only a watch's own secrets can be in its name, and a large batch has a great many others."""
        own = tokens([self.keys, self.add_context.preset, self.add_context.variables]) if hidden else ()
        secrets = {token: hidden[token] for token in own if token in hidden}
        short = {token: MASKED for token, value in secrets.items() if len(value.strip()) < SHORT}
        if not short:
            return Mask(secrets.values())
        texts = _name_and_target(self.definition)
        try:
            shown = _name_and_target(load_definition(self.keys, self.add_context, TypedSecrets(secrets | short)))
        except Refusal:  # stars can't stand where it does, as in a port
            shown = [reduce(lambda text, token: text.replace(secrets[token], MASKED), short, text) for text in texts]
        return _MaskWithTexts(secrets.values(), dict(zip(texts, shown, strict=True)))

    def walk(self) -> Iterator["Admitted"]:
        yield self
        for member in self.members:
            yield from member.walk()


class _MaskWithTexts(Mask):
    """A short secret is masked only as a whole word. In a name or a target, it is known where else one stands."""

    def __init__(self, typed: Iterable[str], shown: Mapping[str, str]) -> None:
        super().__init__(typed)
        self._shown = shown

    def text(self, text: str) -> str:
        return super().text(self._shown.get(text, text))

    def start(self, text: str, length: int) -> str:
        return super().start(self._shown.get(text, text), length)


def _name_and_target(definition: Definition) -> list[str]:
    return [definition.name, *([] if isinstance(definition.target, GroupSpec) else [describe(definition.target)])]


class Batch(NamedTuple):
    """Definitions that were admitted together, and are added together or not at all."""

    watches: tuple[Admitted, ...]
    environment: Environment
    config: Config
    assistant: bool = False


def load_definition(keys: Mapping[str, Any], add_context: AddContext, hidden: TypedSecrets) -> Definition:
    """The definition that was stored."""
    if hidden.values:
        revealed: Any = hidden.reveal([keys, asdict(add_context)])
        keys, add_context = revealed[0], AddContext(**revealed[1])
    return define_group(keys, add_context) if "group" in keys else define(keys, add_context)
