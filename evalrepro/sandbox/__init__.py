"""Runs generated programs in bubblewrap."""
