"""From the address of a page in the browser to a watch on the tool whose manifest knows such addresses."""

import re
from collections.abc import Collection, Iterator, Mapping
from urllib.parse import unquote, urlsplit

from watchtui._connectors.catalog import LOST_LINK, load_catalog
from watchtui._connectors.settings import BASE_URL, defaults_of, instances_of, origin_of
from watchtui._connectors.tool import Link, Tool
from watchtui._core.errors import Refusal
from watchtui._core.options import SUCCESS_KEYS
from watchtui._core.patterns import search
from watchtui._core.templates import render
from watchtui._core.values import spell
from watchtui._home.config import Config
from watchtui._home.paths import Home

_LONGEST_URL = 2000
# A server may be mounted under a path. Unless config.yaml says which, it is the shortest that fits.
_ANY_MOUNT = "(?:/[^/]+)*?"
_PAGE_OF_BUILDS = re.compile(r"[^/]*+//[^/?#]*+[^?#]*?(/job/[^/]|/actions\b|/-/(pipelines|jobs)\b)")

# A configured base URL, and the arguments that pick it.
_Server = tuple[str, dict[str, str]]


def watch_from_link(url: str, home: Home, config: Config) -> dict[str, object] | None:
    """The keys `tool` and `args`, or None if no tool knows the link."""
    if len(url := url.strip()) > _LONGEST_URL or origin_of(url) is None:
        return None
    catalog = load_catalog(home)
    for tool in catalog.tools.values():
        for link in () if tool.unsupported or tool.destructive else tool.links:
            if (args := _arguments(tool, link, url, config)) is not None:
                return {"tool": tool.name, "args": args}
    # Taken for a mere page, it would hold as soon as it loads. This watch is refused, with the reason.
    for tool in catalog.replaced_tools():
        if any(_arguments(tool, link, url, config) is not None for link in tool.links):
            return {"tool": f"{tool.connector.id}.{LOST_LINK}", "args": {}}
    return None


def check_page(url: str, keys: Collection[str]) -> None:
    """For a URL that no tool knows, and that was only guessed to be an `http` target. Raises Refusal."""
    if _PAGE_OF_BUILDS.match(url) and not any(key in keys for key in SUCCESS_KEYS):
        raise Refusal(
            "this is not the link of one build, run or pipeline, and its page loads whether or not the job passed; "
            'give the link with the number in it, or the condition "reachable" to wait for the page itself'
        )


def _arguments(tool: Tool, link: Link, url: str, config: Config) -> dict[str, object] | None:
    parts = urlsplit(url)
    if link.site and urlsplit(link.site).hostname != (parts.hostname or "").removeprefix("www."):
        return None
    servers = list(_servers(tool, config))
    mounts = [_mount(base) for base, _ in servers if origin_of(base) == origin_of(url)]
    for mount in (*map(re.escape, sorted(mounts, key=len, reverse=True)), _ANY_MOUNT):
        if found := search(rf"\A(?P<_mount>{mount})(?:{link.path})/?\Z", parts.path):
            site = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{found['_mount']}"
            return {**_from_groups(tool, link, found.groupdict()), **_server_at(site, link, servers)}
    return None


def _from_groups(tool: Tool, link: Link, groups: Mapping[str, str | None]) -> dict[str, str]:
    decoded = {name: unquote(value) for name, value in groups.items() if value}
    # A path stays encoded, or an encoded slash in it would become a real one.
    args = {
        name: (groups[name] or "") if parameter.keeps_slashes else decoded[name]
        for name, parameter in tool.parameters.items()
        if name in decoded
    }
    return {name: render(template, decoded.get) for name, template in link.args.items()} | args


def _server_at(site: str, link: Link, servers: list[_Server]) -> dict[str, str]:
    """The arguments that pick the server behind this site."""
    wanted = render(link.base_url, {"site": site}.get)
    for base, picks in servers:
        # Where the API is apart from the pages, the manifest's path is a guess, and config.yaml knows better.
        if origin_of(base) == origin_of(wanted) and (wanted != site or _mount(base) == _mount(site)):
            return picks
    return {BASE_URL: wanted}


def _servers(tool: Tool, config: Config) -> Iterator[_Server]:
    connector = tool.connector
    shared = {**defaults_of(connector.settings), **config.connectors.get(connector.id, {})}
    for instance in instances_of(connector, config) or [{}]:
        if origin_of(base := (shared | instance).get(BASE_URL)):
            yield spell(base).strip(), {"instance": spell(instance["name"])} if "name" in instance else {}


def _mount(url: str) -> str:
    return urlsplit(url).path.rstrip("/")
