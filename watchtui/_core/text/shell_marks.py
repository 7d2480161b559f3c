"""What a poll must know of `strict_shell.py` without loading it, since most have no pipeline."""

from watchtui._core.text.lazy_regex import lazy_regex

# A poll prints this and an exit code on stderr, when an earlier part has failed and said something there.
FAILURE_MARK = "watchtui-part-failed:"

_AS_TYPED = lazy_regex(r"\s*set \+e[ \t]*[;\n]\s*")


def as_typed(text: str) -> str | None:
    """The rest of a text that begins with `set +e`, which asks for the shell's own rules."""
    return text[start.end() :] if (start := _AS_TYPED.match(text)) else None
