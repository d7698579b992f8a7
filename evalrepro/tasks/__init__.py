"""Tasks: data, prompts, demonstrations and suites."""
