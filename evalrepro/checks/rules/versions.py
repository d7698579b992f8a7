"""The rule that compares a branch with its base."""

from __future__ import annotations

from evalrepro.checks.report import Severity
from evalrepro.checks.rule import Rule, declare

UNVERSIONED_CHANGE = declare(
    Rule(
        "unversioned-change",
        Severity.ERROR,
        "An experiment's contract differs from its base's, under one name and version.\n\n"
        "Only `evalrepro audit` raises it. The contract is composed anew from `conf/`, so a lock that was not updated "
        "hides nothing. It also fires when the version was lowered, when it was raised with no `why`, and when other "
        "outputs under the same contract and version moved a score. A `why` that is still the base's is a warning.",
        scope="branch",
    )
)
