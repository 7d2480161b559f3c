"""What to write in place of Python that the condition language lacks."""

import ast

from watchtui._core.conditions.source import Source
from watchtui._core.errors import unknown
from watchtui._core.text.lazy_regex import lazy_regex

# How each function is called. The commas give the number of its arguments.
FUNCTIONS = {
    "len": "len(items)",
    "all": "all(x.ready for x in items)",
    "any": "any(x.failed for x in items)",
    "matches": 'matches(text, "regex")',
    "lower": "lower(status)",
    "spelled": 'spelled(build) == "007"',
    "has": "has(field)",
    "default": "default(field, 0)",
    "changed": "changed(field)",
    "unchanged": "unchanged(field) >= 30",
    "gone": "gone()",
    "ready": "ready()",
    "quiet": "quiet()",
    "version": 'version(field) >= version("1.2")',
}

_NO_CONVERSION = "{0} by itself: text that spells a number is compared as that number"
_EQUIVALENTS = {
    "lower": "lower({0})",
    "upper": "lower({0})",
    "startswith": 'matches({0}, "^start")',
    "endswith": 'matches({0}, "end$")',
    "contains": '"part" in {0}',
    "includes": '"part" in {0}',
    "get": "default({0}.field, 0)",
    "length": "len({0})",
    "size": "len({0})",
    "exists": "has({0})",
    "deleted": "gone()",
    "removed": "gone()",
    "int": _NO_CONVERSION,
    "float": _NO_CONVERSION,
    "str": _NO_CONVERSION,
}
_HYPHENATED = lazy_regex(r"(?:([\w.]+)\.)?([^\W\d]\w*(?:-\w+)+)[\w.]*")


def unknown_function(callee: ast.expr, source: Source) -> str:
    if isinstance(callee, ast.Attribute):
        equivalent = _EQUIVALENTS.get(callee.attr.lower(), "").format(source.text(callee.value))
        return "there are no methods; " + (
            f"write {equivalent}" if equivalent else f"the functions are {', '.join(FUNCTIONS)}"
        )
    name = source.text(callee)
    if name in _EQUIVALENTS:
        return f"there is no {name}(); write {_EQUIVALENTS[name].format('x')}"
    return unknown("function", name, FUNCTIONS)


def unsupported_syntax(tree: ast.expr, text: str) -> str:
    match tree:
        case ast.BinOp() if found := _HYPHENATED.fullmatch(text):
            field = f'{found[1] or "poll"}["{found[2]}"]'
            return f'there is no arithmetic; a field with a hyphen is written {field}, and text in quotes: "{text}"'
        case ast.BinOp() | ast.UnaryOp():
            return "there is no arithmetic; compare the values directly, and put text in quotes"
        case ast.ListComp() | ast.SetComp() | ast.DictComp() | ast.GeneratorExp():
            return f"a loop can only stand directly in all() or any(): {FUNCTIONS['all']}"
        case ast.Set() | ast.Dict():
            return "there are no braces; write a field by its bare name, a list as [1, 2], or len(x) == 0"
        case ast.IfExp():
            return "there is no if … else; combine tests with and and or, or use default()"
        case ast.Slice():
            return "there are no slices; take one item with a[0] or a[-1], or use matches()"
    return f"this is not part of the language; use fields, comparisons, and, or, not and {', '.join(FUNCTIONS)}"
