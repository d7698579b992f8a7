version: 1
why: Multiple choice, by likelihood.
overrides: [model=distilgpt2, task=science, shots=5]
