"""Double-double balls and their functions, written once for the library and for every generated language.

The library runs these modules on NumPy arrays, and the generators translate their source. So, apart from
`primitives` and the class `Wide`, they keep to a small part of Python:

- functions with annotated arguments; constants that are floats or tuples of floats;
- assignment, `if`, `while`, `for` over `range` or `lanes`, `break` and `return`;
- arithmetic, comparisons, `&` and `|`. A comparison with NaN is false, and that must be the safe answer.

A `Real`, `Truth` or `Wide` is one number in C and an array elsewhere. Code therefore selects with `where` or `choose`,
and branches on `anywhere`.
"""
