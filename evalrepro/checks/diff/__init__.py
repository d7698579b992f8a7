"""`diff`: whether two runs are comparable, and their gap split by cause."""

from evalrepro.checks.diff.check import compare, diff
from evalrepro.checks.diff.report import DiffReport, Gap, Parts

__all__ = ["DiffReport", "Gap", "Parts", "compare", "diff"]
