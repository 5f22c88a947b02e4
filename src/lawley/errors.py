"""Every refusal is one of these, and its message names the input, the reason and the next step."""


class LawleyError(Exception):
    """The root of all refusals."""


class ParseError(LawleyError):
    """Text that is not a formula, a range or a model file, or that is past a stated limit."""


class ModelError(LawleyError):
    """Not a density, or not a model of the kind asked for."""


class NonRegularError(LawleyError):
    """A condition of the theory fails, so the quantity does not exist."""


class DomainError(LawleyError):
    """A value outside the declared ranges or a formula's conditions."""


class DataError(LawleyError):
    """Data that cannot be used as they are."""


class ConvergenceError(LawleyError):
    """The promised digits could not be had."""
