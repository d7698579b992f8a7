version: 1
why: The same as sums-5shot, with 32 demonstrations.
overrides: [model=smollm2, task=sums, shots=32, parser=strict]
