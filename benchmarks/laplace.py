"""CPU time of `laplace`, beside a plain SymPy series expansion that is told the mode. Prints Markdown rows."""

import multiprocessing
import time
from itertools import pairwise

import sympy

import lawley as lw

REAL, POSITIVE = "(-oo, oo)", "(0, oo)"
PATIENCE = 20  # CPU seconds for SymPy
X = [f"x{i}" for i in range(20)]
CHAIN = " + ".join(f"{x} - exp({x})" for x in X) + "".join(f" - ({a} - {b})**2/2" for a, b in pairwise(X))
LOGITS = f"{' + '.join(X)} - 21*log(1 + {' + '.join(f'exp({x})' for x in X)})"
THREE = "x + y + z - exp(x) - exp(y) - exp(z) - (x - y)**2/2 - (y - x*z)**2"

# name, h, support, order, parameters, and the mode for SymPy
CASES = [
    ("Stirling, c₆", "log(x) - x", {"x": POSITIVE}, 6, "", ["1"]),
    ("Beta with symbolic a and b, c₃", "a*log(x) + b*log(1 - x)", {"x": "(0, 1)"}, 3, "ab", ["a/(a + b)"]),
    ("Mode with no closed form, c₆", "-x**2/2 - exp(x) + sin(x)/2", {"x": REAL}, 6, "", None),
    ("3 coupled variables, c₃", THREE, dict.fromkeys("xyz", REAL), 3, "", ["0"] * 3),
    ("Chain of 20 variables, c₁", CHAIN, dict.fromkeys(X, REAL), 1, "", ["0"] * 20),
    ("20 variables, no derivative zero, c₁", LOGITS, dict.fromkeys(X, REAL), 1, "", ["0"] * 20),
]


def by_sympy(h, names, order, mode):
    """The last correction: expand exp(n h) in e = 1/sqrt(n), and replace each monomial by its normal moment."""
    x, e = sympy.symbols(list(names)), sympy.Symbol("e")
    moved = sympy.sympify(h).subs(
        {v: sympy.sympify(m) + e * v for v, m in zip(x, mode, strict=True)}, simultaneous=True
    )
    taylor = [sympy.factor(moved.diff(e, m).subs(e, 0)) / sympy.factorial(m) for m in range(2 * order + 3)]
    spread = (-sympy.hessian(taylor[2], x)).inv()
    powers = [sympy.S.One]
    for j in range(1, 2 * order + 1):
        powers.append(sympy.expand(sum(m * taylor[m + 2] * powers[j - m] for m in range(1, j + 1)) / j))

    @sympy.cacheit
    def moment(index):
        rest = index[1:]
        return sum(spread[index[0], i] * moment(rest[:k] + rest[k + 1 :]) for k, i in enumerate(rest)) if index else 1

    terms = sympy.Poly(powers[-1], *x).terms()
    return sympy.factor(sum(c * moment(sum(((i,) * k for i, k in enumerate(p)), ())) for p, c in terms))


def timed_peer(connection, *arguments):
    import resource

    resource.setrlimit(resource.RLIMIT_CPU, (PATIENCE, PATIENCE))
    start = time.process_time()
    connection.send((by_sympy(*arguments), time.process_time() - start))


def peer(ours, *arguments):
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.Process(target=timed_peer, args=(sender, *arguments))
    process.start()
    sender.close()
    try:
        theirs, seconds = receiver.recv()
    except EOFError:
        return f"over {PATIENCE} s"
    finally:
        process.join()
    if sympy.cancel(theirs - ours) != 0:
        raise SystemExit(f"The two disagree: {ours} and {theirs}.")
    return f"{seconds:.2f} s"


if __name__ == "__main__":
    lw.laplace("-x^2", {"x": REAL})  # the imports are not timed
    print("| Problem | lawley | SymPy |\n|---|---|---|")
    for name, h, support, order, params, mode in CASES:
        start = time.process_time()
        last = lw.laplace(h, support, order=order, params=dict.fromkeys(params, POSITIVE)).corrections[-1].expr
        seconds = time.process_time() - start
        print(
            f"| {name} | {seconds:.2f} s | {peer(last, h, list(support), order, mode) if mode else 'needs the mode'} |"
        )
