# One machine's GPUs, each with a slice of the weights and of the optimisers' state. Set the count with --num_processes.
compute_environment: LOCAL_MACHINE
distributed_type: FSDP
fsdp_config: {fsdp_version: 2, fsdp_reshard_after_forward: true, fsdp_cpu_ram_efficient_loading: false}
mixed_precision: "no" # training's own `precision` decides
num_machines: 1
num_processes: 8
