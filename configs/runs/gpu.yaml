# For one large GPU with 16 cores to feed it. It needs 60 GB of disk, and is not tuned.
generator: regen
fitted_share: 0.3
fitted_source:
  temperature: [0.6, 1.4]
  augmentations: {resample: 0.5, resample_stride: [0.2, 2]}
num_series: 1000000
training: gpu
