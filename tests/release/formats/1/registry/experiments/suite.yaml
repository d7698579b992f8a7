version: 1
why: Likelihoods, slices, repeats and an average.
overrides: [model=flan-t5-small, task=both, shots=1]
