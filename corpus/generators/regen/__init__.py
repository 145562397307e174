"""ReGeN (Gupta et al., arXiv 2606.05264): a periodic backbone, deep-kernel GP residuals and causal coupling."""
