# OpenCompass, for one data set of one model. A results file may have an entry of `details` for each prediction.
signs:
  results: {keys: [details, accuracy, score, humaneval_pass@1, rouge1], alone: false}
  items: {keys: ["0 origin_prompt prediction", "0 PPL prediction", "0 prediction gold"]}
layouts:
  - results: "results/{model}/{task}.json"
    items: ["predictions/{model}/{task}.json", "predictions/{model}/{task}_{shard}.json"]
no_figures: details
name_tells: false
description:
  items: {file: items, rows: "@"}
  join: {file: results, rows: details, where: "type(_value) == 'object'", as: detail}
  fields:
    id: _position
    output: "!_logprobs && [not_null(prediction, detail.origin_prediction)][] || null"
    target: not_null(_gold, gold, detail.references, detail.answer, detail.answers, detail.reference)
    answer: not_null(detail.predictions, detail.pred)
    score: >-
      not_null(detail.correct, detail.is_correct, _logprobs && [to_string(prediction) == to_string(gold)],
      match(detail.references, '^[^\[]') && [detail.predictions == detail.references])
    prompt: _messages || origin_prompt || detail.prompt
    logprobs: _logprobs
  checks:
    - holds: "type(detail.origin_prediction) != 'string' || prediction == null || detail.origin_prediction == prediction"
      problem: the output that was scored is not the one in the predictions
  declares: {model: {field: _file.model}, task: {field: _file.task}}
  scorers:
    - {parser: opencompass_option}
    - {parser: {use: opencompass_option, take: first_capital}}
    - {parser: opencompass_number}
    - {parser: opencompass_text}
  claims:
    - file: results
      each: "@"
      where: to_number(_value) != null && !match(_key, '^extract_rate|bpb$')
      field: _value
      task: {field: _file.task}
      metric: {field: _key}
      repeats: {field: "match(_key, 'runs average') && 'mean' || null"}
      score: {field: "match(_key, '^(?:accuracy|score|exact_match|\\w*pass@\\d+)\\b') && 'score' || _key"}
      scale: percent
      decimals: 2
