"""A project on disk: its registry, locks and DVC pipeline."""
