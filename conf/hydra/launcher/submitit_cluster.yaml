# One Slurm job with one GPU for each experiment or shard: hydra/launcher=submitit_cluster
defaults: [submitit_slurm]
partition: null
gpus_per_node: 1
cpus_per_task: 4
mem_gb: 32
timeout_min: 240
array_parallelism: 32
