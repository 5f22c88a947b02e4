"""Program nodes to SymPy. A small expression takes SymPy's usual form; a large one stays nested and shared."""

from collections.abc import Callable, Mapping, Sequence

import sympy

from lawley.program.graph import INTEGRALS, ONE, Node, walk
from lawley.special.table import function

LARGEST_TIDIED = 6000
LARGEST_EVALUATED = 200


class Mean(sympy.Function):
    """Mean(g, x), which is printed E_x[g]."""


def is_abbreviated(node: Node) -> bool:
    """Whether it is a mean over one of the model's own variables, which needs no integral sign to be understood."""
    return node.op == "mean" and "#" not in node.args[0].data.variable


def tree_sizes(outputs: Sequence[Node], *, brief: bool = False) -> dict[Node, int]:
    """How many operations each node would have if nothing were shared."""
    sizes: dict[Node, int] = {}
    for node in walk(outputs):
        sizes[node] = 1 + sum(sizes[arg] for arg in node.args[brief and is_abbreviated(node) :])
    return sizes


def to_sympy(
    outputs: Sequence[Node], named: Mapping[Node, sympy.Expr] | None = None, *, brief: bool = False
) -> list[sympy.Expr]:
    """`named` nodes are written as the given expressions; with `brief`, means are abbreviated, for printing only."""
    named = dict(named or {})
    sizes: dict[Node, int] = {}
    for node in walk(outputs, named.__contains__):
        sizes[node] = 1 if node in named else 1 + sum(sizes[a] for a in node.args[brief and is_abbreviated(node) :])
    writer = _Writer(sizes, named, brief)
    for node, size in sizes.items():
        if size > LARGEST_TIDIED and node.op != "measure":
            writer.write(node)  # in order, so that no recursion is deep
    return [writer.write(node) for node in outputs]


def _applied(head: Callable[..., sympy.Basic], args: Sequence[sympy.Basic]) -> sympy.Basic:
    """SymPy would expand gamma(10^20) or 24^0.999999999 to the last digit, so a call on such numbers is left alone."""
    if head is sympy.Pow and args[0].is_number and args[1].is_Rational and max(abs(args[1].p), args[1].q) > 10**4:
        return head(args[0], sympy.UnevaluatedExpr(args[1]))  # a product would evaluate the bare power again
    if head is sympy.Pow:
        return head(*args)
    if all(arg.is_Rational for arg in args) and any(max(abs(arg.p), arg.q) > LARGEST_EVALUATED for arg in args):
        with sympy.evaluate(False):
            return head(*args)
    return head(*args)


def replaced(expr: sympy.Basic, values: Mapping[sympy.Symbol, sympy.Expr]) -> sympy.Basic:
    """xreplace, safe for any numbers."""
    if expr in values or not expr.args:
        return values.get(expr, expr)
    args = [replaced(arg, values) for arg in expr.args]
    if tuple(args) == expr.args:
        return expr
    return _applied(expr.func, args) if expr.is_Function or expr.is_Pow else expr.func(*args)


def _variable(name: str) -> sympy.Symbol:
    return sympy.Symbol(name.replace("#", "_"))


class _Writer:
    def __init__(self, sizes: dict[Node, int], done: dict[Node, sympy.Expr], brief: bool) -> None:
        self.sizes, self._done, self._named, self._brief = sizes, done, set(done), brief

    def write(self, node: Node) -> sympy.Expr:
        if node not in self._done:
            self._done[node] = self._convert(node)
        return self._done[node]

    def _convert(self, node: Node) -> sympy.Expr:
        op = node.op
        if op == "symbol":
            return _variable(node.data)
        if op == "number":
            return sympy.Rational(node.data)
        if op in INTEGRALS:
            return self._integral(node)
        if op == "where":
            return sympy.Piecewise(
                (self.write(node.args[1]), self._truth(node.args[0])), (self.write(node.args[2]), True)
            )
        if (
            op == "sub"
            and node.args[0].op == node.args[1].op == "step"
            and -node.args[0].args[0] is node.args[1].args[0]
        ):
            return sympy.sign(self.write(node.args[0].args[0]), evaluate=False)
        if op not in ("add", "sub", "mul", "div", "neg"):
            return _applied(function(op).symbolic, [self.write(arg) for arg in node.args])
        if self.sizes[node] > LARGEST_TIDIED:
            a, b = self.write(node.args[0]), self.write(node.args[-1])
            if op in ("sub", "neg"):
                b = sympy.Mul(-1, b, evaluate=False)
            elif op == "div":
                b = sympy.Pow(b, -1, evaluate=False)
            return b if op == "neg" else (sympy.Add if op in ("add", "sub") else sympy.Mul)(a, b, evaluate=False)
        if op in ("add", "sub"):
            return sympy.Add(*self._terms(node, 1, top=True))
        return sympy.Mul(*self._factors(node, 1, top=True))

    def _terms(self, node: Node, sign: int, top: bool = False) -> list[sympy.Expr]:
        if node.op in ("add", "sub") and (top or (node not in self._named and node.args[0].op != "step")):
            return self._terms(node.args[0], sign) + self._terms(node.args[1], sign if node.op == "add" else -sign)
        return [self.write(node) if sign > 0 else -self.write(node)]

    def _factors(self, node: Node, power: int, top: bool = False) -> list[sympy.Expr]:
        if top or node not in self._named:
            if node.op == "neg":
                return [sympy.S.NegativeOne**power, *self._factors(node.args[0], power)]
            if node.op == "mul" and node.args[0] is node.args[1]:
                return self._factors(node.args[0], 2 * power)
            if node.op in ("mul", "div"):
                second = power if node.op == "mul" else -power
                return self._factors(node.args[0], power) + self._factors(node.args[1], second)
        return [self.write(node) ** power]

    def _truth(self, node: Node) -> sympy.Basic:
        """Undo the arithmetic that conditions are translated to."""
        if node.op == "number":
            return sympy.true if node else sympy.false
        if node.op == "step":
            return sympy.Gt(self.write(node.args[0]), 0)
        parts = node.args
        if node.op == "where":
            truth = self._truth(parts[0])
            return (truth & self._truth(parts[1])) | (~truth & self._truth(parts[2]))
        if node.op == "sub":
            if parts[0].op == "sub" and parts[0].args[0] is ONE and parts[1].op == "step":
                return sympy.Eq(self.write(parts[1].args[0]), 0)
            return self._truth(parts[0]) & ~self._truth(parts[1])
        if node.op in ("add", "mul"):
            return (sympy.Or if node.op == "add" else sympy.And)(*map(self._truth, parts))
        return sympy.Ne(self.write(node), 0)

    def _integral(self, node: Node) -> sympy.Expr:
        measure = node.args[0]
        if self._brief and is_abbreviated(node):
            return Mean(self.write(node.args[1]), _variable(measure.data.variable), evaluate=False)
        logweight, inside, low, high = measure.args[:4]

        def over(factor: sympy.Expr) -> sympy.Expr:
            weight = sympy.exp(self.write(logweight), evaluate=self.sizes[logweight] < LARGEST_TIDIED)
            integrand = sympy.Mul(factor, weight, evaluate=factor == 1)
            if inside is not ONE:
                integrand = sympy.Piecewise((integrand, self._truth(inside)), (0, True), evaluate=False)
            limits = (_variable(measure.data.variable), self.write(low), self.write(high))
            return _unevaluated(sympy.Sum if measure.data.integer else sympy.Integral, integrand, limits)

        if measure not in self._done:
            self._done[measure] = over(sympy.S.One)
        if node.op == "logmass":
            return sympy.log(self._done[measure], evaluate=False)
        integrand = self.write(node.args[1])
        weighted = over(integrand if node.op == "mean" else sympy.Abs(integrand, evaluate=False))
        return sympy.Mul(weighted, sympy.Pow(self._done[measure], -1, evaluate=False), evaluate=False)


def _unevaluated(head: type, integrand: sympy.Expr, limits: tuple) -> sympy.Expr:
    """The usual constructors search the whole integrand, unshared, for Piecewise terms to fold."""
    result = sympy.Expr.__new__(head, integrand, sympy.Tuple(*limits))
    result.is_commutative = True
    return result
