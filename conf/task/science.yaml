# School science questions. The likeliest of four choices is the model's answer.
version: 1
data: {test: data/science/test.jsonl, shots: data/science/train.jsonl}
output_type: multiple_choice
doc_to_text: "{{ query }}\nAnswer:"
doc_to_choice: choices
doc_to_target: gold
metrics: [acc, acc_norm]
