# A few steps, to check a launch.
recipe:
  length: 256
  layout: multivariate
  max_variates: 2
  values_per_block: 32768
  sources:
    - {generator: structural, settings: {num_variates: 2}}
model: {context_length: 128, horizon_length: 64, hidden_size: 16, feed_forward_size: 32, num_layers: 2, num_heads: 2}
steps: 20
global_batch_size: 16
checkpoint_every: 10
