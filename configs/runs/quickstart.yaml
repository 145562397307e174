# The whole chain in a few minutes on a laptop.
generator: regen
fitted_share: 0.2
fitted_source:
  temperature: [0.6, 1.4]
  augmentations: {resample: 0.5, resample_stride: [0.2, 2]}
num_series: 16000
build_workers: 1 # starting more would take longer than the build
training: quickstart
