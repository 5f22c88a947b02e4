"""The theorems, one file each, as functions of a model's table of cumulants."""
