version: 1
why: Three small models on two tasks, with and without demonstrations.
overrides: ["model=smollm2,distilgpt2,flan-t5-small", "task=sums,science", "shots=0,5"]
