"""Which proxy, if any, a watch's environment names for a URL.

httpx would read this process's environment instead, and knows no CIDR ranges in `no_proxy`.
"""

import contextlib
import ipaddress
from collections.abc import Mapping

from watchtui._core.reading import Cause
from watchtui._targets.failures import Unreadable
from watchtui._targets.http.request import Url, parse_url

_SOCKS_PORT = 1080


def proxy_for(url: Url, env: Mapping[str, str]) -> Url | None:
    named = _variable(env, f"{url.scheme}_proxy") or _variable(env, "all_proxy")
    if not named or _is_loopback(url.host) or _is_exempt(url, _variable(env, "no_proxy")):
        return None
    proxy = parse_url(named if "://" in named else f"http://{named}")
    if proxy is None or proxy.scheme not in ("http", "https", "socks5", "socks5h"):
        raise Unreadable(Cause.UNPREPARED, "the proxy variable must be an http://, https:// or socks5:// URL")
    is_socks = proxy.scheme.startswith("socks")
    return proxy._replace(port=_SOCKS_PORT) if is_socks and proxy.port is None else proxy


def _variable(env: Mapping[str, str], name: str) -> str:
    return env.get(name, env.get(name.upper(), "")).strip()


def _is_loopback(host: str) -> bool:
    return f".{host}".rstrip(".").endswith(".localhost") or _is_within(host, ["127.0.0.0/8", "::1", "0.0.0.0"])


def _is_exempt(url: Url, no_proxy: str) -> bool:
    import urllib.request

    entries = no_proxy.replace(",", " ").split()
    names = {"no": ",".join(entry.removeprefix("*") for entry in entries)}
    by_name = urllib.request.proxy_bypass_environment(f"{url.host}:{url.port_number}", names)  # type: ignore[attr-defined]
    return by_name or "*" in entries or _is_within(url.host, entries)


def _is_within(host: str, networks: list[str]) -> bool:
    for network in networks:
        with contextlib.suppress(ValueError):  # the host or the entry is a name, not an address
            if ipaddress.ip_address(host) in ipaddress.ip_network(network.strip("[]"), strict=False):
                return True
    return False
