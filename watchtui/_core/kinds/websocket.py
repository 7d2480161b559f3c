"""The `ws` kind of target: a WebSocket."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from watchtui._core.kinds.http import HEADERS, describe_url, header_fields, host_of, url_of
from watchtui._core.kinds.kind import Kind
from watchtui._core.kinds.shared import VERIFY, verification
from watchtui._core.parsing.fields import Fields


class WebSocketSpec(NamedTuple):
    """A WebSocket's opening handshake."""

    url: str
    headers: Mapping[str, str] = MappingProxyType({})
    # True, False or the path of a CA file.
    verify: bool | str = True


def _parse(fields: Fields) -> WebSocketSpec:
    return WebSocketSpec(
        url=fields.need("url", lambda node: url_of(node, "ws")),
        headers=fields.get("headers", header_fields, {}),
        verify=fields.get("verify", verification, True),
    )


KIND = Kind(
    name="ws",
    noun="a WebSocket",
    metavar="URL",
    help="Watch a WebSocket.",
    example="wss://app.example.com/feed",
    spec=WebSocketSpec,
    parse=_parse,
    describe=lambda spec: describe_url(spec.url),
    reader="watchtui._targets.deferred:websocket",
    host=lambda spec: host_of(spec.url),
    main_key="url",
    options=(HEADERS, VERIFY),
    until="reachable",
    every=5,
    recognises=lambda typed: typed.lower().startswith(("ws://", "wss://")),
)
