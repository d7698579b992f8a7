"""Retrieved soft prompts, as part of a model's contract."""

from __future__ import annotations

from evalrepro.contract.spec import PinnedFile, Spec


class SoftPrompts(Spec, frozen=True):
    library: PinnedFile
