"""Keeping secrets out of what is shown, sent or recorded."""

import base64
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from urllib.parse import unquote

from watchtui._core.errors import Refusal
from watchtui._core.secrets.secret_search import SecretSearch, Span, credentials_in, replace_spans
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.printable import cut
from watchtui._core.text.templates import map_text, references, render, tokens
from watchtui._core.text.values import spell

MASKED = "***"
# Masking shorter values would hide ordinary text too.
_SHORTEST = 6
_SHORTEST_TYPED = 4
_MAX_IN_ONE_TEXT = 100

_AUTHORIZATION = lazy_regex(r"(proxy-)?authorization", re.IGNORECASE)
_SECRET_HEADER = lazy_regex(r"authorization|\bauth\b|cookie|token|secret|password|(api|[-_])key", re.IGNORECASE)
_SCHEME = lazy_regex(r"[A-Za-z-]{1,20} +(?=\S+\Z)")
_SHELL_VARIABLE = lazy_regex(r"\$\{?([A-Za-z_][A-Za-z0-9_]*)\}?")
_SECRET_VARIABLE = lazy_regex(r"(token|secret|passw(or)?d|(api|access|secret)_?key)\Z", re.IGNORECASE)
_HIDDEN_TOKEN = lazy_regex(r"(\{hidden\.[0-9]+\})")
_SURROGATE = lazy_regex("[\ud800-\udfff]")


class Mask:
    """The secrets known so far. All text passes through here on its way to the database or the user."""

    def __init__(self, typed: Iterable[str] = ()) -> None:
        self._known = SecretSearch()
        for value in typed:
            # A target may echo a URL's password decoded, or a header's credentials without their scheme.
            self.add(value, _SHORTEST_TYPED)
            self.add(unquote(value), _SHORTEST_TYPED)
            if scheme := _SCHEME.match(value):
                self.add(value := value[scheme.end() :])
            with suppress(ValueError):  # unless it is a Basic login
                self.add(base64.b64decode(value, validate=True).decode().partition(":")[2])

    def add(self, value: str, shortest: int = _SHORTEST) -> None:
        value = _SURROGATE.sub("\ufffd", value.strip())
        if len(value) < shortest or value in self._known:
            return
        lines = (line.strip() for line in value.splitlines() if len(line.strip()) >= _SHORTEST)
        # Many servers read a header's bytes as Latin-1.
        octets = value.encode()
        for spelling in (value, octets.decode("latin-1"), base64.b64encode(octets).decode().rstrip("="), *lines):
            self._known.add(spelling)

    def text(self, text: str) -> str:
        """Masked, and free of the lone surrogates that no database or terminal accepts."""
        return self._masked(text, len(text))

    def start(self, text: str, length: int) -> str:
        """Masked and then cut to `length`, at a cost that doesn't grow with the text."""
        reach = 4096 + 16 * self._known.longest  # no spelling of a secret is longer
        masked = self._masked(text[: length + 2 * reach], length + reach)
        return cut(masked + "…" if len(text) > length + reach else masked, length)

    def _masked(self, text: str, upto: int) -> str:
        if not text.isascii():
            text = _SURROGATE.sub("\ufffd", text)
        spans = [*self._known.spans(text), *credentials_in(text)]
        return replace_spans(text, spans, lambda _: MASKED, upto) if spans else text[:upto]

    def value(self, value: object) -> object:
        """JSON data, masked in its keys, texts and numbers."""
        if isinstance(value, Mapping):
            return {self.text(key): self.value(unless_credentials(key, item)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.value(item) for item in value]
        if value is None or isinstance(value, bool):
            return value
        spelled = spell(value)
        return value if (masked := self.text(spelled)) == spelled else masked

    def could_hide_in(self, json_text: str) -> bool:
        """Whether JSON needs masking value by value: its escapes can spell a secret in any number of ways."""
        escaped = ("\\u" in json_text and self._known.longest > 0) or ("\\/" in json_text and "@" in json_text)
        return escaped or self.text(json_text) != json_text


def unless_credentials(key: str, value: object) -> object:
    """The value of a JSON field, or stars if that is an Authorization header that a target has echoed."""
    first = value[0] if isinstance(value, list) and value else value
    echoed = _AUTHORIZATION.fullmatch(key) and isinstance(first, str) and any(credentials_in(f"{key}: {first}"))
    return MASKED if echoed else value


class TypedSecrets:
    """Secrets that were typed into definitions. Each is swapped for a `{hidden.N}` before a definition is stored."""

    def __init__(self, values: Mapping[str, str] | None = None, env: Mapping[str, str] | None = None) -> None:
        """The variables of `env` that a definition names are kept too, so that a new runner masks them at once."""
        self.values = dict(values or {})
        self._env = env or {}

    def notice(self, data: object) -> None:
        """Note the secrets in the data: URL passwords, credentials in headers, and variables."""
        if isinstance(data, Mapping):
            for key, value in data.items():
                for name, header in value.items() if key.lower() == "headers" and isinstance(value, Mapping) else ():
                    self._notice_header(name.strip(), spell(header).strip())
                self.notice(value)
        elif isinstance(data, list | tuple):
            for item in data:
                self.notice(item)
        elif isinstance(data, str):
            typed = dict.fromkeys(data[start:end] for start, end in self._typed_in(data))
            if len(typed) > _MAX_IN_ONE_TEXT:  # each one costs a search of the text
                raise Refusal(f"one value holds more passwords than the limit of {_MAX_IN_ONE_TEXT}")
            for secret in typed:
                self.token_for(secret)
            for name in self._variables_in(data):
                if len(self._env.get(name, "")) >= _SHORTEST:
                    self.token_for(self._env[name])

    def conceal(self, data: object, known: Iterable[str] = ()) -> object:
        """Swap out the data's own secrets, those noticed before and the `known` ones, wherever they stand."""
        known = {secret for secret in known if secret and not references(secret)}
        for secret in known:
            self.token_for(secret)
        self.notice(data)
        return self._concealed(data, known) if self.values else data

    def reveal(self, data: object) -> object:
        return map_text(data, lambda text: render(text, self.values.get)) if self.values else data

    def _notice_header(self, name: str, value: str) -> None:
        shortest = 1 if _AUTHORIZATION.fullmatch(name) else _SHORTEST
        if _SECRET_HEADER.search(name) and len(value) >= shortest and value != "null" and not references(value):
            self.token_for(value)
            if (scheme := _SCHEME.match(value)) and len(credentials := value[scheme.end() :]) >= _SHORTEST:
                self._search.add(credentials)

    def _typed_in(self, text: str) -> Iterable[Span]:
        for start, end in credentials_in(text):
            variable = _SHELL_VARIABLE.fullmatch(text, start, end)
            if not (references(text[start:end]) or (variable and variable[1] in self._env)):
                yield start, end

    def _variables_in(self, text: str) -> Iterable[str]:
        yield from (token.removeprefix("env.") for token in tokens(text) if token.startswith("env."))
        if "$" in text:
            yield from filter(_SECRET_VARIABLE.search, _SHELL_VARIABLE.findall(text))
        for start, end in credentials_in(text):
            yield from _SHELL_VARIABLE.findall(text, start, end)

    def _concealed(self, node: object, known: set[str], headers: bool = False) -> object:
        if isinstance(node, Mapping):
            return {
                key: self.token_for(spell(value).strip())
                if headers and spell(value).strip() in self._tokens
                else self._concealed(value, known, key.lower() == "headers")
                for key, value in node.items()
            }
        if isinstance(node, list | tuple):
            return [self._concealed(item, known) for item in node]
        if isinstance(node, str):
            return self.token_for(node) if node in self._tokens else self._concealed_text(node)
        # A number comes back as text, so it is swapped only where it is surely the secret.
        return self.token_for(spell(node)) if spell(node) in known and len(spell(node)) >= _SHORTEST_TYPED else node

    def _concealed_text(self, text: str) -> str:
        parts = _HIDDEN_TOKEN.split(text)
        parts[::2] = [
            replace_spans(part, [*self._typed_in(part), *self._search.spans(part)], self.token_for, len(part))
            for part in parts[::2]
        ]
        return "".join(parts)

    def token_for(self, secret: str) -> str:
        """Note a secret, and give the token that stands for it."""
        if secret not in self._tokens:
            self._tokens[secret] = token = f"hidden.{len(self.values) + 1}"
            self.values[token] = str(secret)
            if len(secret) >= _SHORTEST:
                self._search.add(secret)
        return f"{{{self._tokens[secret]}}}"

    @cached_property
    def _tokens(self) -> dict[str, str]:
        return {value: token for token, value in self.values.items()}

    @cached_property
    def _search(self) -> SecretSearch:
        search = SecretSearch()
        for value in self.values.values():
            if len(value) >= _SHORTEST:
                search.add(value)
        return search
