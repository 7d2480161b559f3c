"""What a definition says about its target: one value type per kind."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

# Shared by all watches: a copy for each would be a third of its memory.
SUCCESS_CODES = frozenset(range(200, 300))


class HttpSpec(NamedTuple):
    url: str
    method: str = "GET"
    headers: Mapping[str, str] = MappingProxyType({})
    # Text is sent as it is; a mapping or a list is sent as JSON.
    body: object = None
    ok_codes: frozenset[int] = SUCCESS_CODES
    # True, False or the path of a CA file.
    verify: bool | str = True
    # A client certificate: one file that holds the key too, or the certificate's file and the key's.
    cert: tuple[str, ...] = ()


class TcpSpec(NamedTuple):
    host: str
    port: int


class FileSpec(NamedTuple):
    path: str


class LogSpec(NamedTuple):
    path: str
    # "start", "end", or None if the definition didn't say, which means the start.
    begin: str | None = None


class CommandSpec(NamedTuple):
    # Shell text, or argv.
    run: str | tuple[str, ...]
    ok_codes: frozenset[int] = frozenset({0})
    ssh: str | None = None


class ProcessSpec(NamedTuple):
    pid: int


class ToolSpec(NamedTuple):
    name: str
    args: Mapping[str, object] = MappingProxyType({})


Spec = HttpSpec | TcpSpec | FileSpec | LogSpec | CommandSpec | ProcessSpec | ToolSpec
