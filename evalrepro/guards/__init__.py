"""Runs the regexes and templates that users and logs supply, under limits."""
