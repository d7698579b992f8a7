# evalrepro run model=smollm2 task=sums shots=5 parser=flexible
defaults:
  - _self_
  - model: ???
  - task: ???
  - shots: task
  - parser: task
  - judge: null

name: null     # with a name, a single run lands in results/NAME/
limit: null    # only the first items of each task
seed: 0        # for sampled decoding

# Recorded with the run, but part of neither id.
batch_size: 16
device: auto
fast: true
shards: 1      # split the experiment into this many jobs
