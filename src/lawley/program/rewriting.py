"""Exact rewritings of a graph that keep its intermediate values within the range of floats."""

from collections import Counter
from collections.abc import Callable, Sequence

from lawley.program.graph import Node, call, rebuild, total, walk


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
