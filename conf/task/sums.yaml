# One-digit word sums. A reply must put its answer after '#### ', unless another parser is chosen.
version: 1
data: {test: data/sums/test.jsonl, shots: data/sums/train.jsonl}
output_type: generate_until
doc_to_text: "Question: {{ question }}\nAnswer:"
doc_to_target: answer
generation_kwargs:
  until: ["Question:"]
  max_gen_toks: 48
parsers: [strict]
metrics: [exact_match]
