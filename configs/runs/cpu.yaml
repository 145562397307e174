# The best forecaster that two cores give. It needs 5 GB of disk.
generator: regen
fitted_share: 0.3
fitted_source:
  temperature: [0.6, 1.4]
  augmentations: {resample: 0.5, resample_stride: [0.2, 2]}
num_series: 100000
training: cpu
