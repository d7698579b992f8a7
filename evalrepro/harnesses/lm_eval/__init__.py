"""lm-eval's results, samples and task files, from 0.4.0 on."""
