data: {test: data/test.jsonl}
output_type: multiple_choice
doc_to_text: "Question: {{ question }}\nAnswer:"
doc_to_choice: choices
doc_to_target: gold
metrics: [acc, acc_norm]
slices: [topic]
