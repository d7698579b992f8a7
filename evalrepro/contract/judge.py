"""A pairwise judge, as part of a contract."""

from __future__ import annotations

from evalrepro.contract.model import Model
from evalrepro.contract.spec import Spec


class Judge(Spec, frozen=True):
    model: Model
    baseline: Model
