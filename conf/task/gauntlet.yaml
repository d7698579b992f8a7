# The Eval Gauntlet, v0 to v0.3, from llm-foundry's own files.
protocol: gauntlet
icl_tasks: data/gauntlet/tasks_v0.3.yaml
eval_gauntlet: data/gauntlet/eval_gauntlet_v0.3.yaml
aggregate: gauntlet    # or `pooled`, or `both`
