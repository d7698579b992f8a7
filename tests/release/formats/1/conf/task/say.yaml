data: {test: data/test.jsonl}
doc_to_text: "Question: {{ question }}\nAnswer:"
doc_to_target: answer
generation_kwargs: {until: ["\n"], max_gen_toks: 4}
parsers: [trim, {name: word, use: regex@1, regex_pattern: '(\w+)', ignore_case: true}]
metrics: [exact_match, rouge_l]
