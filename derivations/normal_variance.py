"""Claim: for a normal variance, b is 11/6 when the mean is estimated and 1/3 when it is known."""

import lawley as lw

normal = lw.Model.load("normal")

for mean, model in (("estimated", normal), ("known", normal.fix(mu=0))):
    b = lw.bartlett(model, "v")
    print(f"Mean {mean}: b = {b}, {'verified' if b.verify() else 'NOT verified'}")
