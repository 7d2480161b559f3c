"""What the text in Target stands for."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from watchtui._connectors.catalog import load_catalog
from watchtui._connectors.links import watch_from_link
from watchtui._connectors.manifest.model import Tool
from watchtui._core.definitions.target_guess import guess_kind, is_prompted, short_form
from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS, read_target
from watchtui._core.parsing.fields import named, text
from watchtui._home.config import Config
from watchtui._home.paths import Home


@dataclass(frozen=True, slots=True)
class TargetGuess:
    """The kind and the short form that the typed target stands for."""

    # None while there is neither a text nor a choice.
    kind: str | None = None
    target: str = ""
    # Neither the text nor the user has said which kind it is.
    guessed: bool = False
    tool: Tool | None = None
    # The tool's arguments, if the text is a link to a job.
    linked: Mapping[str, str] = field(default_factory=dict)

    @property
    def side_effect(self) -> str | None:
        """Why reading the target may change something, going by its short form, or by an example if there is none."""
        if not self.kind:
            return None
        kind = KINDS[self.kind]
        try:
            return kind.side_effect(read_target(self.kind, self.target or kind.normalise(kind.example)))
        except Refusal:  # a target that is refused is never read
            return None


class TargetGuesser:
    """Guesses a kind from typed text, knowing the installed tools and their links."""

    def __init__(self, home: Home, config: Config) -> None:
        self._home, self._config = home, config
        self._tools = load_catalog(home).tools
        self.pollable = {name: tool for name, tool in self._tools.items() if not (tool.destructive or tool.unsupported)}

    def guess(self, typed: str, chosen: str | None) -> TargetGuess:
        if not typed.strip():
            return TargetGuess(chosen)
        if chosen in (None, "tool") and (link := watch_from_link(typed, self._home, self._config)):
            name = text(link["tool"])
            return TargetGuess("tool", name, not chosen, self._tools.get(name), named(text)(link["args"]))
        kind = chosen or guess_kind(typed, self._tools)
        target = short_form(typed, kind)
        return TargetGuess(
            kind, target, not (chosen or is_prompted(typed)), self._tools.get(target) if kind == "tool" else None
        )
