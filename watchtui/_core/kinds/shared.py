"""Keys, and readers of values, that several kinds have."""

import re

from watchtui._core.errors import Refusal
from watchtui._core.parsing.fields import is_off, is_on, listed, refuse_curly_quotes, word
from watchtui._core.parsing.option import Option, Shape
from watchtui._core.text.lazy_regex import lazy_regex

OK_CODES = Option("ok_codes", "CODES", "Statuses or exit codes that count as readable.", Shape.MANY)
VERIFY = Option("verify", "true|false|CA_FILE", "How to check the server's certificate.", placeholder="true")
SSH = Option("ssh", "HOST", "Run the command, or read the log, on this host.", placeholder="this machine")

_QUOTED = lazy_regex(r"""(["'])([^"']+)\1""")


def literal(node: object) -> str:
    refuse_curly_quotes(node)
    return word(node)


def path(node: object) -> str:
    # Taken as typed, it would name a file that is never there, and `not file.exists` would hold at once.
    if re.search(r"\{(env|secret)\.", typed := literal(node)):
        raise Refusal("{env.NAME} and {secret.NAME} are not filled in in a path; write the path itself")
    return typed


def socket_path(node: object) -> str:
    """The path of a Unix socket, with or without the `unix://` that other tools put before it."""
    if not (bare := re.sub(r"(?i)^unix:(//|(?=/))", "", path(node))):
        raise Refusal("the socket's path is missing; write it as in unix:///run/app.sock")
    return bare


def code_list(node: object) -> list[str]:
    if not (codes := [code for item in listed(word)(node) for code in re.findall(r"[^\s,]+", item.lower())]):
        raise Refusal("must name at least one code")
    return codes


def ssh_host(node: object) -> str:
    if (host := word(node)).startswith("-") or re.search(r"\s", host):
        raise Refusal("give a host, as in user@host; options belong in ~/.ssh/config")
    return host


def verification(node: object) -> bool | str:
    """True, False or the path of a CA file."""
    return is_on(node) or (not is_off(node) and word(node))


def unquoted(typed: str) -> str:
    """A path without the quotes that a shell would have needed."""
    return quoted[2] if (quoted := _QUOTED.fullmatch(typed)) else typed
