# lm-eval's GSM8K flexible-extract: the last thing that looks like a number.
use: flexible@1
