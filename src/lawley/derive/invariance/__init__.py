"""Location and scale structure: the group, its action on the parameters, and what follows for estimators."""

from lawley.derive.invariance.structure import Invariance, invariance

__all__ = ["Invariance", "invariance"]
