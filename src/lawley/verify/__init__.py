"""A recomputation of any Formula in mpmath, by a route that shares no code with the one that derived it."""
