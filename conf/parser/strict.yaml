# lm-eval's GSM8K strict-match: the first number after '#### '.
use: strict@1
