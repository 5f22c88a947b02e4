"""Nodes as assignments, in the small part of Python that `special.portable` describes.

Nothing that a user typed reaches a listing: its names are supplied by the caller, and the rest is operators, numbers
and the names of the table.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from fractions import Fraction

from lawley.program.arithmetic import is_exact
from lawley.program.graph import ONE, ZERO, Node, make, walk
from lawley.program.rewriting import expand_polygammas, fold_constants
from lawley.program.screen import Targets, screen, watched
from lawley.program.steps import is_fused

_INFIX = {"add": ("+", 1), "sub": ("-", 1), "mul": ("*", 2), "div": ("/", 2)}
_TESTS = {"less": "{} < {}", "at most": "{} <= {}", "nonzero": "fabs({}) > 0.0", "both": "({}) & ({})"}
_PLAIN = {"abs": "fabs({})", "step": "where({} > 0.0, 1.0, 0.0)", "inf": "INF", "nan": "NAN"}
_ALWAYS_SPELLED = frozenset({"symbol", "number", "neg", "where", "floor", "greater", *_INFIX, *_PLAIN})
_WIDEST = 12  # operations on one line


class Listing:
    """`lines` compute what the `results` need. `given` are the nodes that have names already."""

    def __init__(self, outputs: Sequence[Node], given: Mapping[Node, str]) -> None:
        self._names = dict(given)
        order = [node for node in walk(outputs, given.__contains__) if node not in given]
        uses = Counter([*outputs, *(arg for node in order for arg in node.args)])
        reads: dict[Node, list[Node]] = {node: [] for node in given}
        widths: dict[Node, int] = dict.fromkeys(given, 0)
        assigned: dict[Node, list[Node]] = {}
        for node in order:
            reads[node] = [read for arg in node.args for read in reads[arg]]
            widths[node] = bool(node.args) + sum(widths[arg] for arg in node.args)
            if self._needs_name(node, uses[node], widths[node]):
                assigned[node], reads[node], widths[node] = reads[node], [node], 0
        last = {read: node for node, own in assigned.items() for read in own}
        kept = {read for node in outputs for read in reads[node]}
        # Names are reused once their values are dead, which frees arrays and keeps R's frames short.
        free: dict[str, list[str]] = {}
        counts: Counter[str] = Counter()
        self.lines: list[str] = []
        for node, own in assigned.items():
            text, letter = self._operation(node), self._letter(node)
            for read in dict.fromkeys(own):
                if last[read] is node and read not in kept:
                    free.setdefault(self._letter(read), []).append(self._names[read])
            counts[letter] += not free.get(letter)
            self._names[node] = free[letter].pop() if free.get(letter) else f"{letter}{counts[letter]}"
            self.lines.append(f"{self._names[node]} = {text}")
        self.results = [self.text(node) for node in outputs]

    def _needs_name(self, node: Node, uses: int, width: int) -> bool:
        return bool(node.args) and (uses > 1 or 2 * width > _WIDEST)

    def _letter(self, node: Node) -> str:
        """Names are reused only within one type."""
        return "ok" if node.op in (*_TESTS, "moderate") else "t"

    def text(self, node: Node, binding: int = 0) -> str:
        """The node as an operand of an operator that binds so tightly."""
        if node in self._names:
            return self._names[node]
        own = _INFIX[node.op][1] if node.op in _INFIX else 1 if node.op == "neg" else 3
        text = self._operation(node)
        return f"({text})" if own < binding or (binding and text.startswith("-")) else text

    def _operation(self, node: Node) -> str:
        if node.op in _INFIX:
            sign, binding = _INFIX[node.op]
            return f"{self.text(node.args[0], binding)} {sign} {self.text(node.args[1], binding + 1)}"
        if node.op == "neg":
            return f"-{self.text(node.args[0], 3)}"
        return self._number(node.data) if node.op == "number" else self._call(node)

    def _number(self, value: int | Fraction) -> str:
        return repr(float(value))

    def _call(self, node: Node) -> str:
        if node.op == "where":
            test = node.args[0]
            sign = test.args[0] if test.op == "step" and test not in self._names else test
            return f"where({self.text(sign)} > 0.0, {self.text(node.args[1])}, {self.text(node.args[2])})"
        args = [self.text(arg) for arg in node.args]
        if node.op == "moderate":
            return f"{'moderate_or_zero' if node.data else 'moderate'}({args[0]})"
        template = _TESTS.get(node.op) or _PLAIN.get(node.op)
        return template.format(*args) if template else f"{node.op}({', '.join(args)})"


class WideListing(Listing):
    """The same for double-double balls. An "integrate" node's data is its call, with a place for each operand."""

    def _needs_name(self, node: Node, uses: int, width: int) -> bool:
        costly = (node.op == "number" and not is_exact(node.data)) or (node.op != "number" and not node.args)
        return node.op == "row" or (costly and uses > 1) or super()._needs_name(node, uses, 2 * width)

    def _letter(self, node: Node) -> str:
        return "r" if node.op in ("row", "integrate") else "t"

    def _number(self, value: int | Fraction) -> str:
        if is_exact(value):
            return f"wide({float(value)!r})"
        whole = _whole_number(value.numerator)
        return whole if value.denominator == 1 else f"({whole} / {_whole_number(value.denominator)})"

    def _call(self, node: Node) -> str:
        args = [self.text(arg) for arg in node.args]
        if node.op == "polygamma":
            args[0] = str(node.args[0].data)
        if node.op == "row":
            return f"[{', '.join(args)}]"
        if node.op in ("integrate", "entry"):
            return str(node.data.format(*args))
        return f"wide_{node.op}({', '.join(args)})"


def _whole_number(value: int) -> str:
    if abs(value) < 2**53:
        return f"wide({float(value)!r})"
    return f"({_whole_number(value >> 50)} * {2.0**50!r} + {float(value % 2**50)!r})"


def truth(node: Node, listing: Listing) -> str:
    """A truth value as a comparison. The listing must have the nodes of `compared`."""
    match _logic(node):
        case "not", part:
            return f"where({truth(part, listing)}, 0.0, 1.0) > 0.0"
        case "&" | "|" as sign, first, second:
            return f"({truth(first, listing)}) {sign} ({truth(second, listing)})"
        case sign, part:
            return f"{listing.text(part)} {sign} 0.0"
    raise AssertionError


def compared(node: Node) -> list[Node]:
    """The numbers whose signs decide a truth value."""
    sign, *parts = _logic(node)
    return [number for part in parts for number in compared(part)] if sign in ("not", "&", "|") else parts


def _logic(node: Node) -> tuple:
    if node.op == "step":
        return ">", node.args[0]
    if node.op == "sub" and node.args[0] is ONE:
        return ("<=", node.args[1].args[0]) if node.args[1].op == "step" else ("not", node.args[1])
    if node.op == "where" and node.args[2] is ZERO:
        return "&", *node.args[:2]
    if node.op == "where" and node.args[1] is ONE:
        return "|", node.args[0], node.args[2]
    return ">", node


def rounded_listing(
    targets: Targets, given: Mapping[Node, str], tolerance: float, spelled: frozenset[str]
) -> Listing | None:
    """Float64 code whose results are the values, then whether they are certified.

    None if it would need a function that is not among those `spelled`, or a number beyond the range of floats.
    """

    def is_printable(node: Node) -> bool:
        if node.op == "number":
            return not node.data or 1e-290 < abs(node.data) < 1e290
        return node.op in _ALWAYS_SPELLED or node.op in spelled or is_fused(node)

    if any(node.depth for node in targets.nodes):
        return None
    targets = targets.like(fold_constants(targets.nodes))
    if not all(map(is_printable, walk(targets.nodes))):
        return None
    checks = screen(targets, make("number", (), Fraction(tolerance)), {})
    tests = [make("less", pair) for pair in checks.below] + [make("at most", pair) for pair in checks.within]
    tests += [make("moderate", (node,), may_vanish) for node, may_vanish in watched(targets.nodes).items()]
    tests += [make("nonzero", (node,)) for node in checks.nonzero]
    verdict = make("less", (ZERO, ONE)) if not tests else tests[0]
    for test in tests[1:]:
        verdict = make("both", (verdict, test))
    outputs = [*targets.values, verdict]
    if not all(is_printable(node) or node.op in (*_TESTS, "moderate") for node in walk(outputs)):
        return None  # a derivative in the error bound needs it
    return Listing(expand_polygammas(outputs), given)
