# The default mix of priors. It needs no real data.
length: 1024
sources:
  - {generator: structural, weight: 0.9}
  - {generator: kernelsynth, weight: 0.1}
augmentations: {mixup: 0.03, gaps: 0.03}
