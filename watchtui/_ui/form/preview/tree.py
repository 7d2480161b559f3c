"""The reading as a tree. Rows are made as they are asked for, so a reply of any size opens at once."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import ClassVar

from rich.style import Style
from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.widgets import Tree
from textual.widgets.tree import TreeNode

from watchtui._core.conditions import path_source
from watchtui._core.conditions.spelling import steps_source
from watchtui._core.errors import Refusal
from watchtui._core.text.plurals import counted
from watchtui._core.text.printable import cut
from watchtui._core.verdicts.explanation import show
from watchtui._ui.form.preview.clauses import PickedClause, pick_field, pick_line
from watchtui._ui.form.preview.sample import Sample
from watchtui._ui.glyphs import ASCII, Glyphs
from watchtui._ui.text import safe

_PAGE = 100
# Branches open by themselves until the tree has about this many rows.
_OPEN_ROWS = 40


@dataclass(frozen=True, slots=True)
class _Value:
    """A row of the tree: one value, and the path to it."""

    # "poll", "text" for the lines of what is not JSON, or the prefix of the facts.
    root: str
    steps: tuple[str | int, ...]
    value: object

    @property
    def size(self) -> int:
        return len(self.value) if isinstance(self.value, Mapping | list) else 0

    def children(self, start: int) -> Iterator["_Value"]:
        assert isinstance(self.value, Mapping | list)
        items = self.value.items() if isinstance(self.value, Mapping) else enumerate(self.value)
        return (_Value(self.root, (*self.steps, step), value) for step, value in islice(items, start, start + _PAGE))


@dataclass(frozen=True, slots=True)
class _Rest:
    """The row that stands for the children from `start` on."""

    parent: _Value
    start: int


_Row = _Value | _Rest


class ReplyTree(Tree[_Row]):
    """A tree of the reply's fields, facts and lines, from which one can be picked."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right,l", "open(True)"),
        Binding("left,h", "open(False)"),
        Binding("j", "cursor_down"),
        Binding("k", "cursor_up"),
    ]
    COMPONENT_CLASSES: ClassVar[set[str]] = {"reply--name"}

    @dataclass
    class Picked(Message):
        """Enter was pressed on a value."""

        pick: PickedClause

    def __init__(self, glyphs: Glyphs) -> None:
        super().__init__("")
        self.show_root = self.show_guides = False
        self.guide_depth = 2
        self.ICON_NODE, self.ICON_NODE_EXPANDED = ("+ ", "- ") if glyphs is ASCII else ("▸ ", "▾ ")
        self._glyphs = glyphs
        self._sample: Sample

    def show(self, sample: Sample) -> None:
        self._sample = sample
        self.clear()
        scope = sample.scope
        if scope.has_fields:
            reply = _Value("poll", (), scope.poll)
            if reply.size:
                self._add_page(self.root, reply, 0)
            else:
                self._add(self.root, reply)
        if scope.kind and scope.facts:
            facts = self._add(self.root, _Value(scope.kind, (), scope.facts))
            if not sample.lines:
                self._open(facts)
        if sample.lines:
            self._open(self._add(self.root, _Value("text", (), dict(sample.lines))))
        self._open_the_small()
        self.cursor_line = 0

    def _open_the_small(self) -> None:
        level = list(self.root.children)
        rows = len(level)
        for node in level:
            if isinstance(row := node.data, _Value) and row.root == "poll" and 0 < row.size <= _OPEN_ROWS - rows:
                self._open(node)
                rows += row.size
                level += node.children

    def _open(self, node: TreeNode[_Row]) -> None:
        if node.allow_expand:
            self._fill(node)
            node.expand()

    def _fill(self, node: TreeNode[_Row]) -> None:
        if isinstance(node.data, _Value) and node.data.size and not node.children:
            self._add_page(node, node.data, 0)

    def _add_page(self, node: TreeNode[_Row], parent: _Value, start: int, before: TreeNode[_Row] | None = None) -> None:
        for child in parent.children(start):
            self._add(node, child, before)
        if (left := parent.size - start - _PAGE) > 0:
            node.add_leaf(
                Text(f"{self._glyphs.ellipsis} {left:,} more", "italic"), _Rest(parent, start + _PAGE), before=before
            )

    def _add(self, node: TreeNode[_Row], row: _Value, before: TreeNode[_Row] | None = None) -> TreeNode[_Row]:
        step = row.steps[-1] if row.steps else row.root
        name = f"[{step}]" if isinstance(step, int) and row.root != "text" else self._sample.mask.text(str(step))
        if row.size:
            noun = "line" if row.root == "text" else "item" if isinstance(row.value, list) else "field"
            value = Text(counted(row.size, noun), "italic")
        else:
            shown = str(row.value) if row.root == "text" else show([("", row.value)], self._sample.mask)[0][1]
            value = Text(safe(cut(shown, 300)).plain)
        colour = Style(color=self.get_component_rich_style("reply--name").color)
        label = Text.assemble("" if row.size else "  ", (safe(cut(name, 60)).plain, colour), "  ", value)
        return node.add(label, row, before=before, allow_expand=bool(row.size))

    def action_open(self, opening: bool) -> None:
        if (node := self.cursor_node) is None:
            return
        if opening:
            self._open(node)
        elif node.is_expanded:
            node.collapse()
        elif node.parent is not self.root:
            self.move_cursor(node.parent)

    def on_tree_node_expanded(self, event: Tree.NodeExpanded[_Row]) -> None:
        self._fill(event.node)

    def on_tree_node_selected(self, event: Tree.NodeSelected[_Row]) -> None:
        node, row = event.node, event.node.data
        if isinstance(row, _Rest) and (parent := node.parent):
            line = self.cursor_line
            self._add_page(parent, row.parent, row.start, before=node)
            node.remove()
            self.cursor_line = line
        elif isinstance(row, _Value) and not row.size:
            try:
                self.post_message(self.Picked(self._pick(row)))
            except Refusal:
                self.app.bell()

    def _pick(self, row: _Value) -> PickedClause:
        if row.root == "text":
            return pick_line(str(row.value))
        path = path_source(row.steps) if row.root == "poll" else row.root + steps_source(row.steps)
        if self._sample.mask.text(path) != path or not path.isprintable():
            raise Refusal("this field's name can't be written in a condition")
        return pick_field(path, row.value, self._sample.mask)
