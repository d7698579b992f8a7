# NeMo-Skills. Each seed has a file of its own, and rows pair by position.
signs:
  metrics: {keys: [num_entries]}
  items:
    keys: [predicted_answer symbolic_correct, generation expected_answer is_correct, generation expected_answer judgement, generation is_correct-plus]
layouts:
  - {metrics: metrics.json, items: ["output-rs{seed}.jsonl", output.jsonl]}
  - {metrics: metrics.json, items: ["{task}/output-rs{seed}.jsonl", "{task}/output.jsonl"]}
description:
  items: {file: items}
  fields:
    id: _key
    repeat: _file.name
    output: generation
    target: expected_answer
    answer: predicted_answer
    scores:
      symbolic_correct: not_null(symbolic_correct, is_correct)
      judge_correct: judgement && (lower(match(judgement, '(?i)judgement\W*(yes|no)')) == 'yes')
      passing_base_tests: '"is_correct-plus" != null && [is_correct] || null'
      passing_plus_tests: '"is_correct-plus"'
      accuracy: graded_list[0]
    question: problem
    finish_reason: finish_reason
    output_tokens: num_generated_tokens
  subsets: [subset_for_metrics]
  declares:
    task: {field: _file.task}
  scorers: [{parser: math_verify}, {parser: boxed}]
  claims:
    - file: metrics
      each: ["@", "@", "@"]
      where: match(_key, 'correct$|^passing|accuracy$|^score$') && to_number(_value) != null
      field: _value
      task: {field: "_parent._parent._key != '_all_' && _parent._parent._key || null"}
      metric: {field: _parent._key}
      # A reward model's choice is not recomputed.
      score: {field: "starts_with(_parent._key, 'rm_') && join(' by reward: ', ['', _key]) || _key"}
      # `pass@1[K]` and a pass@K of the first K seeds are from before July 2025.
      repeats:
        field: >-
          match(_parent._key, '\[(?:avg-of-)?(\d+)\]') && join('', ['mean@', match(_parent._key, '(\d+)\]')])
          || starts_with(_parent._key, 'pass@') && [_parent._key, join('', ['max', match(_parent._key, '@\d+')])]
          || match(_parent._key, '^majority@\d+$') || 'first'
      n: {field: _parent.num_entries}
      scale: percent
      decimals: 2
      doubt:
        field: >-
          _parent._key == 'greedy' && 'the greedy run may be another file than those of the seeds'
          || _key != 'symbolic_correct' && 'each benchmark totals this score in its own way'
