checkpoint_every: 2
global_batch_size: 4
model:
  autoregression_order: 4
  context_length: 32
  decoder_size: 4
  empirical_quantiles: true
  feed_forward_size: 4
  hidden_size: 4
  horizon_length: 16
  num_heads: 1
  num_layers: 1
precision: fp32
steps: 4
workers: 0
