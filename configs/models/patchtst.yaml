# PatchTST with the encoder of `tiny`, to check that a finding about corpora holds for another architecture.
architecture: patchtst
context_length: 512
cells_per_patch: 32
hidden_size: 96
feed_forward_size: 256
num_layers: 3
num_heads: 3
