# Processes on this machine: hydra/launcher=joblib_pool. Each holds its own copy of the model.
defaults: [joblib]
n_jobs: 2
