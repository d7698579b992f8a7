# Ray tasks: hydra/launcher=ray_cluster. With no address, Ray is started on this machine.
defaults: [ray]
ray:
  init:
    address: null
    include_dashboard: false
  remote:
    num_cpus: 1
    num_gpus: 0
    max_retries: 3    # a task whose worker dies is run again, and resumes from its journal
