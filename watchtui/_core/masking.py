"""Keeping secrets out of what is shown, sent or recorded."""

import base64
import json
import re
from collections.abc import Iterable, Mapping
from urllib.parse import quote, quote_plus, unquote

from watchtui._core.templates import TOKEN, map_text, render
from watchtui._core.values import spell

MASKED = "***"
# Shorter values would blot out ordinary text.
_SHORTEST = 6
_SHORTEST_TYPED = 4

_URL_PASSWORD = re.compile(r"(://[^/\s:\"\\]{0,256}:)([^/\s\"\\]{1,2048})(?=@)")
_AUTHORIZATION = re.compile(r"(authorization\W{1,6}(?:bearer|basic|token) +)([^\s\"'\\]+)", re.IGNORECASE)
_SECRET_HEADER = re.compile(r"authorization|cookie|token|secret|password|api-?key", re.IGNORECASE)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Mask:
    """The secrets known so far. All text passes through here on its way to the database or the user."""

    def __init__(self, typed: Iterable[str] = ()) -> None:
        self._spellings: tuple[str, ...] = ()
        for value in typed:
            # A target may echo a header's credentials without their scheme, or a URL's password decoded.
            for part in (value, unquote(value), value.split(" ", 1)[-1]):
                self.add(part, _SHORTEST_TYPED)

    def add(self, value: str, shortest: int = _SHORTEST) -> None:
        value = _SURROGATE.sub("\ufffd", value.strip())
        if len(value) < shortest or value in self._spellings:
            return
        escaped = json.dumps(value)[1:-1]
        spellings = {value, escaped, escaped.replace("/", "\\/"), json.dumps(value, ensure_ascii=False)[1:-1]}
        spellings |= {quote(value), quote(value, safe=""), quote_plus(value), base64.b64encode(value.encode()).decode()}
        spellings |= {line for line in value.splitlines() if len(line) >= _SHORTEST}
        self._spellings = tuple(sorted({*self._spellings, *spellings}, key=len, reverse=True))

    def text(self, text: str) -> str:
        """Masked, and free of the lone surrogates that no database or terminal accepts."""
        if not text.isascii():
            text = _SURROGATE.sub("\ufffd", text)
        for spelling in self._spellings:
            text = text.replace(spelling, MASKED)
        if "@" in text:
            text = _URL_PASSWORD.sub(rf"\1{MASKED}", text)
        if "uthorization" in text or "UTHORIZATION" in text:
            text = _AUTHORIZATION.sub(rf"\1{MASKED}", text)
        return text

    def value(self, value: object) -> object:
        """JSON data, masked in its keys, texts and numbers."""
        if isinstance(value, Mapping):
            return {self.text(key): self.value(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        spelled = spell(value)
        return value if (masked := self.text(spelled)) == spelled else masked

    def could_hide_in(self, json_text: str) -> bool:
        """Whether JSON needs masking value by value: its escapes can spell a secret in any number of ways."""
        return (bool(self._spellings) and "\\u" in json_text) or self.text(json_text) != json_text


class Hidden:
    """Secrets that were typed into definitions. Each is swapped for a `{hidden.N}` before a definition is stored."""

    def __init__(self, values: Mapping[str, str] | None = None) -> None:
        self.values = dict(values or {})
        self._tokens = {value: token for token, value in self.values.items()}

    def conceal(self, data: object, known: Iterable[str] = ()) -> object:
        """Swap out URL passwords, credentials in headers, and the `known` secrets, wherever they stand in the data."""
        found = set(known)

        def swap(secret: str) -> str:
            if any(token.startswith(("env.", "secret.", "hidden.")) for token in TOKEN.findall(secret)):
                return secret
            found.add(secret)
            token = self._tokens.setdefault(secret, f"hidden.{len(self._tokens) + 1}")
            self.values[token] = secret
            return f"{{{token}}}"

        def in_place(node: object, in_headers: bool = False) -> object:
            if isinstance(node, Mapping):
                return {
                    key: swap(spell(value))
                    if in_headers and value and _SECRET_HEADER.search(key)
                    else in_place(value, key.lower() == "headers")
                    for key, value in node.items()
                }
            if isinstance(node, list):
                return [in_place(item) for item in node]
            if isinstance(node, str):
                for pattern in (_URL_PASSWORD, _AUTHORIZATION):
                    node = pattern.sub(lambda match: match[1] + swap(match[2]), str(node))
            return swap(spell(node)) if node and spell(node) in found else node

        def elsewhere(text: str) -> str:
            for secret in sorted(found, key=len, reverse=True):
                if len(secret) >= _SHORTEST and secret in text:
                    text = "".join(
                        part if index % 2 else part.replace(secret, swap(secret))
                        for index, part in enumerate(re.split(r"(\{hidden\.[0-9]+\})", text))
                    )
            return text

        return map_text(in_place(data), elsewhere)

    def reveal(self, data: object) -> object:
        return map_text(data, lambda text: render(text, self.values.get)) if self.values else data
