"""Exact algebra: a differential field of rational functions in symbols and transcendental atoms, and tensors."""
