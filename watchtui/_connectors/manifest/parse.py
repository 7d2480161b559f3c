"""Reading a manifest. Keys that have no use here are ignored, so that those written for Forge load as they are."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from watchtui._connectors.adapters import ADAPTERS
from watchtui._connectors.manifest.model import FACTS, Connector, Fault, Link, Setting, Tool
from watchtui._connectors.manifest.parameters import Parameter, is_secret, read_parameter, regex
from watchtui._connectors.manifest.requests import (
    condition_for,
    read_command,
    read_events,
    read_exchanges,
)
from watchtui._connectors.manifest.settings import BASE_URL, is_secret_setting
from watchtui._connectors.manifest.ssh_dialogue import read_dialogue
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.definitions.options import KEYS, SUCCESS_KEYS
from watchtui._core.definitions.parse import define
from watchtui._core.errors import Refusal, unknown
from watchtui._core.kinds import KINDS
from watchtui._core.parsing.fields import (
    Fields,
    absent,
    listed,
    mapping,
    named,
    plain,
    switch,
    text,
    under,
    whole,
    word,
)
from watchtui._core.reading import Cause
from watchtui._core.text.templates import tokens

_PROTOCOL_OF_KEY = {"request": "http", "requests": "http", "command": "shell", "ssh": "ssh"}
_CAUSES = {"down": Cause.DOWN, "missing": Cause.MISSING, "denied": Cause.DENIED, "error": Cause.DOWN}
_PRESET_KEYS = [key for key in KEYS if key not in (*KINDS, "args", "after")]


@dataclass(frozen=True, slots=True)
class Manifest:
    """A parsed manifest: a connector's id and its tools."""

    id: str
    # By their bare names.
    tools: Mapping[str, Tool]


def read_manifest(node: object, *, bundled: bool = False) -> Manifest:
    """Raises Refusal. A mistake inside one tool makes only that tool unsupported."""
    fields = Fields(node)
    connector = _connector(fields, bundled)
    tools = {}
    for name, declared in fields.need("tools", mapping).items():
        tool = Tool(f"{connector.id}.{name}", connector)
        try:
            with under(name):
                tool = _described(tool, Fields(declared))
                tool = _runnable(tool, Fields(declared), fields)
        except Refusal as refusal:
            tool = replace(tool, unsupported=str(refusal))
        tools[str(name)] = tool
    return Manifest(connector.id, tools)


def read_id(node: object) -> str:
    if not re.fullmatch(r"[\w-]+", name := word(node)):
        raise Refusal("may hold only letters, digits, dashes and underscores")
    return name


def _connector(fields: Fields, bundled: bool) -> Connector:
    declared = fields.get("settings", named(_setting_fields), {})
    instances = next((name for name, each in declared.items() if each.get("type", word) == "instances"), None)
    inner = declared[instances].get("fields", named(_setting_fields), {}) if instances else {}
    return Connector(
        id=fields.need("id", read_id),
        bundled=bundled,
        settings={name: _setting(name, each) for name, each in declared.items()},
        instances=instances,
        instance_fields={name: _setting(name, each) for name, each in inner.items()},
        verify_tls=fields.get("http", lambda node: Fields(node).get("verify_tls", switch, True), True),
    )


def _setting_fields(node: object) -> Fields:
    return Fields(node if isinstance(node, Mapping) else {"type": node})


def _setting(name: str, fields: Fields) -> Setting:
    return Setting(
        required=fields.get("required", switch, False),
        secret=is_secret(name, fields.get("type", word, "string").lower(), fields),
        default=fields.get("default", plain),
    )


def _described(tool: Tool, fields: Fields) -> Tool:
    implied = next((protocol for key, protocol in _PROTOCOL_OF_KEY.items() if key in fields), "browser")
    return replace(
        tool,
        description=fields.get("description", text, "").strip(),
        protocol=fields.get("protocol", word, implied).lower(),
        destructive=fields.get("destructive", switch, False),
        parameters=fields.get("parameters", _parameters, {}),
        block=fields.get("async", mapping),
    )


def _parameters(node: object) -> dict[str, Parameter]:
    parameters = {}
    for name, declared in mapping(node).items():
        with under(name):
            parameters[str(name)] = read_parameter(name, {} if absent(declared) else declared)
    return parameters


def _runnable(tool: Tool, fields: Fields, manifest: Fields) -> Tool:
    if tool.protocol not in (*_PROTOCOL_OF_KEY.values(), "aws"):
        return replace(tool, unsupported=f'it needs the protocol "{tool.protocol}"; watchtui has http, shell and ssh')
    given = fields.given()
    auth = given.get("auth", manifest.given().get("auth")) if tool.protocol == "http" else None
    further = given.get("events") if tool.protocol == "shell" else None
    tool = replace(
        tool,
        tokens=frozenset(
            tokens([auth, further, *(given.get(key) for key in (*_PROTOCOL_OF_KEY, "env", "unreadable"))])
        ),
        preset=fields.get("watch", partial(_preset, tool), {}),
        timeout=fields.get("timeout_ms", lambda node: whole(node) / 1000),
        adapter=fields.get("adapter", _adapter),
        faults=fields.get("unreadable", listed(partial(_fault, tool.protocol)), ()),
        links=fields.get("links", listed(_link), ()),
        keep=fields.get("keep", listed(word), () if tool.connector.bundled else None),
    )
    tool = replace(tool, parameters=_with_implied_parameters(tool))
    if tool.protocol == "http":
        return replace(tool, exchanges=read_exchanges(fields, auth))
    if tool.protocol == "aws":
        return tool
    if tool.protocol == "shell":
        return _with_commands(tool, fields)
    return replace(tool, dialogue=fields.need("ssh", read_dialogue))


def _with_commands(tool: Tool, fields: Fields) -> Tool:
    command = read_command(fields)
    events = fields.get("events", read_events)
    shown = {
        "command": command.argv,
        "events": events and (events.command.argv, events.objects, events.narrow, events.list),
    }
    for key, templates in shown.items():
        if secret := next((token for token in tokens(templates) if _names_a_secret(tool, token)), None):
            remedy = "pass it under env instead, or declare it with secret: false"
            raise fields.refusal(f"anybody on the machine could read {{{secret}}} here; {remedy}", key)
    return replace(tool, command=command, events=events)


def _with_implied_parameters(tool: Tool) -> dict[str, Parameter]:
    implied = {token.split(".")[1]: "" for token in sorted(tool.tokens) if token.startswith("args.")}
    if tool.connector.instances:
        implied["instance"] = "The name of an instance in config.yaml; the first by default"
    if tool.links:
        implied[BASE_URL] = "Another server than the configured one; it is sent no credentials"
    more = {name: read_parameter(name, {"description": about}) for name, about in implied.items()}
    return {**tool.parameters, **{name: each for name, each in more.items() if name not in tool.parameters}}


def _names_a_secret(tool: Tool, token: str) -> bool:
    place, _, name = token.partition(".")
    if place == "args":
        return name in tool.parameters and tool.parameters[name].secret
    return place == "secret" or (place == "settings" and is_secret_setting(tool.connector, name))


def _preset(tool: Tool, node: object) -> dict[str, Any]:
    keys = Fields(node, _PRESET_KEYS).given()
    if not tool.connector.bundled:  # the tests check those, which saves parsing each condition twice at start-up
        filler = {} if keys.keys() & set(SUCCESS_KEYS) else {"until": "reachable"}
        define(
            {"tool": "connector.tool", "timeout": 1, **filler, **keys},
            AddContext(facts=FACTS.get(tool.protocol)),
        )
    return {str(key): plain(value) for key, value in keys.items()}


def _adapter(node: object) -> str:
    if (name := word(node)) not in ADAPTERS:
        raise Refusal(unknown("adapter", name, ADAPTERS))
    return name


def _fault(protocol: str, node: object) -> Fault:
    fields = Fields(node, ("when", "as", "text", "preset_only"))
    if (cause := fields.get("as", word, "down").lower()) not in _CAUSES:
        raise fields.refusal(unknown("cause", cause, _CAUSES), "as")
    when, preset_only = fields.need("when", condition_for(protocol)), fields.get("preset_only", switch, False)
    return Fault(when, _CAUSES[cause], cause == "error", fields.get("text", word), preset_only)


def _link(node: object) -> Link:
    fields = Fields(node, ("path", "site", BASE_URL, "args"))
    return Link(
        path=fields.need("path", regex),
        site=fields.get("site", word),
        base_url=fields.get(BASE_URL, word, "{site}"),
        args=fields.get("args", named(text), {}),
    )
