"""The pane beside the fields: what can be typed, what a tool is, and what the target answered."""

from collections.abc import Mapping, Sequence

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content

from watchtui._connectors.manifest.model import Tool
from watchtui._core.text.formats import FORMATS
from watchtui._core.text.plurals import counted
from watchtui._ui.form import placeholders
from watchtui._ui.form.preview.kind_list import KindList
from watchtui._ui.form.preview.sample import Sample
from watchtui._ui.form.preview.tree import ReplyTree
from watchtui._ui.form.saved import Saved
from watchtui._ui.form.target_guess import TargetGuess
from watchtui._ui.form.widgets.caption import Caption
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.text import safe

_NEVER_RUN = {
    "exec": "The form never runs a job. It runs once, when the watch starts.",
    "serve": "The form never runs a server. It starts with the watch, and is left running if that holds.",
    "stream": "The form never runs a stream. It runs from the watch's start to its end.",
    "approve": "The question is asked when the watch starts.",
    "sleep": "Nothing is read. The watch holds after this long.",
}


class Reply(Vertical):
    """The pane that shows the reply, or help while there is none."""

    def __init__(self, glyphs: Glyphs, tools: Mapping[str, Tool], saved: Sequence[str]) -> None:
        super().__init__()
        self._glyphs, self._tools, self._saved = glyphs, tools, saved
        self._heading = Caption(id="heading")
        self._status = Caption(id="status")
        self._table = Caption(id="table")
        self._kinds = KindList()
        self._about = Caption(id="about")
        self.fields = ReplyTree(glyphs)

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._status, self._table, self._kinds, self._about, self.fields)

    def show_waiting(self, guess: TargetGuess) -> None:
        """While the target is being typed."""
        tools = [(name, tool.description) for name, tool in self._tools.items() if name.startswith(guess.target)]
        if guess.saved:
            self._show_saved(guess.saved)
        elif guess.kind in _NEVER_RUN and guess.target:
            self._show("Reply: none before it starts", safe(_NEVER_RUN[guess.kind], "$text-muted"))
        elif tools and not guess.tool and (guess.kind == "tool" or (guess.guessed and len(guess.target) > 1)):
            self._show("Tools", rows=tools, important=False)
        elif not guess.target:
            self._show("A target can be", kinds=True, important=False)
        elif effect := guess.side_effect:
            self.show_side_effect(effect, None, job_advice=guess.kind == "command")
        else:
            self.show_unread("The target is read when you leave the field.", guess.tool)

    def _show_saved(self, saved: Saved) -> None:
        if not saved.problem:
            self._show(f"Saved as {saved.name}", rows=saved.outline, important=False)
        elif saved.name not in self._saved and (like := [name for name in self._saved if name.startswith(saved.name)]):
            self._show("Saved definitions", rows=[(name, "") for name in like], important=False)
        elif self._saved:
            self._show(f"Saved as {saved.name}", safe(saved.problem, "$text-warning"), important=False)
        else:
            advice = "Nothing is saved yet; `watchtui save ID NAME` saves a watch's definition."
            self._show("Saved definitions", safe(advice, "$text-muted"), important=False)

    def show_unread(self, why: str, tool: Tool | None) -> None:
        self._show("Reply: not read yet", safe(why, "$text-muted"), tool=tool, important=False)

    def show_side_effect(self, side_effect: str, tool: Tool | None, *, job_advice: bool = False) -> None:
        status = safe(f"{side_effect}, so it is not tried unasked.", "$text-warning")
        if job_advice:
            advice = safe("It runs at every poll. To run it once, make it a job: ^T.", "$text-muted")
            status = Content("\n").join([status, advice])
        self._show("Reply: ^R tries it once", status, tool=tool)

    def show_reading(self, tool: Tool | None) -> None:
        self._show(f"Reply: reading{self._glyphs.ellipsis}", tool=tool)

    def show_sample(self, sample: Sample) -> None:
        reading, title = sample.reading, f"Reply of {sample.member}" if sample.member else "Reply"
        if reading.failure:
            status = safe(f"{self._glyphs.false} {sample.mask.text(reading.failure.text)}", "$text-error")
            self._show(f"{title}: unreadable", status, tree=bool(reading.facts))
        else:
            self._show(f"{title}: {_summary(sample) or 'readable'}", tree=bool(reading.facts or reading.text))
        self.fields.show(sample)

    def _show(
        self,
        heading: str,
        status: Content | None = None,
        *,
        rows: Sequence[tuple[str, str]] = (),
        tool: Tool | None = None,
        kinds: bool = False,
        tree: bool = False,
        important: bool = True,
    ) -> None:
        """An `important` heading is shown even on a terminal that has no room for the rest of the pane."""
        rule = self._glyphs.rule
        self._heading.show(Content.assemble(f"{rule} ", safe(heading, "bold $text-primary"), f" {rule * 300}"))
        self._status.show(status or Content())
        self._table.show(placeholders.table(rows))
        self._about.show(placeholders.about(tool) if tool else Content())
        self.set_class(important, "-important")
        self._kinds.display = kinds
        self.fields.display = tree


def _summary(sample: Sample) -> str:
    facts, text = sample.reading.facts, sample.reading.text
    parts = [f"{word} {facts[key]}" for key, word in (("status", "HTTP"), ("exit_code", "exit code")) if key in facts]
    if isinstance(lines := facts.get("lines"), int):
        parts.append(
            "the first " * sample.reading.more + counted(lines, "line") + ", newest first" * bool(sample.lines)
        )
    elif text:
        parts.append(
            FORMATS[sample.scope.parse].title if sample.scope.has_fields else "text" if sample.lines else "no text"
        )
    return ", ".join(parts)
