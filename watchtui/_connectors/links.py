"""From the address of a page in the browser to a watch on the tool whose manifest knows such addresses."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit

from watchtui._connectors.ci_pages import SITES, pages_like, route_of
from watchtui._connectors.urls import origin_of
from watchtui._core.definitions.options import SUCCESS_KEYS
from watchtui._core.errors import Refusal
from watchtui._core.text.patterns import search
from watchtui._core.text.templates import render
from watchtui._core.text.values import spell
from watchtui._home.config import Config
from watchtui._home.paths import Home

if TYPE_CHECKING:
    from watchtui._connectors.manifest.model import Link, Tool

_LONGEST_URL = 2000
# A server may be mounted under a path. Unless config.yaml says which, it is the shortest that fits.
_ANY_MOUNT = "(?:/[^/]+)*?"

# A configured base URL, and the arguments that pick it.
_Server = tuple[str, dict[str, str]]


def watch_from_link(url: str, home: Home, config: Config) -> dict[str, object] | None:
    """The keys `tool` and `args`, or None if no tool knows the link."""
    if len(url := url.strip()) > _LONGEST_URL or origin_of(url) is None:
        return None
    pages = list(pages_like(url))
    # Loading every manifest would take longer than all the rest of a `wait`.
    if not pages and not os.path.isdir(home.connectors):
        return None
    from watchtui._connectors.catalog import LOST_LINK, load_catalog

    catalog = load_catalog(home)
    # A link whose shape an ordinary site has too counts only on a server of its connector.
    ambiguous = {page.connector for page in pages} - {page.connector for page in pages if not page.ordinary}
    of_api = "/api/" in urlsplit(url).path  # or "/api/v1" would be taken for the server's mount
    elsewhere = {each for each in ambiguous if of_api or not _is_server_of(each, url, home, config)}
    for tool in catalog.tools.values():
        for link in () if tool.unsupported or tool.destructive or tool.connector.id in elsewhere else tool.links:
            if (args := _arguments(tool, link, url, config)) is not None:
                return {"tool": tool.name, "args": args}
    # As a plain URL, a replaced tool's link would succeed as soon as it loads. `Catalog.find` refuses LOST_LINK.
    for tool in catalog.replaced_tools():
        links = () if tool.connector.id in elsewhere else tool.links
        if any(_arguments(tool, link, url, config) is not None for link in links):
            return {"tool": f"{tool.connector.id}.{LOST_LINK}", "args": {}}
    return None


def check_page(url: str, keys: Collection[str], home: Home, config: Config) -> bool:
    """Whether a bare URL that no tool knows may be a CI's page. Raises Refusal if it surely is one."""
    if any(key in keys for key in SUCCESS_KEYS) or origin_of(url) is None:
        return False
    pages = list(pages_like(url))
    for page in pages:
        if not page.ordinary or _is_server_of(page.connector, url, home, config):
            raise Refusal(
                "this is not the link of one build, run or pipeline, and its page loads whether or not the job passed; "
                f'{page.instead}, or the condition "reachable" to wait for the page itself'
            )
    return bool(pages)


def _is_server_of(connector_id: str, url: str, home: Home, config: Config) -> bool:
    parts = urlsplit(url)
    if (parts.hostname or "").removeprefix("www.") == SITES.get(connector_id):
        return True
    from watchtui._connectors.catalog import load_catalog

    catalog = load_catalog(home)
    tools = (*catalog.tools.values(), *catalog.replaced_tools())
    tool = next((each for each in tools if each.connector.id == connector_id), None)
    for base, _ in _servers(tool, config) if tool else ():
        # GitHub Enterprise is configured by its API: HOST/api/v3, or api.HOST.
        site = re.sub(r"(?<=//)api\.|/api/v3/?\Z", "", base) if connector_id == "github" else base
        if _host(site) == _host(url) and f"{parts.path}/".startswith(f"{_mount(site)}/"):
            return True
    return False


def _host(url: str) -> tuple[str | None, int | None]:
    """The same for a server's http and https addresses, since one leads to the other."""
    parts = urlsplit(url)
    return parts.hostname, None if parts.port in (80, 443) else parts.port


def _arguments(tool: "Tool", link: "Link", url: str, config: Config) -> dict[str, object] | None:
    parts = urlsplit(url)
    if link.site and urlsplit(link.site).hostname != (parts.hostname or "").removeprefix("www."):
        return None
    servers = list(_servers(tool, config))
    mounts = [_mount(base) for base, _ in servers if origin_of(base) == origin_of(url)]
    for mount in (*map(re.escape, sorted(mounts, key=len, reverse=True)), _ANY_MOUNT):
        pattern = rf"\A(?P<_mount>{mount})(?:{link.path})/?\Z"
        if found := search(pattern, parts.path) or ("#/" in link.path and search(pattern, route_of(url))):
            site = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{found['_mount']}"
            return {**_from_groups(tool, link, found.groupdict()), **_server_at(site, link, servers)}
    return None


def _from_groups(tool: "Tool", link: "Link", groups: Mapping[str, str | None]) -> dict[str, str]:
    decoded = {name: unquote(value) for name, value in groups.items() if value}
    # A path stays encoded, or an encoded slash in it would become a real one.
    args = {
        name: (groups[name] or "") if parameter.keeps_slashes else decoded[name]
        for name, parameter in tool.parameters.items()
        if name in decoded
    }
    return {name: render(template, decoded.get) for name, template in link.args.items()} | args


def _server_at(site: str, link: "Link", servers: list[_Server]) -> dict[str, str]:
    """The arguments that pick the server behind this site."""
    from watchtui._connectors.manifest.settings import BASE_URL

    wanted = render(link.base_url, {"site": site}.get)
    for base, picks in servers:
        # Where the API is apart from the pages, the manifest's path is a guess, and config.yaml knows better.
        if origin_of(base) == origin_of(wanted) and (wanted != site or _mount(base) == _mount(site)):
            return picks
    return {BASE_URL: wanted}


def _servers(tool: "Tool", config: Config) -> Iterator[_Server]:
    from watchtui._connectors.manifest.settings import BASE_URL, defaults_of, instances_of

    connector = tool.connector
    shared = {**defaults_of(connector.settings), **config.connectors.get(connector.id, {})}
    for instance in instances_of(connector, config) or [{}]:
        if origin_of(base := (shared | instance).get(BASE_URL)):
            yield spell(base).strip(), {"instance": spell(instance["name"])} if "name" in instance else {}


def _mount(url: str) -> str:
    return urlsplit(url).path.rstrip("/")
