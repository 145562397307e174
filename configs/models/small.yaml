# 1.2 million parameters, for about an hour of training on a CPU.
context_length: 4096
hidden_size: 160
feed_forward_size: 448
num_layers: 4
num_heads: 5
decoder_size: 64
autoregression_order: 32
empirical_quantiles: true
