# Each task's own `num_fewshot`, or else 0.
