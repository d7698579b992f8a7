"""Composes experiments with Hydra, and reads the configs of models, judges and parsers."""
