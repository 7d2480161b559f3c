"""The kinds of target, as the empty form lists them."""

import textwrap

from textual.content import Content
from textual.widget import Widget

from watchtui._ui.form.placeholders import table
from watchtui._ui.phrases import common_first
from watchtui._ui.text import safe


class KindList(Widget):
    """Each kind with its example. Where there are too few lines, the last kinds are only named."""

    def render(self) -> Content:
        width, height = self.size
        # Typed without its kind, a job would be taken for a command, and be run at every poll.
        examples = [(kind.name, f"{kind.name}: " * kind.supervised + kind.example) for kind in common_first()]
        names = [name for name, _ in examples]
        for shown in range(len(names), -1, -1):
            rest = textwrap.wrap(f"^T also offers {', '.join(names[shown:])}", max(width, 1)) if names[shown:] else []
            if shown + len(rest) <= height:
                break
        parts = table(examples[:shown]), *(safe(line, "$text-muted") for line in rest)
        return Content("\n").join(part for part in parts if part)
