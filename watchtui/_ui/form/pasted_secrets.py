"""The secrets of a pasted request. The form holds them, and shows a token in the place of each."""

import re
from collections.abc import Mapping
from typing import Any

from watchtui._core.secrets.places import credentials_in, in_query
from watchtui._core.secrets.secret_search import replace_spans
from watchtui._core.text.templates import map_text, references, render, tokens

# Any other header may be a credential, whatever its name.
_HARMLESS_HEADER = re.compile(
    r"accept(-.*)?|content-type|user-agent|origin|referer|host|authority|cache-control|pragma|priority|dnt"
    r"|upgrade-insecure-requests|x-requested-with|sec-(ch|fetch|gpc).*",
    re.IGNORECASE,
)
# To hide one of these would hide ordinary words of the reply too.
_PLAIN_VALUE = re.compile(r".{0,3}|true|false|null|none", re.IGNORECASE)


class PastedSecrets:
    """The values that `{pasted.N}` stands for."""

    def __init__(self) -> None:
        self.values: dict[str, str] = {}

    def hide_url(self, url: str) -> str:
        return replace_spans(url, [*credentials_in(url), *in_query(url)], self._token_for, len(url))

    def hide_headers(self, headers: Mapping[str, str], shown_url: str) -> list[str]:
        """The lines of the Headers field. A value that is a part of the URL is no secret."""

        def shown(name: str, value: str) -> str:
            harmless = _HARMLESS_HEADER.fullmatch(name) or _PLAIN_VALUE.fullmatch(value) or value in shown_url
            return value if harmless else self._token_for(value)

        return [f"{name}: {shown(name, value)}" for name, value in headers.items()]

    def reveal(self, data: object) -> Any:
        return map_text(data, lambda text: render(text, self.values.get)) if self.values else data

    def used_in(self, data: object) -> tuple[str, ...]:
        return tuple(self.values[token] for token in tokens(data) if token in self.values) if self.values else ()

    def _token_for(self, secret: str) -> str:
        if references(secret):  # it names a secret, and holds none
            return secret
        self.values[token := f"pasted.{len(self.values) + 1}"] = secret
        return f"{{{token}}}"
