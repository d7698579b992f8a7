version: 1
why: A baseline and a judge.
overrides: [model=flan-t5-small, task=say, judge=local, judge.model=distilgpt2, judge.baseline=distilgpt2]
