"""The structure of POSIX shell text: where its commands, pipelines and substitutions are.

The commonest of bash's additions are understood too, since /bin/sh or a login shell may be bash.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

_BLANKS = re.compile(r"(?:[ \t]|\\\n)*(?:#[^\n]*)?")
_OPERATOR = re.compile(r"(?P<redirection>\d*(?:<<<|<<-?|[<>]&|>>|>\||<>|[<>](?!\()))|&&|\|[|&]|;;&?|;&|[;&|()\n]")
_PLAIN = re.compile(r"""[^ \t\n;&|()<>{}\\'"`$]+""")
_ANSI_QUOTES = re.compile(r"\$'(?:[^\\']|\\.)*'", re.DOTALL)
_BACKTICKS = re.compile(r"`((?:[^\\`]|\\.)*)`", re.DOTALL)
_LIST_ENDS = ("", ")", "}", ";;", ";;&", ";&", "then", "elif", "else", "fi", "do", "done", "esac")


class ShellSyntaxError(Exception):
    """The text is not shell text that can be understood here. The message says what was met."""


@dataclass(slots=True)
class ShellCommand:
    """A simple or a compound command, with its redirections."""

    start: int
    end: int = 0
    # A simple command's, as they are typed.
    words: list[str] = field(default_factory=list)
    # A compound command's first word: "if", "(", "for". A function's definition has "function".
    keyword: str = ""
    # What `if`, `while` and `until` test, and the other lists inside it.
    conditions: list["Script"] = field(default_factory=list)
    bodies: list["Script"] = field(default_factory=list)
    # The `$(...)` and backticks in its words.
    substitutions: list["Script"] = field(default_factory=list)


class Pipeline(NamedTuple):
    """One command, or several that are joined by `|`."""

    parts: list[ShellCommand]
    negated: bool


class AndOr(NamedTuple):
    """Pipelines that are joined by `&&` and `||`."""

    start: int
    pipelines: list[Pipeline]
    # Those between the pipelines, each with its position.
    operators: list[tuple[str, int]]
    # The position of its `&`, if it has one.
    background: int | None

    @property
    def end(self) -> int:
        return self.pipelines[-1].parts[-1].end


Script = list[AndOr]


class _Token(NamedTuple):
    """A word or an operator. The text is empty at the end of the script."""

    text: str
    start: int
    end: int
    is_word: bool = False
    is_redirection: bool = False
    substitutions: tuple[Script, ...] = ()


def parse_shell(text: str) -> Script:
    """Raises ShellSyntaxError."""
    try:
        return _ShellParser(text, 0, len(text)).script_until("")
    except RecursionError:
        raise ShellSyntaxError("it is nested too deeply") from None


def commands_in(script: Script) -> Iterator[ShellCommand]:
    """At any depth."""
    for command in (part for each in script for pipeline in each.pipelines for part in pipeline.parts):
        yield command
        for inner in (*command.conditions, *command.bodies, *command.substitutions):
            yield from commands_in(inner)


class _ShellParser:
    """Recursive descent, with one token of lookahead that is read only when it is needed."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self._text, self._end = text, end
        self._position = self._taken_to = start
        self._next: _Token | None = None
        # The last lines of the here-documents that begin after the next newline, as regexes.
        self._delimiters: list[str] = []

    def script_until(self, closer: str) -> Script:
        script = self._list()
        self._expect(closer)
        return script

    def _list(self) -> Script:
        script: Script = []
        while self._after_newlines().text not in _LIST_ENDS:
            start, pipelines, operators = self._peek().start, [self._pipeline()], []
            while self._peek().text in ("&&", "||"):
                operators.append(self._take()[:2])
                pipelines.append(self._pipeline())
            separator = self._take() if self._peek().text in (";", "&", "\n") else None
            background = separator.start if separator and separator.text == "&" else None
            script.append(AndOr(start, pipelines, operators, background))
            if separator is None:
                break
        return script

    def _pipeline(self) -> Pipeline:
        self._after_newlines()
        negated, parts = self._accept("!"), [self._command()]
        while self._accept("|"):
            self._after_newlines()
            parts.append(self._command())
        return Pipeline(parts, negated)

    def _command(self) -> ShellCommand:
        first = self._peek()
        command = ShellCommand(first.start)
        if first.text in _LIST_ENDS or not (first.is_word or first.is_redirection or first.text == "("):
            raise self._unexpected()
        if first.text in ("(", "{", "if", "while", "until", "for", "case", "function", "[["):
            self._compound(command, self._take().text)
        while (token := self._peek()).is_redirection or (token.is_word and not command.keyword):
            if token.is_word:
                command.words.append(self._word_of(command))
            else:
                self._redirection(command)
        if len(command.words) == 1 and self._peek().text == "(":
            command.words.clear()
            self._function(command)
        command.end = self._taken_to
        return command

    def _compound(self, command: ShellCommand, keyword: str) -> None:
        command.keyword = keyword
        match keyword:
            case "(" | "{":
                command.bodies.append(self.script_until(")" if keyword == "(" else "}"))
            case "if":
                while not command.bodies or self._accept("elif"):
                    command.conditions.append(self.script_until("then"))
                    command.bodies.append(self._list())
                if self._accept("else"):
                    command.bodies.append(self._list())
                self._expect("fi")
            case "while" | "until":
                command.conditions.append(self.script_until("do"))
                command.bodies.append(self.script_until("done"))
            case "for":
                self._word_of(command)
                if self._after_newlines().text == "in":
                    while self._peek().is_word:
                        self._word_of(command)
                self._accept(";")
                self._after_newlines()
                self._expect("do")
                command.bodies.append(self.script_until("done"))
            case "case":
                self._case(command)
            case "function":
                self._word_of(command)
                self._function(command)
            case "[[":
                while self._peek().text not in ("]]", ""):
                    command.substitutions += self._take().substitutions
                self._expect("]]")

    def _case(self, command: ShellCommand) -> None:
        self._word_of(command)
        self._after_newlines()
        self._expect("in")
        while self._after_newlines().text != "esac":
            self._accept("(")
            self._word_of(command)
            while self._accept("|"):
                self._word_of(command)
            self._expect(")")
            command.bodies.append(self._list())
            if not any(map(self._accept, (";;", ";;&", ";&"))):
                break
        self._expect("esac")

    def _function(self, command: ShellCommand) -> None:
        command.keyword = "function"
        if self._accept("("):
            self._expect(")")
        start = self._after_newlines().start
        command.bodies.append([AndOr(start, [Pipeline([self._command()], False)], [], None)])

    def _redirection(self, command: ShellCommand) -> None:
        operator, target = self._take().text.lstrip("0123456789"), self._word_of(command)
        if operator in ("<<", "<<-"):
            self._delimiters.append(r"\t*" * (operator == "<<-") + re.escape(re.sub(r"""['"\\]""", "", target)))

    def _word_of(self, command: ShellCommand) -> str:
        if not self._peek().is_word:
            raise self._unexpected()
        command.substitutions += (token := self._take()).substitutions
        return token.text

    def _after_newlines(self) -> _Token:
        while self._accept("\n"):
            pass
        return self._peek()

    def _accept(self, text: str) -> bool:
        if is_next := self._peek().text == text:
            self._take()
        return is_next

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            raise self._unexpected()

    def _unexpected(self) -> ShellSyntaxError:
        text = self._peek().text
        return ShellSyntaxError(f'"{text[:20]}" is out of place' if text.strip() else "a line ends too soon")

    def _take(self) -> _Token:
        token, self._next = self._peek(), None
        self._taken_to = token.end
        return token

    def _peek(self) -> _Token:
        self._next = self._next or self._read_token()
        return self._next

    def _read_token(self) -> _Token:
        self._match(_BLANKS)
        start, substitutions = self._position, list[Script]()
        if not self._skip_arithmetic("((", substitutions):
            if operator := self._match(_OPERATOR):
                if operator[0] == "\n":
                    self._skip_documents()
                return _Token(operator[0], start, operator.end(), is_redirection=bool(operator["redirection"]))
            self._skip_word(substitutions)
        text = self._text[start : self._position]
        return _Token(text, start, self._position, is_word=bool(text), substitutions=tuple(substitutions))

    def _skip_documents(self) -> None:
        for delimiter in self._delimiters:
            last = re.compile(f"^{delimiter}$", re.MULTILINE).search(self._text, self._position, self._end)
            self._position = last.end() if last else self._end
        self._delimiters.clear()

    def _skip_word(self, found: list[Script]) -> None:
        while self._position < self._end:
            if self._skip_text("<(") or self._skip_text(">("):
                self._inner_script()
            elif self._text[self._position - 1 : self._position + 1] == "=(":  # an array
                self._skip_text("(")
                self._skip_to(")", found)
            elif self._text[self._position] in " \t\n;&|()<>":
                return
            else:
                self._skip_piece(found, quoted=False)

    def _skip_to(self, closer: str, found: list[Script], *, quoted: bool = False) -> None:
        while not self._skip_text(closer):
            if self._position >= self._end:
                raise ShellSyntaxError(f"a closing {closer} is missing")
            if closer == ")" and self._skip_text("("):
                self._skip_to(")", found)
            else:
                self._skip_piece(found, quoted=quoted)

    def _skip_piece(self, found: list[Script], *, quoted: bool) -> None:
        """Pass one quotation, expansion or run of plain characters."""
        if self._match(_PLAIN) or self._skip_arithmetic("$((", found) or (not quoted and self._match(_ANSI_QUOTES)):
            return
        if self._skip_text("$("):
            found.append(self._inner_script())
        elif self._skip_text("${"):
            self._skip_to("}", found, quoted=quoted)
        elif self._skip_text('"'):
            self._skip_to('"', found, quoted=True)
        elif not quoted and self._skip_text("'"):
            if not (after := self._text.find("'", self._position, self._end) + 1):
                raise ShellSyntaxError("a closing ' is missing")
            self._position = after
        elif backticks := self._match(_BACKTICKS):
            if not re.search(r'\\[\\`$"]', backticks[1]):  # these escapes are undone before the shell reads the rest
                found.append(_ShellParser(self._text, *backticks.span(1)).script_until(""))
        else:
            self._position = min(self._position + 1 + (self._text[self._position] == "\\"), self._end)

    def _skip_arithmetic(self, opener: str, found: list[Script]) -> bool:
        """`((a | b) && c)` is none."""
        start, inside = self._position, list[Script]()
        if not self._skip_text(opener):
            return False
        self._skip_to(")", inside)
        if is_arithmetic := self._skip_text(")"):
            found += inside
        else:
            self._position = start
        return is_arithmetic

    def _inner_script(self) -> Script:
        inner = _ShellParser(self._text, self._position, self._end)
        script = inner.script_until(")")
        self._position = inner._position
        return script

    def _skip_text(self, text: str) -> bool:
        is_next = self._text.startswith(text, self._position, self._end)
        self._position += len(text) * is_next
        return is_next

    def _match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._position, self._end):
            self._position = found.end()
        return found
