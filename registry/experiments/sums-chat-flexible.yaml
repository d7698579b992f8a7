version: 1
why: The same outputs as sums-chat-strict, read for their last number.
overrides: [model=smollm2-chat, task=sums, shots=0, parser=flexible]
