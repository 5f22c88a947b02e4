"""The command line. Its modules import the library inside their functions, so that --help does not wait for SymPy."""
