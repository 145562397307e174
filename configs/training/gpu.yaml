# The recipe of `cpu` with more variates, a larger model and 20 times the windows. It is not tuned.
recipe:
  length: 4608
  layout: multivariate
  max_variates: 4
  sources:
    - {generator: structural, weight: 0.7}
    - {generator: structural, weight: 0.12, name: structural-pairs, settings: {num_variates: 2}}
    - {generator: structural, weight: 0.08, name: structural-fours, settings: {num_variates: 4}}
    - {generator: kernelsynth, weight: 0.07}
    - {generator: cauker, weight: 0.03}
  augmentations: {mixup: 0.15, spikes: 0.05, censor: 0.03, quantise: 0.03}
model: base
steps: 50000
global_batch_size: 512
learning_rate: 0.004
adam_learning_rate: 0.002
checkpoint_every: 2000
