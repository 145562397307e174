"""The generators: one file or folder each, listed in `registry`."""
