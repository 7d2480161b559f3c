"""Which proxy, if any, a watch's environment names for a URL."""

import contextlib
import ipaddress
import urllib.request
from collections.abc import Mapping

import httpx

from watchtui._core.reading import Cause
from watchtui._targets.failures import Unreadable
from watchtui._targets.http.request import parse_url


def proxy_for(url: httpx.URL, env: Mapping[str, str]) -> httpx.URL | None:
    named = _variable(env, f"{url.scheme}_proxy") or _variable(env, "all_proxy")
    if not named or _is_loopback(url.host) or _is_exempt(url, _variable(env, "no_proxy")):
        return None
    proxy = parse_url(named if "://" in named else f"http://{named}")
    if proxy is None or proxy.scheme not in ("http", "https"):
        raise Unreadable(Cause.UNPREPARED, "the proxy variable must be an http:// or https:// URL")
    return proxy


def port_of(url: httpx.URL) -> int:
    return url.port or (443 if url.scheme == "https" else 80)


def _variable(env: Mapping[str, str], name: str) -> str:
    return env.get(name, env.get(name.upper(), "")).strip()


def _is_loopback(host: str) -> bool:
    return f".{host}".rstrip(".").endswith(".localhost") or _is_within(host, ["127.0.0.0/8", "::1", "0.0.0.0"])


def _is_exempt(url: httpx.URL, no_proxy: str) -> bool:
    entries = no_proxy.replace(",", " ").split()
    names = {"no": ",".join(entry.removeprefix("*") for entry in entries)}
    by_name = urllib.request.proxy_bypass_environment(f"{url.host}:{port_of(url)}", names)  # type: ignore[attr-defined]
    return by_name or "*" in entries or _is_within(url.host, entries)


def _is_within(host: str, networks: list[str]) -> bool:
    for network in networks:
        with contextlib.suppress(ValueError):  # one of the two is a name
            if ipaddress.ip_address(host) in ipaddress.ip_network(network.strip("[]"), strict=False):
                return True
    return False
