# The paper's sizes and budget for windows of 64 steps. It wants a GPU.
# The anchor noise is calibrated here too. To reproduce the paper's tables, which replays the training windows,
# also set bandwidth=0.005 and detail=false.
window: 64
branches:
  - {width: 192, depth: 2, patch: 2, dilation_growth: 1, weight: 0.4}
  - {width: 320, depth: 4, patch: 4, dilation_growth: 3, weight: 0.6}
num_codes: 512
code_size: 256
decoder_width: 512
commitment: 0.001
rank: 256
flow_width: 1024
flow_depth: 3
num_heads: 16
max_steps: 100000
max_epochs: null
tokenizer_batch_size: 128
flow_batch_size: 64
tokenizer_learning_rate: 1.0e-4
flow_learning_rate: 1.0e-4
anchor_learning_rate: 1.0e-3
sampling_steps: 20
