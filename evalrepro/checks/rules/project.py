"""Rules that are raised by checks of a whole project."""

from __future__ import annotations

from evalrepro.checks.report import Severity
from evalrepro.checks.rule import Rule, declare

STALE_LOCK = declare(
    Rule(
        "stale-lock",
        Severity.ERROR,
        "`conf/` and `registry/` no longer compose to the lock, or the results were made under another contract.\n\n"
        "Only meaning counts: comments, key order, file locations, batch size and device do not.",
        scope="project",
        waivable=False,
    )
)

REPLAY_MISMATCH = declare(
    Rule(
        "replay-mismatch",
        Severity.ERROR,
        "The recorded model, run again, gives other outputs.\n\n"
        "Only `evalrepro replay` raises it, and it is the only check that outputs came from that model. "
        "Log-likelihoods may differ by `tolerance`, or by `half_precision_tolerance` for a model in 16 bits.",
        scope="replay",
        thresholds={"tolerance": 1e-3, "half_precision_tolerance": 0.25},
    )
)
