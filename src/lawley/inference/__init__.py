"""The derivations applied to data: estimates, tests, intervals and profiles."""
