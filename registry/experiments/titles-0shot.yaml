version: 1
why: An encoder-decoder model, scored by ROUGE-L.
overrides: [model=flan-t5-small, task=titles, shots=0]
