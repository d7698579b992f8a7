"""`audit`: the gate before a merge."""

from evalrepro.checks.audit.check import audit
from evalrepro.checks.audit.report import AuditReport, ExperimentChange, Move

__all__ = ["AuditReport", "ExperimentChange", "Move", "audit"]
