# lmms-eval. Its files follow lm-eval's, but every task scores by its own code, after stripping the output.
signs:
  results: {keys: [results configs doc_to_visual, results configs lmms_eval_specific_kwargs]}
  items: {keys: [doc_id filtered_resps], alone: false}
layouts:
  - {results: "{time}_results.json", items: "{time}_samples_{task}.jsonl"}
no_figures: "config* versions n-shot n-samples *stderr* *_stats higher_is_better throughput efficiency usage"
name_tells: false
other_inputs: true
description:
  items: {file: items, where: "!_later_filter"}
  fields:
    id: doc_id
    output: to_array(not_null(resps, filtered_resps))[][][] | [0]
    target: match(target, '^\[\W') && literal(target) || target
    scores: "@"
    prompt: input
  declares:
    task: {field: _file.task}
    available: {file: results, field: 'get("n-samples", _file.task).original'}
  scorers: [{parser: trim, metric: {use: near_match, relative: 0.05}}]
  claims:
    - file: results
      each: [results, "@"]
      where: contains(_key, ',') && !contains(_key, '_stderr') && to_number(_value) != null
      field: _value
      task: {field: _parent._key}
      metric: {field: "match(_key, '^(.*?)(?:,none)?$')"}
      score: {field: "match(_key, '^(.*),')"}
      n: {field: 'get(_parent._parent."n-samples", _parent._key).effective'}
      decimals: 4
      doubt:
        field: >-
          !contains(get(_parent._parent.configs, _parent._key).metric_list[?aggregation == 'mean'].metric || `[]`,
          match(_key, '^(.*),')) && 'the task totals it by its own code'
