"""The true size of each 5% test at n = 10, in six models. Prints Markdown rows."""

import time

import lawley as lw

DRAWS = 3000
CASES = [
    ("normal", {"mu": 0, "v": 1}, "mu"),
    ("gamma", {"a": 2, "b": 1}, "a"),
    ("weibull", {"k": 2, "lam": 1}, "k"),
    ("beta", {"a": 2, "b": 3}, "a"),
    ("inverse_gaussian", {"mu": 1, "lam": 2}, "mu"),
    ("logistic", {"mu": 0, "sigma": 1}, "sigma"),
]
TESTS = {"wald": "Wald", "lr": "Likelihood ratio", "bartlett": "Bartlett", "rstar": "r*"}


def main():
    print(f"| Model | Tested | {' | '.join(TESTS.values())} | Failed |\n{'|---' * (len(TESTS) + 3)}|")
    for seed, (name, at, interest) in enumerate(CASES):
        # Each of these likelihoods has one maximum, so a search from other starts would only take time.
        study = lw.simulate(
            lw.Model.load(name), at, n=10, interest=interest, draws=DRAWS, seed=seed, estimators=(), search=False
        )
        sizes = [study.size(test) for test in TESTS]
        cells = " | ".join(f"{100 * each.size:.1f} ({100 * each.size_se:.1f})" for each in sizes)
        values = ", ".join(f"{key} = {value}" for key, value in at.items())
        print(f"| `{name}`, {values} | {interest} | {cells} | {max(each.failed for each in sizes)} |", flush=True)
    print(f"\n{DRAWS} samples each, {time.process_time():.0f} CPU seconds")


if __name__ == "__main__":
    main()
