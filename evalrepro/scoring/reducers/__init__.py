"""Reducers over repeats. Each module here is found by itself."""
