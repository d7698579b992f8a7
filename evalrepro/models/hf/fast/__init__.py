"""The fast path, which does the work that requests have in common once."""
