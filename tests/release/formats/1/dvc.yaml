stages:
  lock-registry:
    desc: Written by `evalrepro lock`
    cmd: evalrepro lock --in-pipeline
    always_changed: true
    outs:
      - registry/locks/imported.json:
          cache: false
          persist: true
      - registry/locks/judged.json:
          cache: false
          persist: true
      - registry/locks/said.json:
          cache: false
          persist: true
      - registry/locks/suite.json:
          cache: false
          persist: true
    deps:
      - data/test.jsonl
  verify-imported:
    desc: Written by `evalrepro lock`
    cmd: evalrepro verify results/imported --allow consistent
    deps:
      - results/imported/source
      - results/imported/scores.json
    always_changed: true
  generate-judged:
    desc: Written by `evalrepro lock`
    cmd: evalrepro generate judged
    params:
      - registry/locks/judged.json:
          - generation_id
    outs:
      - results/judged/outputs.jsonl:
          persist: true
      - results/judged/generation.json:
          cache: false
          persist: true
  baseline-judged:
    desc: Written by `evalrepro lock`
    cmd: evalrepro generate judged --baseline
    params:
      - registry/locks/judged.json:
          - baseline_id
    outs:
      - results/judged/baseline/outputs.jsonl:
          persist: true
      - results/judged/baseline/generation.json:
          cache: false
          persist: true
  judge-judged:
    desc: Written by `evalrepro lock`
    cmd: evalrepro judge judged
    deps:
      - results/judged/outputs.jsonl
      - results/judged/generation.json
      - results/judged/baseline/outputs.jsonl
      - results/judged/baseline/generation.json
    params:
      - registry/locks/judged.json:
          - judging_id
    outs:
      - results/judged/judge/outputs.jsonl:
          persist: true
      - results/judged/judge/generation.json:
          cache: false
          persist: true
  score-judged:
    desc: Written by `evalrepro lock`
    cmd: evalrepro score judged
    deps:
      - results/judged/outputs.jsonl
      - results/judged/generation.json
      - results/judged/baseline/outputs.jsonl
      - results/judged/baseline/generation.json
      - results/judged/judge/outputs.jsonl
      - results/judged/judge/generation.json
    params:
      - registry/locks/judged.json:
          - scoring_id
    outs:
      - results/judged/item_scores.jsonl:
          persist: true
      - results/judged/scoring.json:
          cache: false
          persist: true
    metrics:
      - results/judged/scores.json:
          cache: false
          persist: true
    plots:
      - results/judged/plot.csv:
          cache: false
          persist: true
          template: bar_horizontal
          x: value
          y: score
          title: judged
  verify-judged:
    desc: Written by `evalrepro lock`
    cmd: evalrepro verify results/judged
    deps:
      - results/judged/scores.json
    always_changed: true
  generate-said:
    desc: Written by `evalrepro lock`
    cmd: evalrepro generate said
    params:
      - registry/locks/said.json:
          - generation_id
    outs:
      - results/said/outputs.jsonl:
          persist: true
      - results/said/generation.json:
          cache: false
          persist: true
  score-said:
    desc: Written by `evalrepro lock`
    cmd: evalrepro score said
    deps:
      - results/said/outputs.jsonl
      - results/said/generation.json
    params:
      - registry/locks/said.json:
          - scoring_id
    outs:
      - results/said/item_scores.jsonl:
          persist: true
      - results/said/scoring.json:
          cache: false
          persist: true
    metrics:
      - results/said/scores.json:
          cache: false
          persist: true
    plots:
      - results/said/plot.csv:
          cache: false
          persist: true
          template: bar_horizontal
          x: value
          y: score
          title: said
  verify-said:
    desc: Written by `evalrepro lock`
    cmd: evalrepro verify results/said
    deps:
      - results/said/scores.json
    always_changed: true
  generate-suite:
    desc: Written by `evalrepro lock`
    cmd: evalrepro generate suite
    params:
      - registry/locks/suite.json:
          - generation_id
    outs:
      - results/suite/outputs.jsonl:
          persist: true
      - results/suite/generation.json:
          cache: false
          persist: true
  score-suite:
    desc: Written by `evalrepro lock`
    cmd: evalrepro score suite
    deps:
      - results/suite/outputs.jsonl
      - results/suite/generation.json
    params:
      - registry/locks/suite.json:
          - scoring_id
    outs:
      - results/suite/item_scores.jsonl:
          persist: true
      - results/suite/scoring.json:
          cache: false
          persist: true
    metrics:
      - results/suite/scores.json:
          cache: false
          persist: true
    plots:
      - results/suite/plot.csv:
          cache: false
          persist: true
          template: bar_horizontal
          x: value
          y: score
          title: suite
  verify-suite:
    desc: Written by `evalrepro lock`
    cmd: evalrepro verify results/suite
    deps:
      - results/suite/scores.json
    always_changed: true
