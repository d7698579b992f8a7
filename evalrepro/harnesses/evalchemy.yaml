# Evalchemy. Its file is named like lm-eval's, and holds the items, with their answers but without scores.
signs:
  items: {keys: [results examples model_outputs, results examples model_output model_answer, results annotator_model, results raw_metrics total_finish]}
layouts:
  - {items: "{stem}"}
no_figures: "config examples *std_err solved_avg *_id max_length raw_metrics run_stats"
description:
  items: {file: items, rows: [results, examples]}
  fields:
    id: not_null(id, unique_id, "Record ID", _key)
    output: not_null(model_outputs, model_output)
    target: not_null(expected_answer, answer)
    answer: not_null(model_answers, model_answer)
    score: correctness
    question: not_null(problem, question, Question)
  subsets: [difficulty]
  declares:
    model: {file: items, field: model_name}
    task: {field: _parent._key}
    max_tokens: {file: items, field: config.max_tokens}
    settings: {file: items, field: "{decoding: config.gen_kwargs, system_instruction: system_instruction, limit: config.limit}"}
  scorers: [{parser: hendrycks}]
  claims:
    - each: [results, "@"]
      where: match(_key, '^accuracy(?!.*std_err)|pass@|-level$|score') && to_number(_value) != null
      field: _value
      task: {field: _parent._key}
      metric: {field: "match(_key, '^accuracy_(?:easy|medium|hard)_avg') && 'accuracy_avg' || _key"}
      split: {field: "match(_key, '^accuracy_(easy|medium|hard)_avg')"}
      n: {field: "!match(_key, 'easy|medium|hard') && _parent.num_total || null"}
      decimals: 4
      doubt: &doubt
        field: >-
          _parent.raw_metrics && 'the file keeps only one of the repeats'
          || !match(_parent._key, '^(?:AIME|AMC|MATH500|GPQA)') && 'this benchmark compares answers in its own way'
    - each: [results, run_stats]
      where: "!(_parent.raw_metrics) && length(_parent.run_stats) > `1`"
      field: accuracy
      task: {field: _parent._key}
      metric: {field: "join(' ', ['accuracy of repeat', to_string(repetition)])"}
      score: score
      repeats: {field: "join(' ', ['repeat', to_string(repetition)])"}
      decimals: 4
      doubt: *doubt
