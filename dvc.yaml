stages:
  lock-registry:
    desc: Written by `evalrepro lock`
    cmd: evalrepro lock --in-pipeline
    always_changed: true
    outs:
      - registry/locks/science-5shot.json:
          cache: false
          persist: true
      - registry/locks/suite-5shot.json:
          cache: false
          persist: true
      - registry/locks/sums-32shot.json:
          cache: false
          persist: true
      - registry/locks/sums-5shot.json:
          cache: false
          persist: true
      - registry/locks/sums-chat-flexible.json:
          cache: false
          persist: true
      - registry/locks/sums-chat-strict.json:
          cache: false
          persist: true
      - registry/locks/titles-0shot.json:
          cache: false
          persist: true
    deps:
      - data/science/test.jsonl
      - data/science/train.jsonl
      - data/sums/test.jsonl
      - data/sums/train.jsonl
      - data/titles/test.jsonl
      - data/titles/train.jsonl
  generate-science-5shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro generate science-5shot
    params:
      - registry/locks/science-5shot.json:
          - generation_id
    outs:
      - results/science-5shot/outputs.jsonl:
          cache: false
          persist: true
      - results/science-5shot/generation.json:
          cache: false
          persist: true
  score-science-5shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro score science-5shot
    deps:
      - results/science-5shot/outputs.jsonl
      - results/science-5shot/generation.json
    params:
      - registry/locks/science-5shot.json:
          - scoring_id
    outs:
      - results/science-5shot/item_scores.jsonl:
          cache: false
          persist: true
      - results/science-5shot/scoring.json:
          cache: false
          persist: true
    metrics:
      - results/science-5shot/scores.json:
          cache: false
          persist: true
    plots:
      - results/science-5shot/plot.csv:
          cache: false
          persist: true
          template: bar_horizontal
          x: value
          y: score
          title: science-5shot
  verify-science-5shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro verify results/science-5shot
    deps:
      - results/science-5shot/scores.json
    always_changed: true
  generate-suite-5shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro generate suite-5shot
    params:
      - registry/locks/suite-5shot.json:
          - generation_id
    outs:
      - results/suite-5shot/outputs.jsonl:
          cache: false
          persist: true
      - results/suite-5shot/generation.json:
          cache: false
          persist: true
  score-suite-5shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro score suite-5shot
    deps:
      - results/suite-5shot/outputs.jsonl
      - results/suite-5shot/generation.json
    params:
      - registry/locks/suite-5shot.json:
          - scoring_id
    outs:
      - results/suite-5shot/item_scores.jsonl:
          cache: false
          persist: true
      - results/suite-5shot/scoring.json:
          cache: false
          persist: true
    metrics:
      - results/suite-5shot/scores.json:
          cache: false
          persist: true
    plots:
      - results/suite-5shot/plot.csv:
          cache: false
          persist: true
          template: bar_horizontal
          x: value
          y: score
          title: suite-5shot
  verify-suite-5shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro verify results/suite-5shot
    deps:
      - results/suite-5shot/scores.json
    always_changed: true
  generate-sums-32shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro generate sums-32shot
    params:
      - registry/locks/sums-32shot.json:
          - generation_id
    outs:
      - results/sums-32shot/outputs.jsonl:
          cache: false
          persist: true
      - results/sums-32shot/generation.json:
          cache: false
          persist: true
  score-sums-32shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro score sums-32shot
    deps:
      - results/sums-32shot/outputs.jsonl
      - results/sums-32shot/generation.json
    params:
      - registry/locks/sums-32shot.json:
          - scoring_id
    outs:
      - results/sums-32shot/item_scores.jsonl:
          cache: false
          persist: true
      - results/sums-32shot/scoring.json:
          cache: false
          persist: true
    metrics:
      - results/sums-32shot/scores.json:
          cache: false
          persist: true
    plots:
      - results/sums-32shot/plot.csv:
          cache: false
          persist: true
          template: bar_horizontal
          x: value
          y: score
          title: sums-32shot
  verify-sums-32shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro verify results/sums-32shot
    deps:
      - results/sums-32shot/scores.json
    always_changed: true
  generate-sums-5shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro generate sums-5shot
    params:
      - registry/locks/sums-5shot.json:
          - generation_id
    outs:
      - results/sums-5shot/outputs.jsonl:
          cache: false
          persist: true
      - results/sums-5shot/generation.json:
          cache: false
          persist: true
  score-sums-5shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro score sums-5shot
    deps:
      - results/sums-5shot/outputs.jsonl
      - results/sums-5shot/generation.json
    params:
      - registry/locks/sums-5shot.json:
          - scoring_id
    outs:
      - results/sums-5shot/item_scores.jsonl:
          cache: false
          persist: true
      - results/sums-5shot/scoring.json:
          cache: false
          persist: true
    metrics:
      - results/sums-5shot/scores.json:
          cache: false
          persist: true
    plots:
      - results/sums-5shot/plot.csv:
          cache: false
          persist: true
          template: bar_horizontal
          x: value
          y: score
          title: sums-5shot
  verify-sums-5shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro verify results/sums-5shot
    deps:
      - results/sums-5shot/scores.json
    always_changed: true
  generate-sums-chat-flexible:
    desc: Written by `evalrepro lock`
    cmd: evalrepro generate sums-chat-flexible
    params:
      - registry/locks/sums-chat-flexible.json:
          - generation_id
    outs:
      - results/sums-chat-flexible/outputs.jsonl:
          cache: false
          persist: true
      - results/sums-chat-flexible/generation.json:
          cache: false
          persist: true
  score-sums-chat-flexible:
    desc: Written by `evalrepro lock`
    cmd: evalrepro score sums-chat-flexible
    deps:
      - results/sums-chat-flexible/outputs.jsonl
      - results/sums-chat-flexible/generation.json
    params:
      - registry/locks/sums-chat-flexible.json:
          - scoring_id
    outs:
      - results/sums-chat-flexible/item_scores.jsonl:
          cache: false
          persist: true
      - results/sums-chat-flexible/scoring.json:
          cache: false
          persist: true
    metrics:
      - results/sums-chat-flexible/scores.json:
          cache: false
          persist: true
    plots:
      - results/sums-chat-flexible/plot.csv:
          cache: false
          persist: true
          template: bar_horizontal
          x: value
          y: score
          title: sums-chat-flexible
  verify-sums-chat-flexible:
    desc: Written by `evalrepro lock`
    cmd: evalrepro verify results/sums-chat-flexible
    deps:
      - results/sums-chat-flexible/scores.json
    always_changed: true
  generate-sums-chat-strict:
    desc: Written by `evalrepro lock`
    cmd: evalrepro generate sums-chat-strict
    params:
      - registry/locks/sums-chat-strict.json:
          - generation_id
    outs:
      - results/sums-chat-strict/outputs.jsonl:
          cache: false
          persist: true
      - results/sums-chat-strict/generation.json:
          cache: false
          persist: true
  score-sums-chat-strict:
    desc: Written by `evalrepro lock`
    cmd: evalrepro score sums-chat-strict
    deps:
      - results/sums-chat-strict/outputs.jsonl
      - results/sums-chat-strict/generation.json
    params:
      - registry/locks/sums-chat-strict.json:
          - scoring_id
    outs:
      - results/sums-chat-strict/item_scores.jsonl:
          cache: false
          persist: true
      - results/sums-chat-strict/scoring.json:
          cache: false
          persist: true
    metrics:
      - results/sums-chat-strict/scores.json:
          cache: false
          persist: true
    plots:
      - results/sums-chat-strict/plot.csv:
          cache: false
          persist: true
          template: bar_horizontal
          x: value
          y: score
          title: sums-chat-strict
  verify-sums-chat-strict:
    desc: Written by `evalrepro lock`
    cmd: evalrepro verify results/sums-chat-strict
    deps:
      - results/sums-chat-strict/scores.json
    always_changed: true
  generate-titles-0shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro generate titles-0shot
    params:
      - registry/locks/titles-0shot.json:
          - generation_id
    outs:
      - results/titles-0shot/outputs.jsonl:
          cache: false
          persist: true
      - results/titles-0shot/generation.json:
          cache: false
          persist: true
  score-titles-0shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro score titles-0shot
    deps:
      - results/titles-0shot/outputs.jsonl
      - results/titles-0shot/generation.json
    params:
      - registry/locks/titles-0shot.json:
          - scoring_id
    outs:
      - results/titles-0shot/item_scores.jsonl:
          cache: false
          persist: true
      - results/titles-0shot/scoring.json:
          cache: false
          persist: true
    metrics:
      - results/titles-0shot/scores.json:
          cache: false
          persist: true
    plots:
      - results/titles-0shot/plot.csv:
          cache: false
          persist: true
          template: bar_horizontal
          x: value
          y: score
          title: titles-0shot
  verify-titles-0shot:
    desc: Written by `evalrepro lock`
    cmd: evalrepro verify results/titles-0shot
    deps:
      - results/titles-0shot/scores.json
    always_changed: true
