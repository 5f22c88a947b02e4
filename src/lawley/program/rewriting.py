"""Rewritings of a graph that suit it to a fixed precision."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from fractions import Fraction

from lawley.precision import working_precision
from lawley.program.arithmetic import Balls
from lawley.program.graph import NAN, Node, call, make, number, rebuild, total, walk
from lawley.program.steps import Program, is_fused
from lawley.special.polygamma import SHIFT, shifted_series


def rewrite(outputs: Sequence[Node], rule: Callable[[Node], Node | None]) -> list[Node]:
    """Apply the rule to each node, its operands first. Where the rule gives None the node stays."""
    done: dict[Node, Node] = {}
    for node in walk(outputs):
        args = tuple(done[arg] for arg in node.args)
        new = node if args == node.args else rebuild(node, args)
        replacement = rule(new)
        done[node] = new if replacement is None else replacement
    return [done[node] for node in outputs]


_Scaled = tuple[Node, dict[Node, int]]  # a mantissa, and the multiples of nodes whose exponential it is multiplied by


def _exponent(powers: dict[Node, int]) -> Node:
    return total([count * node for node, count in powers.items()])


def _whole(scaled: _Scaled) -> Node:
    return scaled[0] * call("exp", _exponent(scaled[1]))


def scale_bessels(outputs: Sequence[Node]) -> list[Node]:
    """With each I(n, x) as exp|x| times a scaled function, so that the exponentials cancel from ratios and logs."""
    order = walk(outputs)
    if not any(node.op == "besseli" for node in order):
        return list(outputs)
    done: dict[Node, _Scaled] = {}
    for node in order:
        args = [done[arg] for arg in node.args]
        if node.op == "besseli":
            index, x = map(_whole, args)
            done[node] = call("besselie", index, x), {call("abs", x): 1}
        elif node.op in ("mul", "div"):
            powers = Counter(args[0][1])
            (powers.update if node.op == "mul" else powers.subtract)(args[1][1])
            done[node] = rebuild(node, [args[0][0], args[1][0]]), {x: count for x, count in powers.items() if count}
        elif node.op in ("add", "sub", "neg", "abs") and args[0][1] == args[-1][1]:
            done[node] = rebuild(node, [mantissa for mantissa, _ in args]), args[0][1]
        elif node.op == "log":
            done[node] = call("log", args[0][0]) + _exponent(args[0][1]), {}
        else:
            done[node] = rebuild(node, [_whole(arg) for arg in args]) if args else node, {}
    return [_whole(done[node]) for node in outputs]


def fold_constants(outputs: Sequence[Node]) -> list[Node]:
    """With each irrational constant as a fraction that is right to 200 bits. This is for float64 only."""
    order = walk(outputs)
    used = {*outputs, *(arg for node in order if node.symbols for arg in node.args)}
    constants = [node for node in order if node in used and not node.symbols and not node.depth]
    constants = [node for node in constants if node.op not in ("number", "measure")]
    with working_precision(400):
        balls = Program(constants, []).run(Balls(400), [])
        folded = {
            node: number(int(mantissa) * Fraction(2) ** int(exponent))
            for node, ball in zip(constants, balls, strict=True)
            if ball.is_finite() and ball.rel_accuracy_bits() > 200 and 1e-100 < abs(ball) < 1e100
            for mantissa, exponent in [ball.mid().man_exp()]
        }
    done: dict[Node, Node] = {}
    for node in order:  # no simplification: a sum of two folded constants could cancel their 200 bits
        done[node] = folded[node] if node in folded else make(node.op, tuple(done[a] for a in node.args), node.data)
    return [done[node] for node in outputs]


def expand_polygammas(outputs: Sequence[Node]) -> list[Node]:
    """With the polygammas of each argument written out as their shared series, as the library computes them."""
    orders: dict[Node, list[int]] = defaultdict(list)
    done: dict[Node, Node] = {}
    order = walk(outputs)
    for node in filter(is_fused, order):
        orders[node.args[1]].append(node.args[0].data)
    for node in order:
        if is_fused(node):
            x, wanted = done[node.args[1]], orders[node.args[1]]
            values = shifted_series(wanted, call("where", call("step", x), x, NAN), SHIFT, lambda x: call("log", x))
            done[node] = values[wanted.index(node.args[0].data)]
        else:  # no simplification, which would change the roundings that the error bound counts
            done[node] = make(node.op, tuple(done[arg] for arg in node.args), node.data)
    return [done[node] for node in outputs]
