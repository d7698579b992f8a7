"""A declarative experiment registry and reproducibility checker for language-model evaluations."""

__version__ = "0.1.0"
