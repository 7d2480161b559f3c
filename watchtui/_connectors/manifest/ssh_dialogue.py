"""A tool's `ssh:` block: what to type at an appliance, and how to tell that it went well."""

import re
from dataclasses import dataclass, field, replace

from watchtui._core.errors import Refusal
from watchtui._core.parsing.fields import Fields, duration, listed, named, switch, text, under
from watchtui._core.text.patterns import compile_pattern
from watchtui._core.text.templates import TOKEN, Lookup, render, render_shell, tokens

DEFAULT_TIMEOUT = 60.0

# Manifests count on these flags: `\(y/n\)` must find "(y/N)", and `^Usage:` the start of any line.
_FLAGS = "(?im)"
_ANY_PROMPT = r"[#$%>][ \t]*$"
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class AutoAnswer:
    """One `auto_answer`: a regex for a question, and the text to type in reply."""

    match: str
    send: str = field(repr=False)


@dataclass(frozen=True, slots=True)
class Dialogue:
    """A parsed `ssh:` block."""

    commands: tuple[str, ...] = field(repr=False)
    prompt: str
    answers: tuple[AutoAnswer, ...]
    done_when: str | None
    fail_when: str | None
    capture: dict[str, str]
    success_on_close: bool
    timeout_sec: float
    # A timeout that depends on the arguments. `fill` turns it into `timeout_sec`.
    timeout_template: str | None = None

    @property
    def tokens(self) -> set[str]:
        return set(tokens([self.commands, [answer.send for answer in self.answers], self.timeout_template]))

    def fill(self, lookup: Lookup) -> "Dialogue":
        """With its tokens filled in. Raises Refusal for a value that would be more than text to a terminal."""

        def typed(token: str) -> str | None:
            value = lookup(token)
            if value is None:
                return "" if token.startswith(("args.", "settings.")) else None
            if _CONTROL.search(value):
                raise Refusal(f"{{{token}}} holds a line break or a control character, which could start a command")
            return value

        def command(template: str) -> str:
            if TOKEN.fullmatch(template):
                return render(template, typed)
            # An option that isn't set leaves no word behind.
            unset = TOKEN.sub(lambda token: "" if typed(token[1]) == "" else token[0], template)
            return render_shell(unset, typed)

        return replace(
            self,
            commands=tuple(map(command, self.commands)),
            answers=tuple(replace(answer, send=render(answer.send, typed)) for answer in self.answers),
            timeout_sec=self.timeout_for(typed),
        )

    def timeout_for(self, lookup: Lookup) -> float:
        """The time limit of a call with these arguments. Raises Refusal."""
        spelled = render(self.timeout_template or "", lambda token: lookup(token) or "")
        with under("timeout_sec"):
            return duration(spelled) if spelled.strip() else self.timeout_sec


def read_dialogue(node: object) -> Dialogue:
    """Raises Refusal."""
    fields = Fields(node)
    timeout = fields.get("timeout_sec", text)
    template = timeout if timeout and TOKEN.search(timeout) else None
    commands = fields.get("commands", listed(text), ())
    return Dialogue(
        commands=tuple(line for command in commands for line in command.strip().splitlines() or [""]),
        prompt=fields.get("prompt_regex", _pattern, _ANY_PROMPT),
        answers=fields.get("auto_answer", listed(_answer), ()),
        done_when=fields.get("done_when", _pattern),
        fail_when=fields.get("fail_when", _pattern),
        capture=fields.get("capture", named(_pattern)) or {},
        success_on_close=fields.get("success_on_close", switch, False),
        timeout_sec=DEFAULT_TIMEOUT if template else fields.get("timeout_sec", duration, DEFAULT_TIMEOUT),
        timeout_template=template,
    )


def _answer(node: object) -> AutoAnswer:
    fields = Fields(node)
    return AutoAnswer(fields.need("match", _pattern), fields.need("send", text))


def _pattern(node: object) -> str:
    if not (source := text(node)):
        raise Refusal("an empty regex would match anything; leave the key out")
    compile_pattern(source)
    return _FLAGS + source
