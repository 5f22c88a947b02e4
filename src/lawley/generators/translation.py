"""From the small part of Python that the runtime and the programs keep to, into a language with braces.

Types are read from annotations and inferred for locals, so that an operator on balls becomes a call.
"""

import ast
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import ClassVar

from lawley.generators.library import MARK, Definitions

Typed = tuple[str, str]  # text, and one of Real, int, Truth, Wide, Row, Reals, Table, Program and Integrand

_ALIASES = {"float": "Real", "bool": "Truth"}
_ARITHMETIC = {ast.Add: ("+", "add"), ast.Sub: ("-", "subtract"), ast.Mult: ("*", "multiply"), ast.Div: ("/", "divide")}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "=="}
_RESULTS = {"anywhere": "Truth", "row": "Row", "reals": "Reals", "Wide": "Wide", "wide": "Wide", "wide_total": "Wide"}
_WIDTH = 116


def _type(annotation: ast.expr | None) -> str:
    assert isinstance(annotation, ast.Name)
    return _ALIASES.get(annotation.id, annotation.id)


def _binding(node: ast.expr) -> int:
    if isinstance(node, ast.BinOp):
        return {ast.Add: 2, ast.Sub: 2, ast.Mult: 3, ast.Div: 3}.get(type(node.op), 0)
    return {ast.BoolOp: 0, ast.Compare: 1, ast.UnaryOp: 4}.get(type(node), 5)


def indented(lines: Sequence[str], width: int) -> list[str]:
    return [" " * width + line for line in lines]


def wrapped(line: str) -> list[str]:
    """Broken after commas, which is safe in every target."""
    if len(line) <= _WIDTH:
        return [line]
    margin = " " * (len(line) - len(line.lstrip()) + 4)
    tied = line.replace(" ", "\0").replace(",\0", ", ")
    lines = textwrap.wrap(tied, _WIDTH, subsequent_indent=margin, break_long_words=False, break_on_hyphens=False)
    return [part.replace("\0", " ") for part in lines]


class Translator(ABC):
    """`native` names are the language's own; `supplied` ones have their text written by hand."""

    native: Mapping[str, str]
    supplied: Mapping[str, str]
    reserved: ClassVar[frozenset[str]]
    margin: ClassVar[int]
    end: ClassVar[str]
    comment: ClassVar[str]

    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self.locals: dict[str, str] = {}

    def write(self, name: str) -> str:
        if name in self.supplied:
            return self.supplied[name]
        node = self._definitions[name]
        if isinstance(node, ast.Assign):
            return "\n".join(wrapped(self.constant(MARK + name, ast.literal_eval(node.value))))
        assert isinstance(node, ast.FunctionDef)
        self.locals = {self._local(argument.arg): _type(argument.annotation) for argument in node.args.args}
        arguments, summary = dict(self.locals), ast.get_docstring(node)
        body = self._block(node.body[bool(summary) :])
        notes = [f"{self.comment} {line}".rstrip() for line in (summary or "").splitlines()]
        lines = self.function(MARK + name, arguments, _type(node.returns), body)
        return "\n".join([*notes, *(part for line in lines for part in wrapped(line))])

    def _local(self, name: str) -> str:
        return "turn" if name == "_" else name + "_" * (name in self.reserved)

    def _block(self, statements: Sequence[ast.stmt]) -> list[str]:
        return indented([line for statement in statements for line in self._statement(statement)], self.margin)

    def _statement(self, node: ast.stmt) -> list[str]:
        match node:
            case ast.Assign(targets=[target], value=value):
                text, kind = self._expression(value)
                if isinstance(target, ast.Name):
                    known = self.locals.setdefault(self._local(target.id), kind)
                    assert known == kind, f"{target.id} changes its type"
                return [self.assignment(self._expression(target)[0], text) + self.end]
            case ast.Return(value=ast.expr() as value):
                return [self.returning(self._expression(value)[0]) + self.end]
            case ast.Break():
                return ["break" + self.end]
            case ast.If(test=test, body=body, orelse=otherwise):
                lines = [f"if ({self._test(test)}) {{", *self._block(body)]
                return [*lines, *(["} else {", *self._block(otherwise)] if otherwise else []), "}"]
            case ast.While(test=test, body=body):
                return [f"while ({self._test(test)}) {{", *self._block(body), "}"]
            case ast.For(target=ast.Name(id=name), iter=ast.Call(func=ast.Name(id=kind), args=args), body=body):
                name, limits = self._local(name), [self._operand(arg, 3)[0] for arg in args]
                self.locals[name] = "int" if kind == "range" else "Real"
                if kind == "range":
                    limits = (["0", *limits] if len(limits) == 1 else limits) + ["1"] * (len(limits) < 3)
                head = self.counting(name, *limits) if kind == "range" else self.lanes(name, *limits)
                return [*head, *self._block(body), "}"]
        raise AssertionError(f"{ast.unparse(node)} is outside the portable part of Python")

    def _test(self, node: ast.expr) -> str:
        """One truth value, as `if` and `while` need."""
        if isinstance(node, ast.BoolOp) or (isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)):
            return self._expression(node)[0]
        is_single = isinstance(node, ast.Call) and ast.unparse(node.func) == "anywhere"
        return self._expression(node)[0] if is_single else self.single(self._expression(node)[0])

    def _operand(self, node: ast.expr, binding: int) -> Typed:
        text, kind = self._expression(node)
        return (f"({text})" if _binding(node) < binding and kind != "Wide" else text), kind

    def _ball(self, node: ast.expr) -> str:
        text, kind = self._expression(node)
        return text if kind == "Wide" else f"{MARK}wide({text})"

    def _expression(self, node: ast.expr) -> Typed:
        match node:
            case ast.Constant(value=bool() | int() | float() as value):
                return self.literal(value), {bool: "Truth", int: "int", float: "Real"}[type(value)]
            case ast.Name(id=name):
                return self._name(name)
            case ast.Attribute(value=value, attr=field):
                return self.field(self._expression(value)[0], field), "Real"
            case ast.Subscript(value=value, slice=index):
                text, kind = self._expression(value)
                return self.entry(text, kind, self._expression(index)[0]), "Wide" if kind == "Row" else "Real"
            case ast.List(elts=entries):
                return self.row([self._ball(entry) for entry in entries]), "Row"
            case ast.Call(func=ast.Name(id=name), args=args):
                return self._call(name, args)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return f"!({self._test(operand)})", "Truth"
            case ast.UnaryOp(operand=operand):
                text, kind = self._operand(operand, 5)
                return (f"{MARK}wide_negative({text})" if kind == "Wide" else f"-{text}"), kind
            case ast.BoolOp(op=op, values=values):
                tests = [f"({self._test(v)})" if _binding(v) == 0 else self._test(v) for v in values]
                return (" && " if isinstance(op, ast.And) else " || ").join(tests), "Truth"
            case ast.Compare(left=left, ops=[op], comparators=[right]):
                return f"{self._operand(left, 2)[0]} {_COMPARISONS[type(op)]} {self._operand(right, 2)[0]}", "Truth"
            case ast.BinOp():
                return self._binary(node)
        raise AssertionError(f"{ast.unparse(node)} is outside the portable part of Python")

    def _name(self, name: str) -> Typed:
        if self._local(name) in self.locals:
            return self._local(name), self.locals[self._local(name)]
        if name in self.native:
            return self.native[name], "Real"
        definition = self._definitions[name]
        value = ast.literal_eval(definition.value) if isinstance(definition, ast.Assign) else None
        return MARK + name, {tuple: "Table", int: "int", float: "Real"}.get(type(value), "Program")

    def _binary(self, node: ast.BinOp) -> Typed:
        if type(node.op) not in _ARITHMETIC:
            sign = "&" if isinstance(node.op, ast.BitAnd) else "|"
            return f"{self._operand(node.left, 2)[0]} {sign} {self._operand(node.right, 2)[0]}", "Truth"
        sign, word = _ARITHMETIC[type(node.op)]
        binding = _binding(node)
        parts = self._operand(node.left, binding), self._operand(node.right, binding + 1)
        kinds = {kind for _, kind in parts}
        if "Wide" in kinds:
            balls = [text if kind == "Wide" else f"{MARK}wide({text})" for text, kind in parts]
            return f"{MARK}wide_{word}({', '.join(balls)})", "Wide"
        assert (sign, kinds) != ("/", {"int"}), "C would drop the remainder"
        return f"{parts[0][0]} {sign} {parts[1][0]}", "int" if kinds == {"int"} else "Real"

    def _call(self, name: str, args: Sequence[ast.expr]) -> Typed:
        texts = [self._expression(arg)[0] for arg in args]
        definition = self._definitions.get(name)
        if name in self.locals:
            return f"{name}({', '.join(texts)})", "Row"
        kind = _RESULTS.get(name) or (_type(definition.returns) if isinstance(definition, ast.FunctionDef) else "Real")
        return f"{self.native.get(name, MARK + name)}({', '.join(texts)})", kind

    @abstractmethod
    def function(self, name: str, arguments: Mapping[str, str], result: str, body: Sequence[str]) -> list[str]: ...

    @abstractmethod
    def constant(self, name: str, value: float | tuple[float, ...]) -> str: ...

    @abstractmethod
    def literal(self, value: float) -> str: ...

    @abstractmethod
    def assignment(self, target: str, value: str) -> str: ...

    @abstractmethod
    def returning(self, value: str) -> str: ...

    @abstractmethod
    def single(self, truth: str) -> str: ...

    @abstractmethod
    def counting(self, name: str, start: str, stop: str, step: str) -> list[str]: ...

    @abstractmethod
    def lanes(self, name: str, start: str, step: str, count: str) -> list[str]: ...

    @abstractmethod
    def field(self, ball: str, name: str) -> str: ...

    @abstractmethod
    def entry(self, row: str, kind: str, index: str) -> str: ...

    @abstractmethod
    def row(self, entries: Sequence[str]) -> str: ...
