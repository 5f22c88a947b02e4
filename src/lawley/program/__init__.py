"""Straight-line programs: a shared graph of operations, its derivatives, and its evaluation with error bounds."""
