"""Which field completes what: tools, saved definitions, paths, and the names in a condition."""

import re
from collections.abc import Callable, Sequence

from watchtui._core.parsing.option import Option
from watchtui._ui.form.completing import complete_tool
from watchtui._ui.form.paths import Folders, PathIn
from watchtui._ui.form.target_guess import TargetGuess, TargetGuesser
from watchtui._ui.form.widgets.entry import Completer

CONDITIONS = ("until", "fail_when")

Words = Callable[[str], tuple[Sequence[str], int]]


class Completers:
    """The completer of each field."""

    def __init__(
        self, guesser: TargetGuesser, folders: Folders, guess: Callable[[str], TargetGuess], names: Words
    ) -> None:
        """`guess` says what a text in Target would stand for, and `names` completes a condition."""
        self._guesser, self._folders, self._guess, self._names = guesser, folders, guess, names
        self.target = Completer(self._target_words, lambda typed: folders.load(self._path_in_target(typed)))
        self.values = self._for_path(
            lambda typed: found[1] if (found := re.search("(?:^|,) *@([^,]+)$", typed)) else ""
        )

    def for_option(self, option: Option) -> Completer | None:
        if option.key in CONDITIONS:
            return Completer(self._names)
        return self._for_path(str) if option.metavar.endswith(("PATH", "FILE")) else None

    def _for_path(self, path_in: PathIn) -> Completer:
        return Completer(
            lambda typed: self._folders.complete(path_in(typed)), lambda typed: self._folders.load(path_in(typed))
        )

    def _target_words(self, typed: str) -> tuple[Sequence[str], int]:
        guess = self._guess(typed)
        if guess.saved:
            return complete_tool(typed, self._guesser.saved)
        tools = complete_tool(guess.target, self._guesser.pollable if guess.guessed or guess.kind == "tool" else ())
        return (
            tools if tools[0] and typed.endswith(guess.target) else self._folders.complete(self._path_in_target(typed))
        )

    def _path_in_target(self, typed: str) -> str | None:
        guess = self._guess(typed)
        if guess.ssh or not typed.endswith(guess.target):
            return None
        if guess.kind in ("file", "log"):
            return guess.target
        # A command's last word, a pid file or a socket. A plain word there is more likely a name.
        word = re.split(r"[\s=<>]", guess.target)[-1] if guess.side_effect else guess.target.removeprefix("unix://")
        return word if "/" in word and "://" not in word else None
