stages:
  evaluate:
    desc: Written by `evalrepro lock`
    cmd: evalrepro evaluate
    always_changed: true
metrics:
  - results/grid/model=smollm2,task=sums,shots=0/scores.json
  - results/grid/model=smollm2,task=sums,shots=5/scores.json
  - results/grid/model=smollm2,task=science,shots=0/scores.json
  - results/grid/model=smollm2,task=science,shots=5/scores.json
  - results/grid/model=distilgpt2,task=sums,shots=0/scores.json
  - results/grid/model=distilgpt2,task=sums,shots=5/scores.json
  - results/grid/model=distilgpt2,task=science,shots=0/scores.json
  - results/grid/model=distilgpt2,task=science,shots=5/scores.json
  - results/grid/model=flan-t5-small,task=sums,shots=0/scores.json
  - results/grid/model=flan-t5-small,task=sums,shots=5/scores.json
  - results/grid/model=flan-t5-small,task=science,shots=0/scores.json
  - results/grid/model=flan-t5-small,task=science,shots=5/scores.json
  - results/science-5shot/scores.json
  - results/suite-5shot/scores.json
  - results/sums-32shot/scores.json
  - results/sums-5shot/scores.json
  - results/sums-chat-flexible/scores.json
  - results/sums-chat-strict/scores.json
  - results/titles-0shot/scores.json
plots:
  - results/grid/plot.csv:
      template: bar_horizontal
      x: value
      y: score
      title: grid
  - results/science-5shot/plot.csv:
      template: bar_horizontal
      x: value
      y: score
      title: science-5shot
  - results/suite-5shot/plot.csv:
      template: bar_horizontal
      x: value
      y: score
      title: suite-5shot
  - results/sums-32shot/plot.csv:
      template: bar_horizontal
      x: value
      y: score
      title: sums-32shot
  - results/sums-5shot/plot.csv:
      template: bar_horizontal
      x: value
      y: score
      title: sums-5shot
  - results/sums-chat-flexible/plot.csv:
      template: bar_horizontal
      x: value
      y: score
      title: sums-chat-flexible
  - results/sums-chat-strict/plot.csv:
      template: bar_horizontal
      x: value
      y: score
      title: sums-chat-strict
  - results/titles-0shot/plot.csv:
      template: bar_horizontal
      x: value
      y: score
      title: titles-0shot
