# A Python program: the fenced block that defines the function, or a bare completion. Score it with `pass_tests`.
use: code@1
