"""The order of version strings."""

from dataclasses import dataclass, field

from watchtui._core.text.lazy_regex import lazy_regex

# At the place where two versions part: 1.2-rc1 < 1.2 < 1.2p1 < 1.2.1.
_PRERELEASE, _END, _WORD, _NUMBER = range(4)
_PRERELEASE_WORDS = frozenset({"alpha", "beta", "rc", "dev", "pre", "snapshot"})
_RUN = lazy_regex(r"(\.?)([0-9]+)|([^\W\d_]+)")
_LEADING_V = lazy_regex(r"\Av(?![^\W\d_])")


@dataclass(frozen=True, repr=False)
class Version:
    """A version string, with the key that orders it."""

    key: tuple[tuple[int, int, str], ...]
    text: str = field(compare=False)


def parse_version(text: str) -> Version | None:
    """None for text with no digit."""
    key: list[tuple[int, int, str]] = []
    zeros = 0  # ".0"s that count only if a number follows, so that 2.0.0-rc1 comes before 2.0
    has_digit = False
    for dot, digits, word in _RUN.findall(_LEADING_V.sub("", text.strip().lower())):
        number = digits.lstrip("0")
        if word:
            key.append((_PRERELEASE if word in _PRERELEASE_WORDS else _WORD, 0, word))
            zeros = 0
        elif dot and not number and has_digit:
            zeros += 1
        else:
            # Length and then digits is numeric order, with no limit on size.
            key += [(_NUMBER, 0, "")] * zeros + [(_NUMBER, len(number), number)]
            zeros, has_digit = 0, True
    return Version((*key, (_END, 0, "")), text) if has_digit else None
