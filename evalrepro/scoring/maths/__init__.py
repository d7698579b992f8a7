"""Reads written mathematics into trees, and compares them by value. No text is ever evaluated as code."""
