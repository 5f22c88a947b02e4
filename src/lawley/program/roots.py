"""Where an expression vanishes, found by peeling its structure. These become an integral's breakpoints, so a false
root costs only time, and one that is not a real number is dropped when it is evaluated."""

from contextlib import suppress

from lawley.program.graph import NAN, ONE, ZERO, Node, call, terms_of, total, walk

_INVERSES = {
    "exp": "log",
    "log": "exp",
    "log1p": "expm1",
    "expm1": "log1p",
    "sinh": "asinh",
    "asinh": "sinh",
    "tanh": "atanh",
    "atanh": "tanh",
    "atan": "tan",
    "asin": "sin",
    "acos": "cos",
}
MOST_ROOTS = 32


class UnsolvedError(Exception):
    """The variable cannot be isolated."""


def _coefficients(node: Node, name: str) -> list[Node]:
    """Those of a polynomial in the variable, of degree two at most, lowest first."""
    if name not in node.symbols:
        return [node]
    if node.op == "symbol":
        return [ZERO, ONE]
    if node.op == "neg":
        return [-c for c in _coefficients(node.args[0], name)]
    if node.op == "div" and name not in node.args[1].symbols:
        return [c / node.args[1] for c in _coefficients(node.args[0], name)]
    if node.op in ("add", "sub", "mul"):
        a, b = (_coefficients(arg, name) for arg in node.args)
        if node.op != "mul":
            b = b if node.op == "add" else [-c for c in b]
            return [total(a[k : k + 1] + b[k : k + 1]) for k in range(max(len(a), len(b)))]
        if len(a) + len(b) <= 4:
            degrees = range(len(a) + len(b) - 1)
            return [total([c * b[k - i] for i, c in enumerate(a) if 0 <= k - i < len(b)]) for k in degrees]
    raise UnsolvedError


def _polynomial_roots(node: Node, name: str, level: Node) -> list[Node]:
    c, *higher = _coefficients(node - level, name)
    while higher and not higher[-1]:
        higher.pop()
    if len(higher) < 2:
        return [-c / b for b in higher]
    b, a = higher
    width = call("sqrt", b * b - 4 * a * c)
    return [(-b - width) / (2 * a), (width - b) / (2 * a)]


def roots(node: Node, name: str, level: Node = ZERO) -> list[Node]:
    """The values of the variable at which the node may cross `level`."""
    if name not in node.symbols:
        return []
    if node.op == "symbol":
        return [level]
    first, last = node.args[0], node.args[-1]
    if node.op in ("add", "sub", "neg"):
        moving = [term for term in terms_of(node) if name in term.symbols]
        rest = total([term for term in terms_of(node) if name not in term.symbols])
        if len(moving) == 1:
            term = moving[0]
            return roots(-term, name, rest - level) if term.op == "neg" else roots(term, name, level - rest)
    elif node.op == "abs" or (node.op == "mul" and first is last):
        width = level if node.op == "abs" or not level else call("sqrt", level)
        return list(dict.fromkeys(roots(first, name, width) + roots(first, name, -width)))
    elif node.op in ("mul", "div") and not level:
        return roots(first, name) + roots(last, name)
    elif node.op == "mul" and not (name in first.symbols and name in last.symbols):
        return roots(first, name, level / last) if name in first.symbols else roots(last, name, level / first)
    elif node.op == "div":
        poles = roots(last, name)
        return poles + (roots(first - level * last, name) if poles else roots(first, name, level * last))
    elif node.op == "sqrt":
        return roots(first, name, level * level)
    elif node.op == "pow" and name not in last.symbols:
        return roots(first, name, level ** (1 / last) if level else ZERO)
    elif node.op == "pow" and name not in first.symbols:
        return roots(last, name, call("log", level) / call("log", first))
    elif node.op == "where":
        return roots(node.args[1], name, level) + roots(last, name, level)
    elif node.op in _INVERSES:
        return roots(first, name, call(_INVERSES[node.op], level))
    return _polynomial_roots(node, name, level)


def switches(nodes: list[Node], name: str) -> list[Node]:
    """The expressions in the variable whose sign decides between the nodes' smooth pieces."""
    below = walk(nodes, lambda node: name not in node.symbols or node.op == "measure")
    found = [node.args[0] for node in below if node.op in ("step", "abs") and name in node.symbols]
    return list(dict.fromkeys(-node if node.op == "neg" else node for node in found))


def poles(nodes: list[Node], name: str) -> list[Node]:
    """The values of the variable, of those that can be solved for, at which a divisor or a log's argument is 0."""
    found: list[Node] = []
    for node in walk(nodes, lambda node: name not in node.symbols or node.op == "measure"):
        if node.op in ("div", "log", "log1p", "pow"):
            with suppress(UnsolvedError):
                found += roots(node.args[node.op == "div"], name, -ONE if node.op == "log1p" else ZERO)
    return [root for root in dict.fromkeys(found) if _may_be_finite(root)][:MOST_ROOTS]


def _may_be_finite(root: Node) -> bool:
    """Whether it is free of the constants that peeling leaves where there is no root, such as log(-1)."""
    below = walk([root])
    return NAN not in below and not any(
        node.op in ("log", "sqrt", "pow") and (node.args[0].op == "number" and node.args[0].data <= 0) for node in below
    )


def landmarks(node: Node, name: str) -> list[Node]:
    """Expressions in the variable near whose roots the node may have a peak: what is squared or exponentiated."""

    def outside(node: Node) -> bool:
        return name not in node.symbols or node.op == "measure"

    def is_polynomial(node: Node) -> bool:
        return node.op in ("add", "sub", "mul", "neg") or (node.op == "div" and name not in node.args[1].symbols)

    curved = [n for n in walk([node], lambda n: outside(n) or not is_polynomial(n)) if not is_polynomial(n)]
    below = [n for n in walk(curved, outside) if name in n.symbols]
    squared = [n.args[0] for n in below if n.op == "mul" and n.args[0] is n.args[1]]
    return squared + [n.args[0] for n in below if n.op in ("exp", "cosh")]


def mixtures(logweight: Node, name: str) -> list[Node]:
    """The sums of several bumps whose logs are terms of a log weight. One bump may hide another from a search."""
    logs = [
        n for n in walk([logweight], lambda n: name not in n.symbols or n.op in ("log", "measure")) if n.op == "log"
    ]
    sums = [
        n for n in walk(logs, lambda n: name not in n.symbols or n.op not in ("log", "mul", "div")) if n.op == "add"
    ]
    return [n for n in sums if sum(bool(landmarks(term, name)) for term in terms_of(n)) > 1]
