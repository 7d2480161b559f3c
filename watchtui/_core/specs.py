"""What a definition says about its target: one value type per kind."""

from collections.abc import Mapping
from dataclasses import dataclass, field

# Shared by all watches: a copy for each would be a third of its memory.
SUCCESS_CODES = frozenset(range(200, 300))


@dataclass(frozen=True, slots=True)
class HttpSpec:
    url: str
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    # Text is sent as it is; a mapping or a list is sent as JSON.
    body: object = None
    ok_codes: frozenset[int] = SUCCESS_CODES
    # True, False or the path of a CA file.
    verify: bool | str = True
    # A client certificate: one file that holds the key too, or the certificate's file and the key's.
    cert: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class TcpSpec:
    host: str
    port: int


@dataclass(frozen=True, slots=True)
class FileSpec:
    path: str


@dataclass(frozen=True, slots=True)
class LogSpec:
    path: str
    # "start", "end", or None if the definition didn't say, which means the start.
    begin: str | None = None


@dataclass(frozen=True, slots=True)
class CommandSpec:
    # Shell text, or argv.
    run: str | tuple[str, ...]
    ok_codes: frozenset[int] = frozenset({0})
    ssh: str | None = None


@dataclass(frozen=True, slots=True)
class ProcessSpec:
    pid: int


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    args: Mapping[str, object] = field(default_factory=dict)


Spec = HttpSpec | TcpSpec | FileSpec | LogSpec | CommandSpec | ProcessSpec | ToolSpec
