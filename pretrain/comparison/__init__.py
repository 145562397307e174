"""Which corpus is best: one model and one budget on each, over several seeds."""
