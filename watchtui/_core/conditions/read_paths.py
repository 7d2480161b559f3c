"""Which fields of a reply a condition reads."""

from collections.abc import Iterator, Mapping

from watchtui._core.conditions.functions import Quantifier
from watchtui._core.conditions.nodes import Node, Path

# Keys and indexes from the top of the reply. None stands for every item of a list.
FieldPath = tuple[str | int | None, ...]


def read_paths(node: Node, variables: Mapping[str, list[FieldPath]] | None = None) -> Iterator[FieldPath]:
    """`variables` gives, for each generator's variable, the paths that it may stand for."""
    variables = variables or {}
    if isinstance(node, Path):
        starts = variables.get(node.root, []) if node.per_item else [()] if node.root == "poll" else []
        yield from ((*start, *node.steps) for start in starts)
    children = node.children
    if isinstance(node, Quantifier):
        yield from (lists := list(read_paths(children[0], variables)))
        variables, children = {**variables, node.variable: [(*path, None) for path in lists]}, children[1:]
    for child in children:
        yield from read_paths(child, variables)
