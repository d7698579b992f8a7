"""A declarative experiment registry and reproducibility checker for language-model evaluations.

The names in `__all__` are the Python interface. Each is imported on first use, which keeps `--help` quick.
"""

import importlib

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    if name == "verify":
        return importlib.import_module("evalrepro.checks.verify").verify
    raise AttributeError(name)
