version: 1
why: Five demonstrations teach the marker.
overrides: [model=smollm2, task=sums, shots=5, parser=strict]
