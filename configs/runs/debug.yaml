# Every stage in seconds, to check an installation or a reference. Its scores mean nothing.
fit: {max_steps: 10}
num_series: 128
build_workers: 1
training: debug
