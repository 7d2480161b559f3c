"""Telling the kind of a target from the way that it is typed."""

import re
from collections.abc import Collection

from watchtui._core.kinds import KINDS
from watchtui._core.kinds.command import PROMPT
from watchtui._core.kinds.shared import unquoted
from watchtui._core.text.lazy_regex import lazy_regex

_SHELL_SYNTAX = lazy_regex(r"[|;&<>`\n]|\$\(|\s-")
_LOG = lazy_regex(r"(\.log|[./_-]log\.txt|_log|nohup\.out)$|^/var/log/", re.IGNORECASE)


def guess_kind(typed: str, tools: Collection[str] = ()) -> str:
    """`tools` are the names of the tools that are known."""
    text = typed.strip()
    if is_prompted(typed):
        return "command"
    if recognised := recognised_kind(text):
        return recognised
    if unquoted(text) != text:
        return _kind_of_path(unquoted(text))
    if _SHELL_SYNTAX.search(text) or (" " in text and not text.startswith(("/", "~", "./", "../"))):
        return "command"
    connector, dot, _ = text.partition(".")
    # A typo in a tool's name is better refused than waited for as a file.
    like_a_tool = dot and "/" not in text and any(tool.startswith(connector + dot) for tool in tools)
    return "tool" if text in tools or (like_a_tool and not _LOG.search(text)) else _kind_of_path(text)


def recognised_kind(text: str) -> str | None:
    """`http` is asked last. It takes any URL, so that an unknown scheme is refused rather than taken for a file."""
    kinds = sorted(KINDS.values(), key=lambda kind: kind.name == "http")
    return next((kind.name for kind in kinds if kind.recognises(text)), None)


def bare_kind(text: str) -> str | None:
    """The kind of a bare argument: a short form with a scheme, or host:port. Anything else may be a stray word."""
    kind = recognised_kind(text)
    if kind == "http":
        return kind if text.lower().startswith(("http://", "https://")) else None
    return kind if kind == "tcp" or re.match(r"[\w+.-]+://", text) else None


def _kind_of_path(path: str) -> str:
    return "log" if _LOG.search(path) and not re.search(r"[*?]", path) else "file"


def is_prompted(typed: str) -> bool:
    """Whether the text says by itself that it is a command."""
    return typed.lstrip().startswith(PROMPT)


def short_form(typed: str, kind: str) -> str:
    """What was typed, as a definition gives a target of this kind."""
    return KINDS[kind].normalise(typed.strip())
