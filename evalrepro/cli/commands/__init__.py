"""One module for each command, with `configure(parser)` and `run(args)`. Its docstring is its help."""
