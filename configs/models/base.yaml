# 21 million parameters, for a GPU.
context_length: 4096
hidden_size: 448
feed_forward_size: 1536
num_layers: 8
num_heads: 7
variate_attention_every: 2
decoder_size: 128
autoregression_order: 32
empirical_quantiles: true
