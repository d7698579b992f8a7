# MMLU's 57 subjects as lm-eval runs them, 0-shot unless `shots` is given. For a local copy: task.data.folder=PATH
protocol: mmlu
weighting: size    # by questions, as lm-eval averages; `equal` is by subjects
version: 1
data:
  hub: cais/mmlu
  revision: c30699e8356da336a370243923dbaf21066bb9fe
  test: test
  shots: dev
  format: mmlu
output_type: multiple_choice
doc_to_text: "{{ question.strip() }}\nA. {{ choices[0] }}\nB. {{ choices[1] }}\nC. {{ choices[2] }}\nD. {{ choices[3] }}\nAnswer:"
doc_to_choice: [A, B, C, D]
doc_to_target: answer
fewshot_config: {sampler: first_n}
metrics: [acc]
