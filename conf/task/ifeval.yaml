# IFEval as lm-eval's version 4 runs it. It measures format compliance. For a local copy: task.data.folder=PATH
version: 4
data:
  hub: google/IFEval
  revision: 966cd89545d6b6acfd7638bc708b98261ca58e84
  test: train    # its only split
  id_column: key
doc_to_text: prompt
generation_kwargs:
  until: []
  max_gen_toks: 1280
metrics: [prompt_level_strict_acc, inst_level_strict_acc, prompt_level_loose_acc, inst_level_loose_acc]
