"""Keeping secrets out of what is shown, sent or recorded."""

import base64
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from numbers import Number
from typing import TYPE_CHECKING
from urllib.parse import unquote

from watchtui._core.errors import Refusal
from watchtui._core.secrets.places import Span, credentials_in, echoed_in, in_fields, in_query, is_secret_header
from watchtui._core.secrets.secret_search import SHORT, SecretSearch, replace_spans
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.printable import cut
from watchtui._core.text.secret_names import holds_secret, is_switch, secret_variables
from watchtui._core.text.templates import TOKEN, map_text, references, render, tokens
from watchtui._core.text.values import spell

if TYPE_CHECKING:
    from watchtui._core.secrets.commands import TypedSecret

MASKED = "***"
_MAX_IN_ONE_TEXT = 100
# A smaller number may equal a secret by chance.
_SHORTEST_NUMBER = 4

# Under these keys, at any depth, stands shell text or an argv list.
_COMMAND_KEYS = ("exec", "serve", "stream", "command", "run")
# Under these, the name of a field says whether its value is a secret.
_FIELD_KEYS = ("body", "parameters")
# Under these, a key is the user's own name for something, and none of a definition's.
_SECTIONS = (*_FIELD_KEYS, "headers", "args", "vars", "variables", "each", "fixed")
# These name a channel, a tool or a setting, and are read from the stored definition as they are. Where one equals a
# secret, as a channel `test` may, that is chance.
_NAMING_KEYS = {
    *("notify", "tool", "group", "after", "parse", "encoding", "method", "from", "rollback", "kill", "at", "sleep"),
    *("timeout", "every", "poll_timeout", "stable_for", "stall_after", "max_polls", "max_errors", "max_cycles"),
    *("count", "need", "parallel", "max_failures", "ok_codes"),
}

_AUTHORIZATION = lazy_regex(r"(proxy-)?authorization", re.IGNORECASE)
_SCHEME = lazy_regex(r"(?:(?:bearer|basic|token) +(?=\S+\Z)|[A-Z-]{1,20} +(?=\S{6,}\Z))", re.IGNORECASE)
_SHELL_VARIABLE = lazy_regex(r"\$\{?([A-Za-z_][A-Za-z0-9_]*)\}?")
_SURROGATE = lazy_regex("[\ud800-\udfff]")


class Mask:
    """The secrets known so far. All text passes through here on its way to the database or the user."""

    def __init__(self, typed: Iterable[str] = ()) -> None:
        self._known = SecretSearch()
        for value in typed:
            # A target may echo a URL's password decoded, or a header's credentials without their scheme.
            self.add(value)
            self.add(unquote(value))
            if " " in value and (scheme := _SCHEME.match(value)):
                self.add(value := value[scheme.end() :])
            with suppress(ValueError):  # unless it is a Basic login
                self.add(base64.b64decode(value, validate=True).decode().partition(":")[2])

    def add(self, value: str) -> None:
        value = value.strip() if value.isascii() else _SURROGATE.sub("\ufffd", value.strip())
        if not value or value in self._known:
            return
        lines = (line.strip() for line in value.splitlines() if len(line.strip()) >= SHORT)
        # Many servers read a header's bytes as Latin-1, and a watch's name has its command on one line.
        octets = value.encode()
        encoded = base64.b64encode(octets).decode().rstrip("=")
        for spelling in (value, octets.decode("latin-1"), encoded, " ".join(value.split()), *lines):
            self._known.add(spelling)

    def quoting(self, text: str) -> str:
        """For a message that may quote what was typed before any of it was understood, such as a usage error."""
        from watchtui._core.secrets.commands import in_script

        typed = ((each.start, each.end) for each in in_script(text, prose=True) if not each.computed)
        return self._masked(text, len(text), [*in_query(text), *typed])

    def text(self, text: str) -> str:
        """Masked, and free of the lone surrogates that no database or terminal accepts."""
        return self._masked(text, len(text))

    def start(self, text: str, length: int) -> str:
        """Masked and then cut to `length`, at a cost that doesn't grow with the text."""
        reach = 4096 + 16 * self._known.longest  # no spelling of a secret is longer
        masked = self._masked(text[: length + 2 * reach], length + reach)
        return cut(masked + "…" if len(text) > length + reach else masked, length)

    def _masked(self, text: str, upto: int, also: Iterable[Span] = ()) -> str:
        if not text.isascii():
            text = _SURROGATE.sub("\ufffd", text)
        spans = [*self._known.spans(text), *credentials_in(text), *echoed_in(text), *also]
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
        """A secret of `env` counts as typed where it stands in a definition, as it does when a shell has put it in."""
        self.values = dict(values or {})
        self._env = env or {}
        # Tokens in the data whose secrets were not kept. None of them may come to stand for another secret.
        self._taken: set[str] = set()

    def mask(self) -> Mask:
        """For all that has been noticed, and the environment's secrets."""
        return Mask([*self.values.values(), *secret_variables(self._env)])

    def notice(self, data: object) -> None:
        """Note the secrets in the data: in URLs, headers, bodies and commands, and the variables that stand for one."""
        self._taken.update(references(data))
        self._walk(data, self._noticed)

    def conceal(self, data: object, known: Iterable[str] = ()) -> object:
        """Swap out the data's own secrets, those noticed before and the `known` ones, wherever they stand."""
        known = {secret for secret in known if secret and not references(secret)}
        for secret in known:
            self.token_for(secret)
        self.notice(data)
        if not self._search.longest and not self.values:
            return data

        def concealed(node: object, spans: list[Span]) -> object:
            if isinstance(node, str) or spans:
                return self._concealed(spell(node), spans)
            # A number comes back as text, so it is swapped only where it is surely the secret.
            surely = isinstance(node, Number) and spell(node) in known and len(spell(node)) >= _SHORTEST_NUMBER
            return self.token_for(spell(node)) if surely else node

        return self._walk(data, concealed)

    def reveal(self, data: object) -> object:
        return map_text(data, lambda text: render(text, self.values.get)) if self.values else data

    def token_for(self, secret: str) -> str:
        """Note a secret, and give the token that stands for it."""
        if secret not in self._tokens:
            number = len(self.values) + 1
            while (token := f"hidden.{number}") in self.values or token in self._taken:
                number += 1
            self._search_for(self._search, secret)
            self._tokens[secret], self.values[token] = token, str(secret)
        return f"{{{self._tokens[secret]}}}"

    def _walk(
        self, node: object, change: Callable[[object, list[Span]], object], name: str = "", section: str = ""
    ) -> object:
        """A copy in which each value is changed, given its secrets. `section` is the one of _SECTIONS that it is in."""
        key = name.strip().lower()
        if key in _NAMING_KEYS and not section and not isinstance(node, Mapping) and "://" not in str(node):
            return node
        if isinstance(node, Mapping):
            section = section or (key if key in _SECTIONS else "")
            return {each: self._walk(item, change, str(each), section) for each, item in node.items()}
        if isinstance(node, list | tuple):
            if key not in _COMMAND_KEYS or any(isinstance(item, Mapping | list) for item in node):
                return [self._walk(item, change, name, section) for item in node]
            from watchtui._core.secrets.commands import in_argv

            found = zip(node, in_argv([spell(item) for item in node]), strict=True)
            return [change(item, self._in_command(spell(item), secrets)) for item, secrets in found]
        if section == "headers" and is_secret_header(key, value := spell(node).strip()) and not references(value):
            return change(value, self._typed(value, [(0, len(value))]))
        if not isinstance(node, str):
            return change(node, [])
        if key in _COMMAND_KEYS:
            from watchtui._core.secrets.commands import in_script

            return change(node, self._in_command(node, in_script(node)))
        if section in _FIELD_KEYS and holds_secret(name, node):
            return change(node, self._typed(node, [(0, len(node))]))
        spans = [*credentials_in(node), *in_query(node), *(in_fields(node) if key == "body" else ())]
        return change(node, self._typed(node, spans))

    def _in_command(self, text: str, secrets: Iterable["TypedSecret"]) -> list[Span]:
        spans = [span for span in credentials_in(text) if not text.startswith(("$(", "${", "`"), span[0])]
        for secret in secrets:
            self._note_variables(secret.value)
            if not secret.computed and self._typed(secret.value, [(0, len(secret.value))]):
                spans.append((secret.start, secret.end))
                self.token_for(secret.value)  # the program may print it, which is without the shell's escapes
        return self._typed(text, spans)

    def _typed(self, text: str, spans: Iterable[Span]) -> list[Span]:
        """Those that hold a secret itself, and not the name of one."""
        typed = []
        for start, end in spans:
            self._note_variables(value := text[start:end])
            variable = _SHELL_VARIABLE.fullmatch(value)
            if not (references(value) or TOKEN.fullmatch(value) or (variable and variable[1] in self._env)):
                typed.append((start, end))
        return typed

    def _note_variables(self, secret: str) -> None:
        """A variable that stands in a secret's place is one, whatever its name."""
        if (variable := _SHELL_VARIABLE.fullmatch(secret)) and not is_switch(value := self._env.get(variable[1], "")):
            self.token_for(value)

    def _noticed(self, node: object, spans: list[Span]) -> object:
        text = spell(node) if spans or isinstance(node, str) else ""
        typed = dict.fromkeys(text[start:end] for start, end in spans)
        if len(typed) > _MAX_IN_ONE_TEXT:  # each one costs a search of the text
            raise Refusal(f"one value holds more passwords than the limit of {_MAX_IN_ONE_TEXT}")
        for secret in typed:
            self.token_for(secret)
        for token in tokens(text):  # kept, so that a new runner masks it before it has filled it in
            if token.startswith("env.") and len(value := self._env.get(token.removeprefix("env."), "")) >= SHORT:
                self.token_for(value)
        return node

    def _concealed(self, text: str, spans: list[Span]) -> str:
        """Tokens stay whole, also where the password is `secret`, `hidden` or `poll`."""
        if not (spans := [*spans, *self._search.spans(text)]):
            return text
        found = list(TOKEN.finditer(text))
        kept = {at for token in found if references(token[0]) for at in range(*token.span())}
        inside = {at for token in found for at in range(*token.span(1))}
        clear = (span for span in spans if kept.isdisjoint(range(*span)) and not inside.issuperset(range(*span)))
        return replace_spans(text, clear, self.token_for, len(text))

    @cached_property
    def _tokens(self) -> dict[str, str]:
        return {value: token for token, value in self.values.items()}

    @cached_property
    def _search(self) -> SecretSearch:
        search = SecretSearch()
        for value in (*self.values.values(), *secret_variables(self._env)):
            self._search_for(search, value)
        return search

    @staticmethod
    def _search_for(search: SecretSearch, secret: str) -> None:
        if secret:
            search.add(secret)
        if " " in secret and (scheme := _SCHEME.match(secret)):
            search.add(secret[scheme.end() :])
