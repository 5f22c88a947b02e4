"""Formulas, conditions and ranges, from text to SymPy. The text is parsed, never run."""

from lawley.language.formulas import condition, expression
from lawley.language.grammar import check_name
from lawley.language.ranges import support, value_range

__all__ = ["check_name", "condition", "expression", "support", "value_range"]
