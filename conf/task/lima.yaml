# LIMA's open prompts, for a judge. The data set is gated, so save its test file here yourself.
version: 1
data: {test: data/lima/test.jsonl}
doc_to_text: "{{ conversations[0] }}"
generation_kwargs: {max_gen_toks: 512}
metrics: []
