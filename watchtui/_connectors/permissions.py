"""Whether a tool may be used in the way that is asked, with the arguments and settings at hand."""

import re
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace

from watchtui._connectors.adapters import ADAPTERS
from watchtui._connectors.catalog import load_catalog
from watchtui._connectors.manifest.model import FACTS, Tool
from watchtui._connectors.manifest.parameters import bind, check_names, is_set
from watchtui._connectors.manifest.settings import BASE_URL, settings_for, with_fallbacks
from watchtui._connectors.urls import origin_of
from watchtui._core.definitions.add_context import AddContext
from watchtui._core.errors import Refusal
from watchtui._core.kinds.tool import ADDED_AT, AWAITS_REMOVAL, ToolSpec
from watchtui._core.text.templates import lookup_in, references, tokens
from watchtui._core.text.values import spell
from watchtui._home.config import Config
from watchtui._home.paths import Home
from watchtui._system.libraries import require, require_extra

_REMOVAL_WAITER = re.compile(r"(?i)delet|not.?exist|removed|deregistered|terminated")


def admit_polled_tool(
    spec: ToolSpec, add_context: AddContext, home: Home, config: Config
) -> tuple[AddContext, list[str]]:
    """Check a tool for polling. Returns the defaults with its preset added, and the secrets among its arguments."""
    tool = pollable_tool(spec.name, home, config)
    if tool.links and BASE_URL in add_context.outside:
        raise Refusal(
            f"{tool.name} is polled on the server that config.yaml names; leave out {BASE_URL}", argument=BASE_URL
        )
    for name in add_context.outside:
        if name in tool.parameters and not tool.parameters[name].for_assistants and is_set(spec.args.get(name)):
            remedy = f"leave it out; the user can set connectors.{tool.connector.id}.default_{name} in config.yaml"
            raise Refusal(f'{tool.name} takes the argument "{name}" only from the user, so {remedy}', argument=name)

    def known_later(name: str, value: object) -> bool:
        # An async block is tried before its tool has run, when there is no result yet.
        awaited = references(value) or any(token.startswith("result.") for token in tokens(value))
        return bool(awaited) and name not in add_context.outside

    args = check_arguments(tool, spec.args, config, known_later)
    _check_compared(tool, args, add_context.outside)
    if tool.adapter and not any(known_later(name, value) for name, value in args.items()):
        ADAPTERS[tool.adapter]().check(spec.args, args, settings_for(tool, args, config).get(BASE_URL))
    if tool.protocol == "aws" and not any(known_later(name, args.get(name)) for name in ("service", "waiter")):
        from watchtui._connectors.adapters.aws_waiters import find_waiter

        find_waiter(spell(args.get("service", "")), spell(args.get("waiter", "")))
    preset = {key: value for key, value in tool.preset.items() if key not in add_context.withheld}
    if tool.dialogue:
        values = {"args": args, "settings": settings_for(tool, args, config)}
        preset.setdefault("poll_timeout", tool.dialogue.timeout_for(lookup_in(values)))
    elif seconds := tool.timeout:
        preset.setdefault("poll_timeout", seconds)
    fixed = {**add_context.fixed, ADDED_AT: int(time.time()), AWAITS_REMOVAL: _awaits_removal(tool, args)}
    if "args" in fixed:  # the preset's own wording still speaks of the polled tool's arguments
        fixed["args"] = args | fixed["args"]
    add_context = replace(add_context, preset=preset, facts=FACTS.get(tool.protocol), args=args, fixed=fixed)
    return add_context, typed_secrets(tool, args)


def _awaits_removal(tool: Tool, args: Mapping[str, object]) -> bool:
    if tool.protocol == "aws":
        return bool(_REMOVAL_WAITER.search(spell(args.get("waiter", ""))))
    return tool.adapter == "kubernetes-deleted"


def admit_action_tool(spec: ToolSpec, home: Home, config: Config) -> list[str]:
    """Check a tool for use as an action. Returns the secrets among its arguments."""
    tool = usable_tool(spec.name, home, config)
    check_arguments(tool, spec.args, config, lambda name, value: any(tokens(value)))
    return [secret for secret in typed_secrets(tool, spec.args) if not any("." in token for token in tokens(secret))]


def usable_tool(name: str, home: Home, config: Config) -> Tool:
    tool = load_catalog(home).find(name)
    if tool.unsupported:
        raise Refusal(f"{tool.name} is unsupported: {tool.unsupported}")
    if tool.protocol == "ssh":
        require("asyncssh", "an ssh tool")
    if tool.protocol == "aws":
        require_extra("botocore", "aws", tool.name)
    if config.read_only and not tool.is_safe(config):
        remedy = "" if tool.destructive else "; if it changes nothing, list it under pollable there"
        raise Refusal(f"read_only in config.yaml allows only safe tools, and {tool.name} is not one{remedy}")
    return tool


def pollable_tool(name: str, home: Home, config: Config) -> Tool:
    if (tool := usable_tool(name, home, config)).destructive:
        raise Refusal(f"{tool.name} is destructive, so it is never polled; run it once with `watchtui call`")
    return tool


def check_arguments(
    tool: Tool, given: Mapping[str, object], config: Config, known_later: Callable[[str, object], bool]
) -> dict[str, object]:
    """A value for every parameter. Raises Refusal, also if a setting is missing."""
    check_names(tool.name, tool.parameters, given)
    known = {name: value for name, value in given.items() if name != "instance" or not known_later(name, value)}
    settings = settings_for(tool, known, config)
    args = bind(tool.name, tool.parameters, with_fallbacks(tool, given, settings), known_later)
    if tool.links and is_set(args[BASE_URL]) and not (origin_of(args[BASE_URL]) or references(args[BASE_URL])):
        raise Refusal(f'{tool.name}: the argument "{BASE_URL}" must start with http:// or https://', argument=BASE_URL)
    if any(each.url.startswith(f"{{settings.{BASE_URL}}}") for each in tool.exchanges):
        base = settings.get(BASE_URL) or (tool.links and args[BASE_URL])
        if not (origin_of(base) or references(base)):
            place = f"connectors.{tool.connector.id}.{BASE_URL}"
            raise Refusal(f"in config.yaml, set {place} to a URL that starts with http:// or https://")
    return args


def _check_compared(tool: Tool, args: Mapping[str, object], outside: Collection[str]) -> None:
    """Conditions see an argument as it was typed, so they would wait for the reference itself."""
    for name, value in args.items():
        if references(value) and name not in outside and f"args.{name}" in spell(tool.preset.get("until")):
            raise Refusal(
                f'{tool.name} compares the argument "{name}" with its reply, so give the value itself', argument=name
            )


def typed_secrets(tool: Tool, args: Mapping[str, object]) -> list[str]:
    secret = (value for name, value in args.items() if name in tool.parameters and tool.parameters[name].secret)
    return [spell(value) for value in secret if is_set(value) and not references(value)]
