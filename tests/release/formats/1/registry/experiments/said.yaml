version: 1
why: Generation under two parsers.
overrides: [model=flan-t5-small, task=say]
