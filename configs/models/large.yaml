# 114 million parameters, for several GPUs.
context_length: 4096
hidden_size: 768
feed_forward_size: 3072
num_layers: 12
num_heads: 12
variate_attention_every: 1
decoder_size: 256
autoregression_order: 32
empirical_quantiles: true
