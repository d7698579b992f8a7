# GSM8K as lm-eval's version 3 runs it. For a local copy: task.data.folder=PATH
version: 3
data:
  hub: openai/gsm8k
  config: main
  revision: cc7b047b6e5bb11b4f1af84efc572db110a51b3c
  test: test
  shots: train
doc_to_text: "Question: {{ question }}\nAnswer:"
doc_to_target: answer
num_fewshot: 5
fewshot_config: {sampler: lm_eval}
generation_kwargs:
  until: ["Question:", "</s>", "<|im_end|>"]
  max_gen_toks: 256
parsers: [strict, flexible]
metrics: [exact_match]
