# A title for one sentence of news, scored by its overlap with the reference.
version: 1
data: {test: data/titles/test.jsonl, shots: data/titles/train.jsonl}
output_type: generate_until
doc_to_text: "News: {{ text }}\nShort title:"
doc_to_target: title
generation_kwargs:
  until: ["\n"]
  max_gen_toks: 24
metrics: [rouge_l]
