"""The project's own regexes, compiled when first used. A command needs few of them, and all would slow its start."""

import re
from typing import cast


class _LazyPattern:
    """Stands in for a compiled pattern, and keeps each of its attributes once that has been asked for."""

    def __init__(self, source: str, flags: int) -> None:
        self.pattern, self._flags = source, flags

    def __getattr__(self, name: str) -> object:
        setattr(self, name, found := getattr(re.compile(self.pattern, self._flags), name))
        return found


def lazy_regex(source: str, flags: int = 0) -> re.Pattern[str]:
    """Call the result's own methods: the functions of `re` don't take it for a pattern."""
    return cast(re.Pattern[str], _LazyPattern(source, flags))
