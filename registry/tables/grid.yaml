caption: Three small models on the data sets in data/
runs: [grid]
rows: model
columns: task
within: shots
labels: {smollm2: SmolLM2, distilgpt2: DistilGPT-2, flan-t5-small: Flan-T5 small, sums: Sums, science: Science}
tex: paper/grid.tex
macros: paper/figures.tex
