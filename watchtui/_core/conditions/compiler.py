"""From Python's syntax tree to our own nodes. Whatever has no rule here is refused."""

import ast
from collections.abc import Collection
from decimal import Decimal

from watchtui._core.conditions import functions
from watchtui._core.conditions.comparison import ORDERINGS
from watchtui._core.conditions.hints import FUNCTIONS, unknown_function, unsupported_syntax
from watchtui._core.conditions.nodes import (
    Comparison,
    Junction,
    ListOf,
    Literal,
    Node,
    Not,
    Path,
    Step,
    TextEvenIfBlank,
    ValueRole,
)
from watchtui._core.conditions.scope import BUILT_IN, CONSTANTS
from watchtui._core.conditions.source import MAX_LEVELS, TOO_DEEP, Source
from watchtui._core.conditions.spelling import unescape
from watchtui._core.errors import Refusal, unknown
from watchtui._core.text.lazy_regex import lazy_regex
from watchtui._core.text.patterns import compile_pattern
from watchtui._core.text.values import digest, exact_number

READY = "ready()"
_SYMBOLS: dict[type[ast.cmpop], str] = {
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.In: "in",
    ast.NotIn: "not in",
}
_LIKE_A_VERSION = lazy_regex(r"[0-9]+\.[0-9]+0")
_ONLY_BLANK = lazy_regex(r"(\^|\\A)(\\s\*)?(\$|\\[Zz])")
_PLAIN_FUNCTIONS = {
    "lower": functions.Lower,
    "spelled": functions.Spelled,
    "version": functions.VersionOf,
    "has": functions.Has,
    "default": functions.Default,
}


class Compiler:
    """Turns one condition's syntax tree into nodes, and refuses what the language lacks."""

    def __init__(
        self,
        source: Source,
        kind: str | None,
        facts: Collection[str],
        has_args: bool,
        ready: str | None,
        failing: bool = False,
    ) -> None:
        self._source = source
        self._ready = ready
        self._failing = failing
        self._kind = kind
        self._facts = facts
        self._roots = BUILT_IN | {name for name in (kind, "args" if has_args else None) if name}
        self._variables: list[str] = []
        self._level = 0

    def compile(self, tree: ast.expr, role: ValueRole = ValueRole.STATE) -> Node:
        if self._level > MAX_LEVELS:
            raise self._source.refusal(tree, TOO_DEEP)
        self._level += 1
        node = self._node(tree, self._source.text(tree), role)
        self._level -= 1
        return node

    def _node(self, tree: ast.expr, text: str, role: ValueRole) -> Node:
        match tree:
            case ast.Name() | ast.Constant() if text in CONSTANTS:
                return Literal(text, (), CONSTANTS[text])
            case ast.Constant(value=str()):
                return Literal(text, (), unescape(self._source.bodies[self._source.start(tree)]))
            case ast.Constant(value=int() | float()):
                if _LIKE_A_VERSION.fullmatch(text) and Decimal(text) > 1:
                    hint = f'write version(x) >= version("{text}"), or {text.rstrip("0").rstrip(".")} for the number'
                    raise self._source.refusal(tree, f"{text} looks like a version; {hint}")
                return Literal(text, (), self._number(tree, ""))
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant() as digits) if type(digits.value) in (int, float):
                return Literal(text, (), self._number(digits, "-"))
            case ast.List(elts=items) | ast.Tuple(elts=items):
                return ListOf(text, tuple(self.compile(item, role) for item in items))
            case ast.Name() | ast.Attribute() | ast.Subscript():
                return self._path(tree, text, role)
            case ast.UnaryOp(op=ast.Not()):
                return Not(text, (self.test(tree.operand),))
            case ast.BoolOp():
                return Junction(text, tuple(map(self.test, tree.values)), isinstance(tree.op, ast.Or))
            case ast.Compare():
                return self._comparison(tree, text)
            case ast.Call():
                return self._call(tree, text, role)
        raise self._source.refusal(tree, unsupported_syntax(tree, text))

    def test(self, tree: ast.expr) -> Node:
        """Compile an expression used as a test. Literals are refused: in `x == "a" or "b"`, "b" is always true."""
        node = self.compile(tree)
        if isinstance(node, ListOf):
            raise self._source.refusal(tree, "a list is not a test; join tests with and or or, or write x in [1, 2]")
        if isinstance(node, Literal) and node.text not in CONSTANTS:
            hint = 'write x == "a", x in ["a", "b"] or "a" in text, with no quotes around the whole condition'
            raise self._source.refusal(tree, f"{node.text} by itself reads nothing from the target; {hint}")
        return node

    def _number(self, tree: ast.Constant, sign: str) -> object:
        if isinstance(tree.value, int):
            whole = -tree.value if sign else tree.value
            return whole if whole.bit_length() < 64 else Decimal(whole)
        number = exact_number(sign + self._source.text(tree).replace("_", ""))
        if isinstance(number, float):
            raise self._source.refusal(tree, "this number's exponent is too large; write a smaller one")
        return number

    def _path(self, tree: ast.expr, text: str, role: ValueRole) -> Path:
        steps: list[Step] = []
        while isinstance(tree, ast.Attribute | ast.Subscript):
            steps.insert(0, self._field(tree) if isinstance(tree, ast.Attribute) else self._key(tree))
            tree = tree.value
        name = self._source.text(tree)
        if len(steps) > MAX_LEVELS:
            raise self._source.refusal(tree, TOO_DEEP)
        if not isinstance(tree, ast.Name) or name in CONSTANTS:
            self.compile(tree)
            raise self._source.refusal(tree, 'only a name has fields and items: a.b, a["b"], a[0]')
        if name in self._variables:
            return Path(text, (), role, True, name, tuple(steps))
        if name not in self._roots:
            return Path(text, (), role, False, "poll", (name, *steps))
        hidden = f"a field called {name} is reached as poll.{name}"
        if name == self._kind and not steps:
            raise self._source.refusal(
                tree, f"{name} needs one of its facts after a dot ({', '.join(self._facts)}); {hidden}"
            )
        if name == self._kind and self._facts and steps[0] not in self._facts:
            problem = unknown("fact", f"{name}.{steps[0]}", [f"{name}.{fact}" for fact in self._facts])
            raise self._source.refusal(tree, f"{problem} ({hidden})")
        return Path(text, (), role, False, name, tuple(steps))

    def _field(self, tree: ast.Attribute) -> str:
        return self._source.text(tree)[-len(tree.attr) :]

    def _key(self, tree: ast.Subscript) -> Step:
        key = self.compile(tree.slice)
        if isinstance(key, Literal) and isinstance(key.constant, str | int) and not isinstance(key.constant, bool):
            return key.constant
        raise self._source.refusal(tree.slice, 'brackets take a whole number or quoted text: a[0], a[-1], a["b"]')

    def _comparison(self, tree: ast.Compare, text: str) -> Comparison:
        if any(type(operator) not in _SYMBOLS for operator in tree.ops):
            raise self._source.refusal(tree, "there is no is; write == or !=, as in x == null, or has(x)")
        symbols = tuple(_SYMBOLS[type(operator)] for operator in tree.ops)
        operands = [tree.left, *tree.comparators]
        roles = [ValueRole.SHOWN] * len(operands)
        for index, symbol in enumerate(symbols):
            if symbol not in ORDERINGS and not any(map(_is_zero, operands[index : index + 2])):
                roles[index] = roles[index + 1] = ValueRole.STATE
        nodes = tuple(map(self.compile, operands, roles))
        for index, symbol in enumerate(symbols):
            if symbol in ORDERINGS:
                self._check_orderable(operands[index], nodes[index])
                self._check_orderable(operands[index + 1], nodes[index + 1])
        if any(map(_is_blank, nodes)) and {"==", "!="} & set(symbols):
            nodes = tuple(map(_even_if_blank, nodes))
        return Comparison(text, nodes, symbols)

    def _check_orderable(self, tree: ast.expr, node: Node) -> None:
        if isinstance(node, Literal) and isinstance(node.constant, str):
            hint = f"use a number without quotes, or version(x) >= version({node.text})"
            raise self._source.refusal(tree, f"quoted text can't be ordered; {hint}")
        if isinstance(node, ListOf) or (isinstance(node, Literal) and node.text in CONSTANTS):
            raise self._source.refusal(
                tree, f"{node.text} can't be ordered; use a number or version(), or compare with =="
            )

    def _call(self, tree: ast.Call, text: str, role: ValueRole) -> Node:
        name = self._source.text(tree.func)
        if name not in FUNCTIONS:
            raise self._source.refusal(tree, unknown_function(tree.func, self._source))
        usage = FUNCTIONS[name]
        if tree.keywords or len(tree.args) != (0 if usage.endswith("()") else usage.count(",") + 1):
            raise self._source.refusal(tree, f"{name}() is written as {usage}")
        if name == "gone":
            if self._kind == "command" and "args" not in self._roots:
                problem = "gone() can't tell what a command's exit code means; write command.exit_code == N"
                raise self._source.refusal(tree, problem)
            return Path(text, (), role, False, "gone", ())
        if name == "quiet":
            return (Path if self._failing else functions.QuietWhileReadable)(
                text, (), ValueRole.SHOWN, False, "quiet", ()
            )
        if name == "ready":
            return self._readiness(tree, text, role)
        if name in ("all", "any"):
            return self._quantifier(tree.args[0], text, name)
        passed_on = {"len": ValueRole.SILENT, "lower": role, "spelled": role, "default": role, "version": role}
        passed_on["unchanged"] = role  # waiting for a value to settle means that it may fluctuate until then
        children = tuple(self.compile(argument, passed_on.get(name, ValueRole.STATE)) for argument in tree.args)
        per_item = any(
            isinstance(node, Path) and node.per_item and node.root in self._variables for node in children[0].walk()
        )
        if name == "len":
            return functions.Length(text, (_even_if_blank(children[0]),), role, per_item)
        if name in ("changed", "unchanged"):
            if per_item:
                hint = f"track the whole list, or the whole test: {name}(any(…))"
                raise self._source.refusal(tree, f"{name}() can't follow a generator's variable; {hint}")
            return _tracker(name, text, children[0])
        if name == "matches":
            self._check_pattern(tree.args[1], children[1])
            if isinstance(children[1], Literal) and _ONLY_BLANK.fullmatch(str(children[1].constant)):
                children = (_even_if_blank(children[0]), children[1])
            return functions.Matches(text, children)
        return _PLAIN_FUNCTIONS[name](text, children)

    def _readiness(self, tree: ast.Call, text: str, role: ValueRole) -> Node:
        """ready(): what the reader says, or else the target's default condition in its place."""
        if self._ready is None:
            problem = "ready() stands for the target's default condition, and this one has none; say what to wait for"
            raise self._source.refusal(tree, problem)
        if self._ready == READY:
            return Path(text, (), role, False, "ready", ())
        default = Source(self._ready)
        return Compiler(default, self._kind, self._facts, "args" in self._roots, READY).test(default.tree)

    def _check_pattern(self, tree: ast.expr, node: Node) -> None:
        if isinstance(node, Literal) and isinstance(node.constant, str):
            try:
                compile_pattern(node.constant)
            except Refusal as refusal:
                raise self._source.refusal(tree, refusal.problem) from None
        elif not (isinstance(node, Path) and node.root == "args" and not node.per_item):
            raise self._source.refusal(tree, f"the regex must be quoted text, and comes second: {FUNCTIONS['matches']}")

    def _quantifier(self, tree: ast.expr, text: str, name: str) -> Node:
        if not isinstance(tree, ast.GeneratorExp) or len(tree.generators) > 1 or len(tree.generators[0].ifs) > 1:
            raise self._source.refusal(tree, f"{name}() takes one generator, with one optional if: {FUNCTIONS[name]}")
        loop = tree.generators[0]
        variable = self._source.text(loop.target)
        if not isinstance(loop.target, ast.Name) or variable in CONSTANTS:
            raise self._source.refusal(loop.target, f"for takes one plain name: {FUNCTIONS[name]}")
        items = self.compile(loop.iter, ValueRole.SILENT)
        self._variables.append(variable)
        tests = tuple(map(self.test, [tree.elt, *loop.ifs]))
        self._variables.pop()
        return functions.Quantifier(text, (items, *tests), variable, name == "any")


def _tracker(name: str, text: str, argument: Node) -> Node:
    key = argument.text
    # A file's age moves on every poll, so whoever tracks it means its modification time.
    for node in argument.children if isinstance(argument, ListOf) else (argument,):
        if isinstance(node, Path) and node.is_fact("file", "age"):
            node.steps, node.text, key = ("modified",), "file.modified", f"{key} modified"
    tracker: type[functions.Tracker] = functions.Changed if name == "changed" else functions.Unchanged
    if name == "unchanged" and any(isinstance(node, Path) and node.is_fact("file", "size") for node in argument.walk()):
        tracker, key = functions.Unwritten, f"{key} written"
    return tracker(text, (argument,), ValueRole.SHOWN, False, digest(key))


def _is_blank(node: Node) -> bool:
    return isinstance(node, Literal) and node.constant == ""


def _even_if_blank(node: Node) -> Node:
    if isinstance(node, Path) and node.is_text:
        return TextEvenIfBlank(node.text, (), node.role, False, "text", ())
    return node


def _is_zero(tree: ast.expr) -> bool:
    return isinstance(tree, ast.Constant) and type(tree.value) in (int, float) and tree.value == 0
