"""The errors that a user is meant to read. Any other exception that gets as far as a user is a bug."""

from collections.abc import Iterable


class WatchtuiError(Exception):
    """An error for the user. Its text says what is wrong and, where there is one, the remedy."""


class Refusal(WatchtuiError):
    """Bad input. Each caller that it passes through adds what it knows of the place: key, line or file."""

    def __init__(
        self,
        problem: str,
        *,
        key: str | None = None,
        line: int | None = None,
        argument: str | None = None,
        token: str | None = None,
        flag_advice: str | None = None,
    ) -> None:
        super().__init__(problem)
        self.problem = problem
        self.keys: tuple[str, ...] = (key,) if key else ()
        self.line = line
        self.source: str | None = None
        # The tool's argument, or the token (a template's `{name}`, or YAML's `#`), that it is about.
        self.argument, self.token = argument, token
        # A remedy that makes sense only on the command line, so the form leaves it out.
        self.flag_advice = flag_advice

    def __str__(self) -> str:
        place = [self.source, self.line and f"line {self.line}", ".".join(self.keys).replace(".[", "[")]
        return ": ".join([*(part for part in place if part), self.problem]) + (
            f"; {self.flag_advice}" if self.flag_advice else ""
        )


class UsageRefusal(Refusal):
    """The command line is wrong. The message will point to the command's `--help`."""


class UnknownWatch(Refusal):
    """No stored watch has this id."""

    def __init__(self, watch_id: int) -> None:
        super().__init__(f"there is no watch {watch_id}; `watchtui list` shows them all")


class Ambiguous(WatchtuiError):
    """A condition has no safe answer for this reading, so the watch is blocked rather than guessed at."""


class MissingSecret(WatchtuiError):
    """An `{env.NAME}` or `{secret.NAME}` has no value."""


def nearest(word: str, known: Iterable[str]) -> str | None:
    """The known word that `word` is most likely a typo of."""
    from difflib import get_close_matches

    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(word[:100].casefold(), by_folded, n=1)
    return by_folded[close[0]] if close else None


def unknown(what: str, word: str, known: Iterable[str]) -> str:
    """The message for an unknown name. It suggests the nearest known name, or else lists them all."""
    names = list(known)
    if close := nearest(word, names):
        return f'unknown {what} "{word[:100]}"; did you mean "{close}"?'
    return f'unknown {what} "{word[:100]}"' + (f"; the choices are {', '.join(names)}" if names else "")
