# 0.33 million parameters, for minutes of training on a CPU.
hidden_size: 96
feed_forward_size: 256
num_layers: 3
num_heads: 3
autoregression_order: 32
empirical_quantiles: true
