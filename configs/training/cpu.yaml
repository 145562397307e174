# On its own it streams this recipe; `tsfoundry run` adds fitted generators to it.
recipe:
  length: 4608
  layout: multivariate
  max_variates: 2
  sources:
    - {generator: structural, weight: 0.75}
    - {generator: structural, weight: 0.18, name: structural-pairs, settings: {num_variates: 2}}
    - {generator: kernelsynth, weight: 0.07}
  augmentations: {mixup: 0.15, spikes: 0.05, censor: 0.03, quantise: 0.03}
model: small
steps: 10000
global_batch_size: 128
checkpoint_every: 500
