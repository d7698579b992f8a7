"""Rules, and the checks that apply them. Nothing here loads a model or runs what it reads."""
