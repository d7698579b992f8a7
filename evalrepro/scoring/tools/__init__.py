"""Parsers and metrics that behave as another tool's do, faults included: one module for each tool."""
