"""Rules that are raised by one command or by the check of a whole project, and not applied to each run."""

from __future__ import annotations

from evalrepro.findings.report import Severity
from evalrepro.findings.rule import Rule, declare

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

MIXED_MODELS = declare(
    Rule(
        "mixed-models",
        Severity.ERROR,
        "A server's replies to one run name more than one model.\n\nThe score is then no single model's, and is "
        "`unchecked`. The same goes for a judge and a baseline.",
        scope="reader",
    )
)

REPLAY_MISMATCH = declare(
    Rule(
        "replay-mismatch",
        Severity.ERROR,
        "The recorded model, run again, gives other outputs.\n\n"
        "Only `evalrepro replay` raises it, and it is the only check that outputs came from that model. "
        "Log-likelihoods may differ by `tolerance`, or by `half_precision_tolerance` for a model in 16 bits. "
        "Unless you set it, the second is wider for a long continuation or coarse logits.",
        scope="replay",
        thresholds={"tolerance": 1e-3, "half_precision_tolerance": 0.25},
    )
)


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


COLUMN_DRIFT = declare(
    Rule(
        "column-drift",
        Severity.WARNING,
        "A table that is made from runs puts one beside others with which it is not comparable.\n\n"
        "The test is that of `diff`, with the table's own fields and the seeds free to vary. The cell is marked, and "
        "the caption says what differs.",
        scope="table",
    )
)


UNVERSIONED_CHANGE = declare(
    Rule(
        "unversioned-change",
        Severity.ERROR,
        "An experiment's contract differs from its base's, under one name and version.\n\n"
        "Only `evalrepro audit` raises it. The contract is composed anew from `conf/`, so a lock that was not updated "
        "hides nothing. It also fires when the version was lowered, when it was raised with no `why`, and when other "
        "outputs under the same contract and version moved a score. A `why` that is still the base's is a warning. "
        "A renamed experiment, a moved project, an edited plug-in and a table's cell that takes its figure from "
        "another score are held to the same rule. A waiver of it counts only once the base has that waiver.",
        scope="branch",
    )
)


UNUSED_WAIVER = declare(
    Rule(
        "unused-waiver",
        Severity.WARNING,
        "A waiver matches nothing.\n\nLeft in place, it would hide the next real finding. "
        "It is reported when the whole registry is checked.",
        scope="project",
    )
)
