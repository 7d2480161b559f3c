"""Filling in a request's templates, so that each value stays in its place."""

import base64
import json
import re
from collections.abc import Callable, Mapping
from urllib.parse import quote, quote_plus, urlencode

from watchtui._connectors.inputs import Inputs
from watchtui._connectors.manifest.model import Exchange, Tool
from watchtui._connectors.manifest.parameters import is_set
from watchtui._connectors.manifest.settings import VERIFY_TLS
from watchtui._connectors.urls import origin_of
from watchtui._core.errors import Refusal
from watchtui._core.kinds.http import HttpSpec
from watchtui._core.parsing.fields import is_off, is_on
from watchtui._core.text.templates import TOKEN, render
from watchtui._core.text.values import parse_json, spell

_FORM = "application/x-www-form-urlencoded"
_IN_HOST = re.compile(r"[^/?#]*://[^/?#@]*")


def build_request(tool: Tool, exchange: Exchange, inputs: Inputs, hide: Callable[[str], None]) -> HttpSpec:
    headers = _given(exchange.headers, inputs)
    named = {name.lower(): value for name, value in headers.items()}
    if (login := exchange.login) and "authorization" not in named:
        username, password = render(login.username, inputs.text), render(login.password, inputs.text)
        if (username or password) and not inputs.leaves_empty(login.password):
            hide(password)
            headers["Authorization"] = "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()
    if exchange.form is not None or exchange.form_from:
        body: object = _form(exchange, inputs, hide)
        implied_type = _FORM
    else:
        body = _body(exchange.body, named.get("content-type", ""), inputs)
        implied_type = "application/json" if isinstance(body, str) and _is_json(body) else ""
    if implied_type and "content-type" not in named:
        headers["Content-Type"] = implied_type
    verify = inputs.settings.get(VERIFY_TLS, tool.connector.verify_tls)
    return HttpSpec(
        url=_url(tool, exchange, inputs),
        method=render(exchange.method, inputs.text).strip().upper() or "GET",
        headers=headers,
        body=body,
        ok_codes=exchange.ok_codes,
        verify=is_on(verify) or (not is_off(verify) and spell(verify)),
    )


def _given(templates: Mapping[str, str], inputs: Inputs) -> dict[str, str]:
    return {name: render(each, inputs.text) for name, each in templates.items() if not inputs.leaves_empty(each)}


def _url(tool: Tool, exchange: Exchange, inputs: Inputs) -> str:
    template, url, at = exchange.url, "", 0
    for token in TOKEN.finditer(template):
        url, at = url + template[at : token.start()], token.end()
        place, _, name = token[1].partition(".")
        before_slash = template.startswith("/", at)
        parameter = tool.parameters.get(name) if place == "args" else None
        if (value := inputs.text(token[1])) is None:
            url += token[0]
        elif place not in ("args", "poll"):
            url += value.rstrip("/") if before_slash else value
        elif parameter and parameter.has_segments:
            url += "/".join(_encoded(segment, in_host=False) for segment in value.split("/"))
        elif parameter and parameter.keeps_slashes:
            path = re.sub(r"%(?![0-9a-fA-F]{2})", "%25", quote(value, safe="/%:"))
            url += path.lstrip("/") if url.endswith("/") else path
            url = url.rstrip("/") if before_slash else url
        else:
            url += _encoded(value, in_host=bool(_IN_HOST.fullmatch(template, 0, token.start())))
    url += template[at:]
    start = TOKEN.match(template)
    base = start and not start[1].startswith("args.") and origin_of(inputs.text(start[1]))
    if start and base and template.startswith("{args.", start.end()) and origin_of(url) != base:
        raise Refusal(f"{tool.name}: an argument would change the server of the URL; start the path with a slash")
    query = urlencode(_given(exchange.query, inputs), quote_via=quote, errors="replace")
    return f"{url}{'&' if '?' in url else '?'}{query}" if query else url


def _encoded(value: str, in_host: bool) -> str:
    if value in (".", ".."):
        return "%2E" * len(value)
    return quote(value, safe=":[]" if in_host else "", errors="replace")


def _body(template: object, content_type: str, inputs: Inputs) -> object:
    if not isinstance(template, str):
        return _data(template, inputs)
    if TOKEN.fullmatch(template.strip()):
        return render(template.strip(), inputs.text) or None
    if _FORM in content_type:
        return render(template, lambda token: (value := inputs.text(token)) and quote_plus(value, errors="replace"))
    if not _is_json(TOKEN.sub("0", template)):
        return render(template, inputs.text)

    def in_json(token: re.Match[str]) -> str:
        if (value := inputs.value(token[1])) is None:
            return token[0]
        between_quotes = re.sub(r"\\.", "", template[: token.start()]).count('"') % 2
        return json.dumps(spell(value))[1:-1] if between_quotes else json.dumps(value, default=str)

    return TOKEN.sub(in_json, template)


def _data(template: object, inputs: Inputs) -> object:
    """A value that is one token keeps its type, and its key is left out when it is not set."""
    if isinstance(template, Mapping):
        kept = {key: item for key, item in template.items() if not (isinstance(item, str) and _is_unset(item, inputs))}
        return {key: _data(item, inputs) for key, item in kept.items()}
    if isinstance(template, list):
        return [_data(item, inputs) for item in template]
    if not isinstance(template, str):
        return template
    value = inputs.value(token[1]) if (token := TOKEN.fullmatch(template)) else None
    return render(template, inputs.text) if value is None else value


def _is_unset(template: str, inputs: Inputs) -> bool:
    return bool(TOKEN.fullmatch(template)) and inputs.leaves_empty(template)


def _form(exchange: Exchange, inputs: Inputs, hide: Callable[[str], None]) -> str:
    fields = _data(exchange.form, inputs) or {}
    if isinstance(fields, str) and _is_json(fields):
        fields = parse_json(fields)
    if not isinstance(fields, Mapping):
        raise Refusal('the fields of the form must be keys and values, such as {"key": "value"}')
    fields = {**fields, **_further_fields(exchange.form_from, inputs, hide)}
    pairs = [(key, item) for key, value in fields.items() for item in (value if isinstance(value, list) else [value])]
    return urlencode([(key, spell(item)) for key, item in pairs if item is not None], errors="replace")


def _further_fields(setting: str | None, inputs: Inputs, hide: Callable[[str], None]) -> dict[str, str]:
    rows = inputs.settings.get(setting or "", [])
    if not isinstance(rows, list) or not all(isinstance(row, Mapping) for row in rows):
        raise Refusal(f"in config.yaml, {setting} must be a list of {{name: ..., value: ...}}")
    fields = {spell(row["name"]): spell(row["value"]) for row in rows if row.get("name") and is_set(row.get("value"))}
    for value in fields.values():
        if re.search(r"\{(connector|secret):", value):
            raise Refusal(f"in config.yaml, write the references in {setting} as {{secret.NAME}}")
        hide(value)  # they are usually credentials
    return fields


def _is_json(text: str) -> bool:
    try:
        return isinstance(parse_json(text), Mapping | list)
    except ValueError:
        return False
