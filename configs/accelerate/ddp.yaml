# One machine's GPUs, each with the whole model. Set the count with --num_processes.
compute_environment: LOCAL_MACHINE
distributed_type: MULTI_GPU
mixed_precision: "no" # training's own `precision` decides
num_machines: 1
num_processes: 8
