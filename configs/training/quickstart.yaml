# A few minutes on two cores. On its own it streams this recipe; `tsfoundry run` adds fitted generators to it.
recipe:
  length: 2560
  layout: multivariate
  max_variates: 2
  sources:
    - {generator: structural, weight: 0.75}
    - {generator: structural, weight: 0.18, name: structural-pairs, settings: {num_variates: 2}}
    - {generator: kernelsynth, weight: 0.07}
model: tiny
steps: 1000
global_batch_size: 128
