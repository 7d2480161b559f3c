"""Telling the kind of a target from the way that it is typed."""

import re
from collections.abc import Collection

from watchtui._core.templates import TOKEN

_URL = re.compile(r"[a-z][a-z0-9+.-]*://|https?:/?(?![0-9])|\{(env|secret|hidden)\.", re.IGNORECASE)
_PID = re.compile(r"(?:pid[ :=]*)?([0-9]+)", re.IGNORECASE)
_ADDRESS = re.compile(r"(\[[^\s\]]+\]|[^\s:/]*):[0-9]+")
_NEARBY_URL = re.compile(r"((\[[^\s\]]+\]|[\w.-]+):[0-9]+|localhost|[0-9]+(\.[0-9]+){3})/\S*")
# Any name with a dot could be a folder too, so only the commonest endings make it a host.
_PUBLIC_URL = re.compile(r"([\w-]+\.)+(com|org|net|io|dev)/\S*", re.IGNORECASE)
_QUOTED = re.compile(r"""(["'])([^"']+)\1""")
_SHELL_SYNTAX = re.compile(r"[|;&<>`\n]|\$\(|\s-")
_LOG = re.compile(r"(\.log|[./_-]log\.txt|_log|nohup\.out)$|^/var/log/", re.IGNORECASE)
_PROMPT = "$ "


def guess_kind(typed: str, tools: Collection[str] = ()) -> str:
    """`tools` are the names of the tools that are known."""
    text = typed.strip()
    if is_prompted(typed):
        return "command"
    if _URL.match(text) or _NEARBY_URL.fullmatch(text) or _PUBLIC_URL.fullmatch(text):
        return "http"
    if _PID.fullmatch(text):
        return "process"
    if _ADDRESS.fullmatch(text):
        return "tcp"
    if quoted := _QUOTED.fullmatch(text):
        return _kind_of_path(quoted[2])
    if _SHELL_SYNTAX.search(text) or (" " in text and not text.startswith(("/", "~", "./", "../"))):
        return "command"
    connector, dot, _ = text.partition(".")
    # A slip in a tool's name is better refused than waited for as a file.
    like_a_tool = dot and "/" not in text and any(tool.startswith(connector + dot) for tool in tools)
    return "tool" if text in tools or (like_a_tool and not _LOG.search(text)) else _kind_of_path(text)


def _kind_of_path(path: str) -> str:
    return "log" if _LOG.search(path) and not re.search(r"[*?]", path) else "file"


def is_prompted(typed: str) -> bool:
    """Whether the text says by itself that it is a command."""
    return typed.lstrip().startswith(_PROMPT)


def short_form(typed: str, kind: str) -> str:
    """What was typed, as a definition gives a target of this kind."""
    text = typed.strip()
    match kind:
        case "http" if "://" not in text and not _URL.match(text) and not TOKEN.match(text):
            return ("http://" if _NEARBY_URL.fullmatch(text + "/") else "https://") + text
        case "tcp" if re.fullmatch(r":?[0-9]+", text):
            return "localhost:" + text.removeprefix(":")
        case "process" if pid := _PID.fullmatch(text):
            return pid[1]
        case "file" | "log" if quoted := _QUOTED.fullmatch(text):
            return quoted[2]
        case "command":
            return text.removeprefix(_PROMPT).lstrip()
    return text
