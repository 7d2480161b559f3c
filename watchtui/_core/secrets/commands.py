"""Finding the secrets that were typed into a command: in its flags, its variables, and the scripts in it."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import NamedTuple

from watchtui._core.secrets.places import Span, in_fields, in_query, is_secret_header
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.secret_names import holds_secret, is_switch, names_secret

# The options that take a password in one program, and something else in others. Each is matched against an argument
# and the next one, with a NUL between them, and its group is the secret.
_USER_AND_PASSWORD = r"(?![0-9]+:[0-9]+(?:\0|\Z))(?:[^:\0]*:([^\0]+)|([^:\0]{16,}):)"
_OPTIONS = {
    "curl": rf"(?:-[fsSLkvi]*[uU]\0?|--(?:proxy-)?user[=\0]){_USER_AND_PASSWORD}"
    r"|(?:--oauth2-bearer\0|(?:-b|--cookie)\0(?=.*=))([^\0]+)",
    "http https xh": rf"(?:-a\0?|--auth[=\0]){_USER_AND_PASSWORD}",
    "mysql mysqldump mysqladmin mysqlcheck mysqlimport mysqlsh mariadb mariadb-dump mariadb-admin 7z": r"-p([^\0]+)",
    "sshpass login mongo mongosh mongodump mongorestore cqlsh": r"-p\0?([^\0]+)",
    "redis-cli valkey-cli": r"-a\0([^\0]+)",
    "sqlcmd bcp ipmitool mosquitto_pub mosquitto_sub zip unzip": r"-P\0?([^\0]+)",
    "ldapsearch ldapadd ldapmodify ldapwhoami": r"-w\0?([^\0]+)",
    "smbclient": r"(?:-U\0?|--user[=\0])[^%\0]*%([^\0]+)",
    "openssl": r"-pass(?:in|out|word)?\0pass:([^\0]+)",
}
_OPTION_OF = {program: option for programs, option in _OPTIONS.items() for program in programs.split()}
# A command with none of these is not worth taking apart.
_HINTS = ("pass", "pw", "token", "secret", "key", "auth", "cookie", "?", "sudo", "identified", *_OPTION_OF)
# After one of these, `mysql` is the name of a host or a container.
_BEFORE_NAMES = ("ssh", "--name", "--host", "-h")
# Their `--password` only asks for a prompt, and their `--secret` takes a name.
_PROMPTING = ("psql", "pg_", "mysql", "mariadb", "createdb", "dropdb", "vacuumdb")
_NAMING_SECRETS = ("docker", "podman", "buildah", "gcloud", "kubectl")
_SWITCH = lazy_regex(
    r"--?(?:no|ask|prompt|with|without|skip|use|show|print|gen|generate|require|reset|rotate|check|list|delete)-"
)
_FLAG = lazy_regex(r"--[A-Za-z][\w.-]*|-[A-Za-z][\w.-]{4,}")
_ASSIGNMENT = lazy_regex(r"(?:--?[\w-]+=)??(-[\w.-]+|[A-Z_][A-Z0-9_]*)=")
_HEADER = lazy_regex(r"(?:-H\0?|--header[=\0])([\w-]+): *(?:(?:Bearer|Basic|[Tt]oken) +)?([^\0]+)")
_IN_SQL = lazy_regex(r"\b(?:identified by|(?:user|role|login|with) (?:\S+ )?password) '([^']+)'", re.IGNORECASE)
_READS_PASSWORD = ("--password-stdin", "--with-token")
# What is quoted after one of these is a script, even if it begins as `PGPASSWORD=X psql` does.
_RUNS_SCRIPT = lazy_regex(r"(?:.*/)?(?:ssh|eval|watch|tmux)|-[a-z]{0,3}c|--command")
# What is quoted after one of these is prose, in which the word after `--token` is no token.
_TAKES_PROSE = ("echo", "printf", "logger", "grep", "-m", "--message", "#")
_PIECE = lazy_regex(
    r"""(?P<gap>[ \t]+|\\\n) | (?P<end>[\n;|&()]+) | (?P<comment>(?<!\S)\#[^\n]*) | (?P<redirection>[<>]+&?)
      | '(?P<single>[^']*+)' | "(?P<double>(?:[^"\\]|\\.)*+)" | \\(?P<escaped>.)
      | (?P<bare>\$\([^()]*+\) | `[^`]*+` | [^\s'"\\;|&()<>$`]+ | .)""",
    re.VERBOSE | re.DOTALL,
)
_IN_DOUBLE_QUOTES = lazy_regex(r'\\([$`"\\])|([^\\]+|\\)')
_SUBSTITUTION = lazy_regex(r"(?<=\$)\([^()]*+\)|`[^`]*+`")
_MAX_DEPTH = 4


class TypedSecret(NamedTuple):
    """A secret, and where it is written."""

    start: int
    end: int
    # As the program gets it, without the shell's quotes and escapes.
    value: str
    # The shell computes it, as it does `$TOKEN` and `$(cat token)`, so the text itself is no secret.
    computed: bool = False


class _Word:
    """An argument without its quotes, which knows where each of its characters was written."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self.places: list[int] = []
        # For each character, the quote that it stands in: ' or ", or a space for none.
        self.quotes: list[str] = []
        # The indexes of the characters that follow a backslash.
        self.escaped: set[int] = set()

    def add(self, text: str, start: int, quote: str, *, escaped: bool = False) -> "_Word":
        if escaped:
            self.escaped.add(len(self.places))
        self._pieces.append(text)
        self.places += range(start, start + len(text))
        self.quotes += quote * len(text)
        return self

    @cached_property
    def text(self) -> str:
        return "".join(self._pieces)

    def as_written(self, secret: TypedSecret) -> TypedSecret:
        """The same secret, with its place in the text that this word is a part of."""
        first, last = self.quotes[secret.start], self.quotes[secret.end - 1]
        # A quote that opens or closes inside the secret is taken with its partner.
        opens = first not in (last, " ") and self.quotes[secret.start - 1 : secret.start] != [first]
        closes = last not in (first, " ") and self.quotes[secret.end : secret.end + 1] != [last]
        escaped = secret.start in self.escaped
        computed = secret.computed or (first != "'" and not escaped and self.text[secret.start] in "$`")
        start, end = self.places[secret.start] - escaped - opens, self.places[secret.end - 1] + 1 + closes
        return TypedSecret(start, end, secret.value, computed)


@lru_cache(maxsize=16)
def in_script(script: str, depth: int = 0, prose: bool = False) -> tuple[TypedSecret, ...]:
    """The secrets of shell text."""
    if depth > _MAX_DEPTH or not _has_hint(script):
        return ()
    commands = _commands(script)
    found = [words[at].as_written(secret) for words in commands for at, secret in _in_command(words, depth, prose)]
    for before, words in pairwise(commands):
        texts = [word.text for word in words]
        if before[0].text in ("echo", "printf") and (texts[:2] == ["sudo", "-S"] or set(texts) & set(_READS_PASSWORD)):
            found.append(before[-1].as_written(TypedSecret(0, len(before[-1].text), before[-1].text)))
    return tuple(found)


def in_argv(argv: Sequence[str]) -> list[list[TypedSecret]]:
    """The secrets of each argument."""
    found: list[list[TypedSecret]] = [[] for _ in argv]
    if _has_hint(" ".join(argv)):
        for at, secret in _in_command([_Word().add(each, 0, "'") for each in argv], 0, prose=False):
            found[at].append(secret)
    return found


def _has_hint(text: str) -> bool:
    text = text.lower()
    return any(hint in text for hint in _HINTS)


def _commands(script: str) -> list[list[_Word]]:
    commands = [[_Word()]]
    for piece in _PIECE.finditer(script):
        words, kind = commands[-1], piece.lastgroup or ""
        if kind == "gap":
            words.append(_Word())
        elif kind == "end":
            commands.append([_Word()])
        elif kind == "redirection":
            words += [_Word().add(piece[0], piece.start(), " "), _Word()]
        elif kind == "comment":
            commands.append([_Word().add("#", piece.start(), " "), _Word().add(piece[0][1:], piece.start() + 1, "'")])
        elif kind == "double":
            for part in _IN_DOUBLE_QUOTES.finditer(script, *piece.span(kind)):
                words[-1].add(part[1] or part[2], part.start(1 if part[1] else 2), '"', escaped=bool(part[1]))
        else:
            words[-1].add(piece[kind], piece.start(kind), "'" if kind == "single" else " ", escaped=kind == "escaped")
    return [kept for words in commands if (kept := [word for word in words if word.places])]


def _in_command(words: Sequence[_Word], depth: int, prose: bool) -> Iterator[tuple[int, TypedSecret]]:
    """Each secret, with the index of its word. A program may stand anywhere, as in `docker exec db mysql -pX`."""
    texts = [word.text for word in words]
    programs = {text.rpartition("/")[2] for text in texts}
    prompts = any(program.startswith(_PROMPTING) for program in programs)
    program, runs_script, takes_prose = "", False, prose
    for at, (text, following) in enumerate(pairwise([*texts, ""])):
        is_script = runs_script and " " in text and words[at].quotes[0] != " "
        spans = [] if is_script else list(_in_word(text))
        if not spans and (" " in text or "\n" in text):
            for inner in in_script(text, depth + 1, takes_prose and not is_script):
                yield at, inner
        for call in _SUBSTITUTION.finditer(text):
            for inner in in_script(call[0][1:-1], depth + 1):
                yield at, inner._replace(start=call.start() + 1 + inner.start, end=call.start() + 1 + inner.end)
        spans += (found.span(1) for found in _IN_SQL.finditer(text))
        pair = f"{text}\0{following}"
        if program and (option := re.match(_OPTION_OF[program], pair)):
            if not re.fullmatch(r"[0-9.]+(:[0-9]+)+", option[option.lastindex or 0]):  # that is a published port
                spans.append(option.span(option.lastindex or 0))
            program = "" if program == "sshpass" else program  # a later -p is ssh's
        elif (header := _HEADER.match(pair)) and is_secret_header(header[1], header[2]):
            spans.append(header.span(2))
        elif not prose and _takes_secret(text, following) and not (prompts and text == "--password"):
            spans.append((len(text) + 1, len(pair)))
        if text.partition("=")[0] == "--secret" and not programs.isdisjoint(_NAMING_SECRETS):
            spans = []
        for start, end in spans:
            shift = len(text) + 1 if start > len(text) else 0
            if not is_switch(pair[start:end]):
                yield at + bool(shift), TypedSecret(start - shift, end - shift, pair[start:end])
        name = text.rpartition("/")[2]
        if name == "ssh" or (name in _OPTION_OF and (at == 0 or texts[at - 1] not in _BEFORE_NAMES)):
            program = name if name in _OPTION_OF else ""
        runs_script |= bool(_RUNS_SCRIPT.fullmatch(text))
        takes_prose |= text in _TAKES_PROSE


def _in_word(text: str) -> Iterator[Span]:
    if (assignment := _ASSIGNMENT.match(text)) and names_secret(assignment[1]):
        if _is_secret(assignment[1], text[assignment.end() :]):
            yield assignment.end(), len(text)
    elif text.startswith(("{", "[")) or not re.match(r"[^=\s]*+\s", text):
        yield from in_fields(text)
        yield from in_query(text)


def _takes_secret(flag: str, value: str) -> bool:
    is_argument = not value.startswith(("-", "<", ">"))
    return is_argument and bool(_FLAG.fullmatch(flag)) and not _SWITCH.match(flag) and _is_secret(flag, value)


def _is_secret(name: str, value: str) -> bool:
    """A small number under the name `pass` counts an encoder's passes, or tests."""
    return holds_secret(name, value) and not (name.lower().endswith("pass") and len(value) < 3 and value.isdigit())
