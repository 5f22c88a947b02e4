"""Standalone source in Python, C and R, from the programs that the library itself runs."""
