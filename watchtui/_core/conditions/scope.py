"""What the names in a condition stand for on one poll."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from watchtui._core.text.formats import JSON, parse_as
from watchtui._core.text.values import UNKNOWN, json_error, parse_json

CONSTANTS = {"true": True, "false": False, "null": None, "True": True, "False": False, "None": None}
BUILT_IN = frozenset({"text", "poll", "reachable", "captured"})

_NOTHING: Mapping[str, Any] = MappingProxyType({})


class Headers(dict[str, object]):
    """A mapping whose keys are lower-case, and are to be looked up in any case."""


class Scope:
    """One reading, or one line of a log. `text` is None if the target was unreadable or its content was not read."""

    __slots__ = (
        "_has_fields",
        "_parse_error",
        "_poll",
        "_unparsed",
        "args",
        "captured",
        "digests",
        "facts",
        "fingerprint",
        "gone",
        "kind",
        "lossy",
        "not_ready",
        "parse",
        "quiet",
        "reachable",
        "rewriting",
        "search_inconclusive",
        "searched",
        "text",
        "unsettled",
    )

    def __init__(
        self,
        text: str | None,
        *,
        reachable: bool | None,
        kind: str | None = None,
        facts: Mapping[str, object] = _NOTHING,
        captured: Mapping[str, str] = _NOTHING,
        args: Mapping[str, object] | None = None,
        gone: bool | None = None,
        not_ready: str | None = None,
        searched: str | None = None,
        quiet: float | None = None,
        lossy: bool = False,
        rewriting: bool = False,
        fingerprint: str | None = None,
        parse: str = JSON,
        unsettled: bool = False,
    ) -> None:
        if kind == "http" and isinstance(headers := facts.get("headers"), Mapping):
            facts = {**facts, "headers": Headers(headers)}
        self.text = None if text is None or rewriting else text.removeprefix("\ufeff").strip()
        # What conditions know as `text`.
        self.searched = self.text if searched is None or self.text is None else searched.strip()
        self.reachable = reachable
        self.kind = kind
        self.facts = facts
        self.captured = captured
        self.args = args
        self.gone = gone
        self.not_ready = not_ready
        self.quiet = quiet
        # Invalid bytes were replaced in the text, and whether that has left a search without an answer.
        self.lossy, self.search_inconclusive = lossy, False
        # The file is blank while it is rewritten, so it has text only for a condition that asks for emptiness.
        self.rewriting = rewriting
        self.fingerprint = fingerprint
        # Of the values that changed() and unchanged() track, so that each is hashed once for a poll.
        self.digests: dict[str, str] = {}
        self.parse = parse
        # The file may be half written, so it has no fields yet.
        self.unsettled = unsettled
        # Not stripped, since the indentation of YAML's first line counts.
        self._unparsed = None if self.text is None or unsettled else text
        self._poll: object = UNKNOWN
        self._has_fields = False
        self._parse_error: str | None = None

    @property
    def poll(self) -> object:
        if self._unparsed is not None:
            self._parse(self._unparsed)
            self._unparsed = None
        return self._poll

    def _parse(self, text: str) -> None:
        try:
            self._poll = parse_json(text) if self.parse == JSON else parse_as(self.parse, text.removeprefix("\ufeff"))
            self._has_fields = True
        except ValueError as error:
            if self.parse == JSON:
                self._poll, self._parse_error = {"_raw": self.text}, json_error(text, error)
            else:  # `poll` stays unknown, or `len(poll) == 1` would hold for any broken list
                self._parse_error = str(error)

    @property
    def has_fields(self) -> bool:
        """Whether the text is valid in its format."""
        return self.poll is not UNKNOWN and self._has_fields

    @property
    def parse_error(self) -> str | None:
        """What is wrong with the text. For JSON, which is tried on any text, only if it is nearly JSON."""
        return None if self.has_fields else self._parse_error

    def not_found_in(self, text: str) -> bool | None:
        """The result of a search for non-ASCII text that found nothing: unknown if it may be in replaced bytes."""
        if not self.lossy or text.isascii():
            return False
        self.search_inconclusive = True
        return None

    def root(self, name: str) -> object:
        """The value that a path starts from: one of `BUILT_IN`, `args`, a function's name, or the facts' prefix."""
        if name == "poll":
            return self.poll
        if name == "text":
            return UNKNOWN if self.searched is None else self.searched
        if name == "reachable":
            return UNKNOWN if self.reachable is None else self.reachable
        if name == "ready":
            return UNKNOWN if self.reachable is None else self.reachable and self.not_ready is None
        if name == "quiet":
            return UNKNOWN if self.quiet is None else self.quiet
        if name == "gone":
            return UNKNOWN if self.gone is None else self.gone
        if name == "captured":
            return UNKNOWN if self.text is None else self.captured
        if name == "args":
            return UNKNOWN if self.args is None else self.args
        return self.facts if name == self.kind else UNKNOWN
