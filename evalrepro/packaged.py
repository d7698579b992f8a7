"""Where the configs and example data that ship with evalrepro lie."""

from __future__ import annotations

from pathlib import Path

_PACKAGE = Path(__file__).parent

PACKAGED_ROOT = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent
"""Holds `conf/` and `data/`: the package itself in a wheel, and the repository in a checkout."""
