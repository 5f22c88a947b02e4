"""Models: checked densities, and the files that describe them."""
