def fit() -> None:
    """Fit a generator to real series."""
