"""UniFlow: a multi-scale tokenizer and a categorical flow over its tokens (Feng et al., arXiv 2611.04825)."""
