"""`watchtui tools`"""

from collections.abc import Iterator
from textwrap import indent

import click

from watchtui._cli.arguments.common import json_option
from watchtui._cli.printing.output import complain, emit, say
from watchtui._connectors.catalog import Catalog, load_catalog
from watchtui._connectors.manifest.model import Tool
from watchtui._connectors.manifest.parameters import Parameter, is_set
from watchtui._core.parsing.fields import plain
from watchtui._core.secrets.masking import MASKED
from watchtui._core.text.printable import cut, one_line
from watchtui._core.text.values import spell
from watchtui._home.config import Config, load_config
from watchtui._home.paths import Home

_CONDITIONS = ("until", "fail_when", "match", "fail_match", "contains", "fail_contains", "stages")


@click.command("tools")
@click.argument("name", metavar="[CONNECTOR[.TOOL]]", required=False)
@json_option
def command(name: str | None, as_json: bool) -> None:
    """List the connectors' tools and their parameters.

    Parameters in [brackets] are optional. Naming a tool shows it in full.

    \b
    Examples:
      watchtui tools
      watchtui tools jenkins.get_build
    """
    config = load_config(home := Home.find())
    catalog = load_catalog(home)
    for tool in _chosen(catalog, name):
        if as_json:
            emit(describe(tool, config))
        else:
            say("\n".join(_in_full(tool, config) if name == tool.name else _in_brief(tool)))
    if not name:
        for path, problem in catalog.broken.items():
            complain(one_line(f"{path} is not loaded: {problem}"))


def describe(tool: Tool, config: Config) -> dict[str, object]:
    """Programs depend on these fields, so none may be renamed or dropped."""
    return {
        "name": tool.name,
        "description": tool.description,
        "protocol": tool.protocol,
        "parameters": {
            name: {
                "type": parameter.type,
                "required": _is_needed(parameter),
                "default": _default(parameter),
                "description": parameter.description,
            }
            for name, parameter in tool.parameters.items()
        },
        "watch": _conditions(tool) or None,
        "safe": tool.is_safe(config),
        "destructive": tool.destructive,
        "starts_watch": tool.starts_watch,
        "unsupported": tool.unsupported,
    }


def _chosen(catalog: Catalog, name: str | None) -> list[Tool]:
    if name and "." in name:
        return [catalog.find(name)]
    tools = [tool for tool in catalog.tools.values() if name in (None, tool.connector.id)]
    if name and not tools:
        return [catalog.find(name)]  # refused, with whether the connector is unknown or broken
    return tools


def _in_brief(tool: Tool) -> Iterator[str]:
    yield _usage(tool)
    if about := f"unsupported: {tool.unsupported}" if tool.unsupported else tool.description.partition("\n\n")[0]:
        yield f"    {cut(one_line(about), 110)}"


def _in_full(tool: Tool, config: Config) -> Iterator[str]:
    yield _usage(tool)
    if tool.description:
        yield indent(tool.description, "    ")
    if tool.unsupported:
        yield f"\nUnsupported: {tool.unsupported}"
    else:
        yield f"\nProtocol: {tool.protocol}; {'safe' if tool.is_safe(config) else 'not counted as safe'}"
    if tool.parameters:
        yield "\nParameters:"
    width = max(map(len, tool.parameters), default=0)
    for name, parameter in tool.parameters.items():
        default = _default(parameter)
        need = "required" if _is_needed(parameter) else "optional" if default is None else f"default {spell(default)}"
        yield one_line(f"  {name:<{width}}  {parameter.type}, {need}  {parameter.description}").rstrip()
    if conditions := _conditions(tool):
        yield "\nA watch on it:"
        yield from (one_line(f"  {key}: {spell(condition)}") for key, condition in conditions.items())


def _usage(tool: Tool) -> str:
    parameters = [f"{name}=" if _is_needed(each) else f"[{name}=]" for name, each in tool.parameters.items()]
    traits = [trait for trait, has in (("destructive", tool.destructive), ("starts a watch", tool.starts_watch)) if has]
    return one_line(" ".join([tool.name, *parameters]) + (f"  ({', '.join(traits)})" if traits else ""))


def _conditions(tool: Tool) -> dict[str, object]:
    return {key: plain(tool.preset[key]) for key in _CONDITIONS if key in tool.preset}


def _is_needed(parameter: Parameter) -> bool:
    return parameter.required and not is_set(parameter.default)


def _default(parameter: Parameter) -> object:
    if not is_set(parameter.default):
        return None
    return MASKED if parameter.secret else parameter.default
