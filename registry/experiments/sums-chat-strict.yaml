version: 1
why: With no demonstrations the model does not know about the marker.
overrides: [model=smollm2-chat, task=sums, shots=0, parser=strict]
