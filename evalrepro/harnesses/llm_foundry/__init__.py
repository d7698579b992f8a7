"""llm-foundry's Eval Gauntlet: its files, its protocol and its results."""
