# HellaSwag as lm-eval runs it, on the validation split. For a local copy: task.data.folder=PATH
version: 1
data:
  hub: Rowan/hellaswag
  revision: 218ec52e09a7e7462a5400043bb9a69a41d06b76
  test: validation
  shots: train
  format: hellaswag
output_type: multiple_choice
doc_to_text: query
doc_to_choice: choices
doc_to_target: gold
fewshot_config: {sampler: lm_eval_spare}
metrics: [acc, acc_norm]
