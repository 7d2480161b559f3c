"""The pane beside the fields: what can be typed, what a tool is, and what the target answered."""

from collections.abc import Mapping, Sequence

from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content

from watchtui._connectors.manifest.model import Tool
from watchtui._core.text.plurals import counted
from watchtui._ui.form import placeholders
from watchtui._ui.form.preview.sample import RUNS_A_COMMAND, Sample
from watchtui._ui.form.preview.tree import ReplyTree
from watchtui._ui.form.target_guess import TargetGuess
from watchtui._ui.form.widgets.caption import Caption
from watchtui._ui.glyphs import Glyphs
from watchtui._ui.text import safe


class Reply(Vertical):
    def __init__(self, glyphs: Glyphs, tools: Mapping[str, Tool]) -> None:
        super().__init__()
        self._glyphs, self._tools = glyphs, tools
        self._heading = Caption(id="heading")
        self._status = Caption(id="status")
        self._table = Caption(id="table")
        self._about = Caption(id="about")
        self.fields = ReplyTree(glyphs)

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._status, self._table, self._about, self.fields)

    def show_waiting(self, aim: TargetGuess) -> None:
        """While the target is being typed."""
        tools = [(name, tool.description) for name, tool in self._tools.items() if name.startswith(aim.target)]
        if tools and not aim.tool and (aim.kind == "tool" or (aim.guessed and len(aim.target) > 1)):
            self._show("Tools", rows=tools, telling=False)
        elif not aim.target:
            self._show("A target can be", rows=placeholders.TARGET_EXAMPLES, telling=False)
        elif aim.kind == "command":
            self.show_hazard(RUNS_A_COMMAND, None)
        else:
            self.show_unread("The target is read when you leave the field.", aim.tool)

    def show_unread(self, why: str, tool: Tool | None) -> None:
        self._show("Reply: not read yet", safe(why, "$text-muted"), tool=tool, telling=False)

    def show_hazard(self, hazard: str, tool: Tool | None) -> None:
        self._show(
            "Reply: ^R tries it once", safe(f"{hazard}, so it is not tried unasked.", "$text-warning"), tool=tool
        )

    def show_reading(self, tool: Tool | None) -> None:
        self._show(f"Reply: reading{self._glyphs.ellipsis}", tool=tool)

    def show_look(self, look: Sample) -> None:
        reading = look.reading
        if reading.failure:
            status = safe(f"{self._glyphs.false} {look.mask.text(reading.failure.text)}", "$text-error")
            self._show("Reply: unreadable", status, tree=bool(reading.facts))
        else:
            self._show(
                f"Reply: {_gist(look)}" if _gist(look) else "Reply: readable", tree=bool(reading.facts or reading.text)
            )
        self.fields.show(look)

    def _show(
        self,
        heading: str,
        status: Content | None = None,
        *,
        rows: Sequence[tuple[str, str]] = (),
        tool: Tool | None = None,
        tree: bool = False,
        telling: bool = True,
    ) -> None:
        """A `telling` heading is worth its line even where there is room for nothing else."""
        rule = self._glyphs.rule
        self._heading.show(Content.assemble(f"{rule} ", safe(heading, "bold $text-primary"), f" {rule * 300}"))
        self._status.show(status or Content())
        self._table.show(placeholders.table(rows))
        self._about.show(placeholders.about(tool) if tool else Content())
        self.set_class(telling, "-telling")
        self.fields.display = tree


def _gist(look: Sample) -> str:
    facts, text = look.reading.facts, look.reading.text
    parts = [f"{word} {facts[key]}" for key, word in (("status", "HTTP"), ("exit_code", "exit code")) if key in facts]
    if isinstance(lines := facts.get("lines"), int):
        parts.append("the first " * look.reading.more + counted(lines, "line") + ", newest first" * bool(look.lines))
    elif text:
        parts.append("JSON" if look.scope.is_json else "text" if look.lines else "no text")
    return ", ".join(parts)
