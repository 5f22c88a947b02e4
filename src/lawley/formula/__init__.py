"""Formula: a derived quantity that can be read, evaluated, combined and checked."""
