"""Metrics. Each module here is found by itself, so it imports heavy libraries only when it runs."""
