"""Reading the part of a tool that says how to run it: its requests, or its command."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from watchtui._connectors.manifest.model import FACTS, BasicAuth, Command, Events, Exchange, Pick
from watchtui._connectors.manifest.parameters import read_rewrite, regex
from watchtui._core.conditions import Condition
from watchtui._core.errors import Refusal, unknown
from watchtui._core.kinds import KINDS, read_target
from watchtui._core.kinds.command import argv, exit_codes
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.parsing.fields import Fields, listed, named, plain, switch, text, under, word

_AUTH_TYPES = ("basic", "bearer", "header", "query", "none")


@dataclass(frozen=True, slots=True)
class _Auth:
    """What an `auth` block adds to each request."""

    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, str] = field(default_factory=dict)
    login: BasicAuth | None = None


def condition_for(protocol: str) -> Callable[[object], Condition]:
    kind = FACTS.get(protocol)
    return lambda node: Condition.parse(text(node), kind, KINDS[kind].facts if kind else (), True)


def read_exchanges(tool: Fields, auth: object) -> tuple[Exchange, ...]:
    with under("auth"):
        read = partial(_exchange, _auth(auth))
    return tool.get("requests", listed(read)) or (tool.need("request", read),)


def read_command(tool: Fields) -> Command:
    return Command(
        argv=tool.need("command", _argv),
        env=tool.get("env", _variables, {}),
        ok_codes=tool.get("ok_codes", exit_codes, frozenset({0})),
    )


def read_events(node: object) -> Events:
    fields = Fields(node, ("command", "env", "objects", "rewrite", "narrow", "listening", "list"))
    return Events(
        command=read_command(fields),
        objects=fields.get("objects", text, ""),
        rewrite=fields.get("rewrite", listed(read_rewrite), ()),
        narrow=fields.get("narrow", listed(_argument), ()),
        listening=fields.get("listening", regex),
        list=fields.get("list", _argv, ()),
    )


def _auth(node: object) -> _Auth:
    if node is None:
        return _Auth()
    fields = Fields({"type": node} if isinstance(node, str) else node)
    match fields.need("type", word).lower():
        case "basic":
            return _Auth(login=BasicAuth(fields.get("username", text, ""), fields.get("password", text, "")))
        case "bearer":
            return _Auth(headers={"Authorization": f"Bearer {fields.need('token', text)}"})
        case "header":
            return _Auth(headers={fields.need("name", word): fields.need("value", text)})
        case "query":
            return _Auth(query={fields.need("name", word): fields.need("value", text)})
        case "none":
            return _Auth()
        case other:
            raise fields.refusal(unknown("type", other, _AUTH_TYPES), "type")


def _exchange(auth: _Auth, node: object) -> Exchange:
    fields = Fields(node)
    # Headers and codes are written, and checked, as those of the `http` target are.
    shared = {key: value for key, value in fields.given().items() if key in ("headers", "ok_codes")}
    spec = read_target("http", {"url": "http://host", **shared})
    assert isinstance(spec, HttpSpec)
    captured = {name: (name.lower(), ".+") for name in fields.get("capture_response_headers", listed(word), ())}
    may_be_refused = fields.given().get("required") == "if-allowed"
    return Exchange(
        method=fields.get("method", word, "GET"),
        url=fields.need("url", word),
        query=auth.query | fields.get("query", named(text), {}),
        headers={**auth.headers, **spec.headers},
        login=auth.login,
        body=fields.get("body", lambda node: text(node) if isinstance(node, str) else plain(node)),
        form=fields.get("body_form", plain),
        form_from=fields.get("body_form_inject_from", word),
        ok_codes=spec.ok_codes,
        when=fields.get("when", condition_for("http")),
        pick=fields.get("pick", _pick),
        into=fields.get("into", word),
        required=may_be_refused or fields.get("required", switch, False),
        may_be_refused=may_be_refused,
        pages=fields.get("pages", word),
        from_headers=captured | fields.get("from_headers", named(_from_header), {}),
    )


def _pick(node: object) -> Pick:
    fields = Fields(node, ("from", "where"))
    return Pick(fields.get("from", word, ""), fields.need("where", condition_for("http")))


def _from_header(node: object) -> tuple[str, str]:
    fields = Fields(node, ("header", "match"))
    return fields.need("header", word).lower(), fields.get("match", regex, ".+")


def _argv(node: object) -> tuple[str | tuple[str, ...], ...]:
    if not isinstance(node, list):
        return argv(node)
    return (*argv(node[:1]), *map(_argument, node[1:]))


def _argument(node: object) -> str | tuple[str, ...]:
    return argv(node) if isinstance(node, list) else text(node)


def _variables(node: object) -> dict[str, str]:
    variables = named(text)(node)
    for name in variables:
        if not name.isidentifier():
            raise Refusal(f'"{name}" can\'t be the name of an environment variable')
    return variables
