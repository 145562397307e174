"""Pretraining: rows of a corpus, windows cut from them, the optimiser, checkpoints and the loop."""
