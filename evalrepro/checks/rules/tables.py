"""The rule that only tables raise. They share the others with runs and comparisons."""

from __future__ import annotations

from evalrepro.checks.report import Severity
from evalrepro.checks.rule import Rule, declare

TABLE_MISMATCH = declare(
    Rule(
        "table-mismatch",
        Severity.ERROR,
        "A table's cell differs from its run, an average from its members, or a README's copy from the table.\n\n"
        "Values are read as text. A cell matches when its score rounds to the digits typed, and an average when its "
        "members' rounding intervals allow it. A run of another model than the declared one counts too.",
        scope="table",
        waivable=False,
    )
)
