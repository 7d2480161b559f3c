"""What the text in Target stands for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from watchtui._core.guessing import guess_kind, is_prompted, short_form
from watchtui._home.config import Config
from watchtui._home.paths import Home

Tool = Any


@dataclass(frozen=True, slots=True)
class Aim:
    # None while there is neither a text nor a choice.
    kind: str | None = None
    target: str = ""
    # Neither the text nor the user has said which kind it is.
    guessed: bool = False
    tool: Tool | None = None
    # The tool's arguments, if the text is a link to a job.
    linked: Mapping[str, str] = field(default_factory=dict)


class Aimer:
    def __init__(self, home: Home, config: Config) -> None:
        self._home, self._config = home, config
        self.tools: dict[str, Tool] = {}

    def aim(self, typed: str, chosen: str | None) -> Aim:
        if not typed.strip():
            return Aim(chosen)
        kind = chosen or guess_kind(typed, self.tools)
        guessed = not (chosen or is_prompted(typed))
        target = short_form(typed, kind)
        return Aim(kind, target, guessed, self.tools.get(target) if kind == "tool" else None)
