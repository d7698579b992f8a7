version: 1
why: Two tasks in one run, with accuracy and ROUGE-L kept apart.
overrides: [model=smollm2, task=mixed, ~task.averages, shots=5]
