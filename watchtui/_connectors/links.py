"""From the address of a page in the browser to a watch on the tool whose manifest knows such addresses."""

import re
from collections.abc import Iterator
from urllib.parse import unquote, urlsplit

from watchtui._connectors.catalog import load_catalog
from watchtui._connectors.settings import BASE_URL, defaults_of, instances_of, origin_of
from watchtui._connectors.tool import Link, Tool
from watchtui._core.patterns import search
from watchtui._core.templates import render
from watchtui._core.values import spell
from watchtui._home.config import Config
from watchtui._home.paths import Home

_LONGEST_URL = 2000
# A server may be mounted under a path. Unless config.yaml says which, it is the shortest that fits.
_ANY_MOUNT = "(?:/[^/]+)*?"


def watch_from_link(url: str, home: Home, config: Config) -> dict[str, object] | None:
    """The keys `tool` and `args`, or None if no tool knows the link."""
    if len(url := url.strip()) > _LONGEST_URL or origin_of(url) is None:
        return None
    for tool in load_catalog(home).tools.values():
        for link in () if tool.unsupported or tool.destructive else tool.links:
            if (args := _arguments(tool, link, url, config)) is not None:
                return {"tool": tool.name, "args": args}
    return None


def _arguments(tool: Tool, link: Link, url: str, config: Config) -> dict[str, object] | None:
    if link.site and origin_of(link.site) != origin_of(url):
        return None
    parts, servers = urlsplit(url), list(_servers(tool, config))
    mounts = [urlsplit(base).path.rstrip("/") for base, _ in servers if origin_of(base) == origin_of(url)]
    for mount in (*map(re.escape, sorted(mounts, key=len, reverse=True)), _ANY_MOUNT):
        if found := search(rf"\A(?P<_mount>{mount})(?:{link.path})/?\Z", parts.path):
            break
    else:
        return None
    groups = {name: value for name, value in found.groupdict().items() if value and name in tool.parameters}
    args = {name: value if tool.parameters[name].keeps_slashes else unquote(value) for name, value in groups.items()}
    site = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{found['_mount']}"
    wanted = render(link.base_url, {"site": site}.get)
    picks = next((picks for base, picks in servers if _address(base) == _address(wanted)), {BASE_URL: wanted})
    return {**args, **picks}


def _servers(tool: Tool, config: Config) -> Iterator[tuple[str, dict[str, str]]]:
    """Each configured server, with the arguments that pick it."""
    connector = tool.connector
    shared = {**defaults_of(connector.settings), **config.connectors.get(connector.id, {})}
    for instance in instances_of(connector, config) or [{}]:
        if origin_of(base := (shared | instance).get(BASE_URL)):
            yield spell(base).strip(), {"instance": spell(instance["name"])} if "name" in instance else {}


def _address(url: str) -> object:
    return origin_of(url), urlsplit(url).path.rstrip("/")
