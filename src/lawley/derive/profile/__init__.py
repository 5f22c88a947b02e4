"""Adjusted profile likelihoods in closed form."""

from lawley.derive.profile.adjusted import adjusted_profile
from lawley.derive.profile.result import AdjustedProfile

__all__ = ["AdjustedProfile", "adjusted_profile"]
