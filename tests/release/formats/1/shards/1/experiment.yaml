version: 1
overrides:
- model=flan-t5-small
- task=say
