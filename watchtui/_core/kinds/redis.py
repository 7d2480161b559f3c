"""The `redis` kind of target: a Redis server, and a command's reply."""

import re
import shlex
from typing import NamedTuple

from watchtui._core.errors import Refusal
from watchtui._core.kinds.connection_string import Settings, Syntax, is_reference
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.shared import literal
from watchtui._core.kinds.sql import QUERY, needs_until, without_references
from watchtui._core.parsing.fields import Fields, listed, text
from watchtui._core.text.templates import TOKEN

TLS_SCHEMES = ("rediss", "valkeys")


def _unenforceable(settings: Settings) -> str | None:
    asks = any(
        key.startswith("ssl_") and not value.lower().endswith(("none", "false")) for key, value in settings.items()
    )
    if asks and settings["scheme"] not in TLS_SCHEMES:
        return f"{settings['scheme']}:// has no TLS; write {settings['scheme']}s://, or leave out the ssl_ options"
    return None


SYNTAX = Syntax(
    schemes=("redis", "rediss", "valkey", "valkeys"),
    options={
        "ssl_cert_reqs": ("none", "optional", "required", "cert_none", "cert_optional", "cert_required"),
        "ssl_check_hostname": ("true", "false"),
        **dict.fromkeys(("ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "socket", "connect_timeout"), ()),
    },
    aliases={"db": "dbname", "username": "user", "socket_connect_timeout": "connect_timeout"},
    ignored=("socket_timeout", "health_check_interval", "decode_responses", "retry_on_timeout", "protocol", "family"),
    unenforceable=_unenforceable,
)


class RedisSpec(NamedTuple):
    """A server, and the words of a command."""

    url: str
    query: tuple[str, ...] = ()


def _parse(fields: Fields) -> RedisSpec:
    return RedisSpec(fields.need("url", _url), fields.get("query", _command, ()))


def _url(node: object) -> str:
    url = SYNTAX.read(node)
    if not is_reference(url):
        database_number(TOKEN.sub("0", SYNTAX.parse(url).get("dbname", "0")))
    return url


def database_number(name: str) -> int:
    if not re.fullmatch(r"[0-9]{1,9}/?", name):
        raise Refusal("a Redis database is a number, as in redis://host/0; a key goes in `query`, as in LLEN jobs")
    return int(name.rstrip("/"))


def _command(node: object) -> tuple[str, ...]:
    words = listed(text)(node) if isinstance(node, list | tuple) else split_command(literal(node))
    if not words or not words[0]:
        raise Refusal("must not be empty")
    return tuple(without_references(word) for word in words)


def split_command(command: str) -> tuple[str, ...]:
    if "\n" in command:
        raise Refusal("give one command, on one line")
    # A semicolon typed out of habit would become a part of the key, which is then never found.
    lexer = shlex.shlex(command.rstrip("; "), posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    # As in redis-cli, a backslash outside quotes is itself: PHP's queues have them in their keys.
    lexer.escape = "\\" if '"' in command else ""
    try:
        return tuple(lexer)
    except ValueError:
        raise Refusal("a quote is not closed; or give the command as a list of words") from None


KIND = Kind(
    name="redis",
    noun="a Redis server",
    metavar="URL",
    help="Watch a Redis server.",
    example="redis://host/0",
    spec=RedisSpec,
    parse=_parse,
    describe=lambda spec: SYNTAX.describe(spec.url),
    reader="watchtui._targets.databases.target:RedisTarget",
    host=lambda spec: SYNTAX.host(spec.url),
    main_key="url",
    options=(QUERY,),
    facts=("key_exists",),
    until="reachable",
    needs_until=needs_until,
    refusals=lambda spec, keys: SYNTAX.refusals(spec.url),
    every=2,
    recognises=SYNTAX.recognises,
    normalise=SYNTAX.with_scheme,
    side_effect=lambda spec: "A query may be costly" if spec.query else None,
    common_keys=("query",),
)
