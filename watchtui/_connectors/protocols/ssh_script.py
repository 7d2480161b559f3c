"""Our side of a dialogue: what to type next, and when it is over. No I/O and no clock."""

import re

from watchtui._connectors.manifest.ssh_dialogue import Dialogue
from watchtui._connectors.protocols.ssh_transcript import Transcript
from watchtui._core.reading import Cause
from watchtui._core.text.patterns import search
from watchtui._core.text.printable import cut
from watchtui._targets.failures import Unreadable

# Output arrives in pieces, so a line is taken for a question or a new prompt only once it has stood still.
STILL_SECONDS = 0.25
# A finished line is more often followed by the real question than it is the question.
_LINE_STILL_SECONDS = 1.5
# After `done_when`, the rest of the reply is awaited: it may end half-way through a number that is captured.
_REST_STILL_SECONDS, _REST_SECONDS = 2, 10
# How many lines that were already searched are searched again, for a regex that spans lines.
_OVERLAP = 200

_LEAVING = ("exit", "quit", "logout", "")
_SHORT_CHOICE = re.compile(r"\by\s*/?\s*n\b|[(\[]\s*n\s*/\s*y\b", re.IGNORECASE)
_PROGRESS_BAR = re.compile(r"(?:##|>>>>|[=-]>|[0-9]%)\s*$")


class Script:
    """The state of one dialogue.

    Its methods raise Unreadable when the dialogue has failed, and Overrun when a regex takes too long.
    """

    def __init__(self, dialogue: Dialogue) -> None:
        self.finished = False
        self._dialogue = dialogue
        self._transcript = Transcript()
        self._typed = 0
        self._prompts: set[str] = set()
        self._heard_at = 0.0
        self._done_at: float | None = None
        # The reply lines that have been searched for an ending, and those that came before we last typed.
        self._searched = self._answered = 0

    def hear(self, chunk: str, now: float) -> str | None:
        """Take more output, or none after a pause. Returns a line to type, if it is our turn."""
        if chunk:
            self._heard_at = now
            self._transcript.add(chunk)
            self._judge(now)
        still = now - self._heard_at
        line = self._transcript.open_line.rpartition("\n")[2]
        if line not in self._prompts and (answer := self._answer(line, still)) is not None:
            self._transcript.end_line()
            self._answered = len(self._transcript.replies)
            return answer
        is_back = line in self._prompts and not self._transcript.awaits_echo
        if is_back or (still >= STILL_SECONDS and (line in self._prompts or self._is_new_prompt(line))):
            return self._at_prompt(line)
        if self._done_at is not None:
            self.finished = still >= _REST_STILL_SECONDS or now - self._done_at >= _REST_SECONDS
        return None

    def closed(self) -> None:
        dialogue = self._dialogue
        typed, left = dialogue.commands[: self._typed], dialogue.commands[self._typed :]
        all_typed = self._begun and all(command.lower() in _LEAVING for command in left)
        we_left = not left and bool(typed) and typed[-1].lower() in _LEAVING and not dialogue.done_when
        if self._done_at is None and not (all_typed and (dialogue.success_on_close or we_left)):
            raise Unreadable(Cause.DOWN, f"the connection closed before {self._awaited}")

    def out_of_time(self, limit: str) -> None:
        if self._done_at is None:
            raise Unreadable(Cause.DOWN, f"{limit} passed before {self._awaited}")

    def result(self) -> dict[str, object]:
        transcript = self._transcript
        if transcript.open_line.rpartition("\n")[2] not in self._prompts:
            transcript.end_line()
        shown = "\n".join(transcript.lines)
        found = {name: search(pattern, shown) for name, pattern in self._dialogue.capture.items()}
        captured = {name: match[min(1, len(match.groups()))] for name, match in found.items() if match}
        return {
            "output": "\n".join(transcript.replies).strip("\n"),
            "captured": {name: value for name, value in captured.items() if value is not None},
        }

    @property
    def _begun(self) -> bool:
        """The greeting before the first command says nothing of how the commands went."""
        return self._typed > 0 or not self._dialogue.commands

    @property
    def _awaited(self) -> str:
        all_typed = self._typed == len(self._dialogue.commands)
        what = "done_when matched" if all_typed and self._dialogue.done_when else "a prompt came"
        lines = [*self._transcript.replies[-5:], self._transcript.open_line]
        last = "\n".join(lines).strip().rpartition("\n")[2]
        return f"{what}; the last line was: {cut(last, 2000)}" if last else what

    def _judge(self, now: float) -> None:
        if not self._begun:
            return
        dialogue, replies = self._dialogue, self._transcript.replies
        recent = "\n".join([*replies[max(self._searched - _OVERLAP, 0) :], self._transcript.open_line])
        self._searched = len(replies)
        if dialogue.fail_when and (match := search(dialogue.fail_when, recent)):
            line = recent[recent.rfind("\n", 0, match.start()) + 1 :].strip().partition("\n")[0]
            raise Unreadable(Cause.DOWN, f"fail_when matched: {cut(line, 2000)}", answered=True)
        if dialogue.done_when and self._done_at is None and search(dialogue.done_when, recent):
            self._done_at = now

    def _answer(self, line: str, still: float) -> str | None:
        if still < (STILL_SECONDS if line else _LINE_STILL_SECONDS):
            return None
        unanswered = self._transcript.replies[max(self._answered, len(self._transcript.replies) - 3) :]
        question = line or "\n".join(unanswered).strip().rpartition("\n")[2]
        for answer in self._dialogue.answers if question else ():
            if search(answer.match, question):
                short = answer.send.lower() in ("yes", "no") and _SHORT_CHOICE.search(question)
                return answer.send[0].lower() if short else answer.send
        return None

    def _is_new_prompt(self, line: str) -> bool:
        # A download that pauses after "####" is not waiting for us.
        is_bar = self._prompts and (_PROGRESS_BAR.search(line) or len(line.strip()) == 1)
        return bool(line) and not is_bar and search(self._dialogue.prompt, line) is not None

    def _at_prompt(self, prompt: str) -> str | None:
        self._prompts.add(prompt)
        commands = self._dialogue.commands
        if self._done_at is not None or self._typed == len(commands):
            # What `done_when` waits for may yet come after the prompt.
            self.finished = self._done_at is not None or not self._dialogue.done_when
            return None
        if not self._typed:
            self._transcript.clear()
        command = commands[self._typed]
        self._typed += 1
        self._transcript.typed(command)
        self._answered = len(self._transcript.replies)
        return command
