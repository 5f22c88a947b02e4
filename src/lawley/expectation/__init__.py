"""Expectations under a density: closed by the first route whose structure fits, and otherwise numerical."""
