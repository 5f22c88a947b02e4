"""Numerical integrals and sums of programs, for many parameter values at once, each with its error."""
