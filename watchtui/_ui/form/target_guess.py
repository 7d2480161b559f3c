"""What the text in Target stands for."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from watchtui._connectors.catalog import load_catalog
from watchtui._connectors.links import watch_from_link
from watchtui._connectors.manifest.model import Tool
from watchtui._core.definitions.target_guess import guess_kind, is_prompted, short_form
from watchtui._core.errors import Refusal
from watchtui._core.kinds import KINDS, read_target
from watchtui._core.parsing.fields import named, text
from watchtui._core.text.slots import VARIABLE
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._home.saved import saved_files
from watchtui._ui.form.saved import Saved, load_saved

# As in a definition file: "process: nginx".
_NAMED_KIND = re.compile(r"\s*([a-z0-9]+):\s+(.*)", re.DOTALL)
# As scp has it: "web1:/var/log/app.log".
_ON_A_HOST = re.compile(r"(?!unix:)([^\s/:]+):((?:/(?!/)|~/).*)")
# Stands for a variable while the kind is told. Digits will do for a host, a port and a part of a path.
_STAND_IN = "80417952361"


@dataclass(frozen=True, slots=True)
class TargetGuess:
    """The kind and the short form that the typed target stands for."""

    # None while there is neither a text nor a choice, and for a saved definition.
    kind: str | None = None
    target: str = ""
    # Neither the text nor the user has said which kind it is.
    guessed: bool = False
    tool: Tool | None = None
    # The tool's arguments, if the text is a link to a job.
    linked: Mapping[str, str] = field(default_factory=dict)
    # The host, if the text is a log's host and path.
    ssh: str | None = None
    saved: Saved | None = None

    @property
    def supervised(self) -> bool:
        """It is a job or a stream, which the form never runs."""
        return bool(self.kind and KINDS[self.kind].supervised)

    @property
    def side_effect(self) -> str | None:
        """Why reading the target may change something, going by its short form, or by an example if there is none."""
        if not self.kind:
            return None
        kind = KINDS[self.kind]
        try:
            target = VARIABLE.sub("1", self.target) or kind.normalise(kind.example)
            return kind.side_effect(read_target(self.kind, target))
        except Refusal:  # a target that is refused is never read
            return None


class TargetGuesser:
    """Guesses a kind from typed text, knowing the installed tools, their links and the saved definitions."""

    def __init__(self, home: Home, config: Config) -> None:
        self._home, self._config = home, config
        self._tools = load_catalog(home).tools
        self.pollable = {name: tool for name, tool in self._tools.items() if not (tool.destructive or tool.unsupported)}
        self.saved: list[str] = []
        with suppress(Refusal):  # it is said when a name is typed
            self.saved = [f"@{name}" for name in saved_files(home)]

    def guess(self, typed: str, chosen: str | None) -> TargetGuess:
        if (said := _NAMED_KIND.fullmatch(typed)) and (kind := "exec" if said[1] == "job" else said[1]) in KINDS:
            typed, chosen = said[2], chosen or kind
        if not typed.strip():
            return TargetGuess(chosen)
        if not chosen and typed.lstrip().startswith("@"):
            return TargetGuess(target=typed.strip(), saved=load_saved(self._home, typed.strip()))
        if chosen in (None, "tool") and (link := watch_from_link(typed, self._home, self._config)):
            name = text(link["tool"])
            return TargetGuess("tool", name, not chosen, self._tools.get(name), named(text)(link["args"]))
        if (remote := _ON_A_HOST.fullmatch(typed.strip())) and (chosen or self._kind_of(remote[2], "*?")) == "log":
            return TargetGuess("log", remote[2], not chosen, ssh=remote[1])
        kind = chosen or self._kind_of(typed)
        target = _short_form(typed, "command" if KINDS[kind].supervised else kind)
        return TargetGuess(
            kind, target, not (chosen or is_prompted(typed)), self._tools.get(target) if kind == "tool" else None
        )

    def _kind_of(self, typed: str, ignoring: str = "") -> str:
        typed = typed.translate(dict.fromkeys(map(ord, ignoring)))
        return guess_kind(typed if VARIABLE.fullmatch(typed.strip()) else VARIABLE.sub(_STAND_IN, typed), self._tools)


def _short_form(typed: str, kind: str) -> str:
    """A variable that is the whole target is left to say everything, a URL's scheme too."""
    if VARIABLE.fullmatch(typed.strip()):
        return typed.strip()
    if _STAND_IN in typed:
        return short_form(typed, kind)
    variables = VARIABLE.finditer(typed)
    return re.sub(_STAND_IN, lambda _: next(variables)[0], short_form(VARIABLE.sub(_STAND_IN, typed), kind))
