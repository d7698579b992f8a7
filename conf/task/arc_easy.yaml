# ARC-Easy as lm-eval runs it. For a local copy: task.data.folder=PATH
version: 1
data:
  hub: allenai/ai2_arc
  config: ARC-Easy
  revision: 210d026faf9955653af8916fad021475a3f00453
  test: test
  shots: train
  format: arc
output_type: multiple_choice
doc_to_text: "Question: {{ question }}\nAnswer:"
doc_to_choice: "{{ choices.text }}"
doc_to_target: "{{ choices.label.index(answerKey) }}"
fewshot_config: {sampler: lm_eval}
metrics: [acc, acc_norm]
