"""Fields that come and go with the target: a tool's arguments, or a definition's variables."""

from collections.abc import Mapping
from typing import NamedTuple

from textual.containers import Vertical
from textual.widget import AwaitMount

from watchtui._ui.form.widgets.entry import Completer
from watchtui._ui.form.widgets.field import Field


class Question(NamedTuple):
    """How one of the fields asks for its value."""

    label: str
    help: str
    placeholder: str
    secret: bool = False
    complete: Completer | None = None


class NamedFields(Vertical):
    """A field for each name that is asked for. What was typed outlives its field, and is there if it comes back."""

    def __init__(self, typed: Mapping[str, str]) -> None:
        super().__init__()
        self.fields: dict[str, Field] = {}
        self._typed = dict(typed)
        self._asked: Mapping[str, Question] = {}
        self._mounting: AwaitMount | None = None

    def ask(self, questions: Mapping[str, Question], answers: Mapping[str, str] | None = None) -> None:
        """`answers` replace what was typed."""
        if questions == self._asked and not answers:
            return
        self._typed |= {name: field.entry.text for name, field in self.fields.items()} | dict(answers or {})
        self._asked, self.fields = questions, {}
        for name, (label, help, placeholder, secret, complete) in questions.items():
            self.fields[name] = Field(label, help, [self._typed.get(name, "")], secret=secret, complete=complete)
            self.fields[name].suggest(placeholder)
        for old in self.children:
            old.display = False  # so that Tab passes it over until it has gone
        self.remove_children()
        self._mounting = self.mount_all(self.fields.values())

    async def mounted(self) -> None:
        if self._mounting:
            await self._mounting

    def answers(self) -> dict[str, str]:
        return {name: text for name, field in self.fields.items() for text in field.texts}
