"""The soft prompts that a run retrieved, as terminal lines."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from evalrepro.checks.query_draws import other_formats
from evalrepro.checks.wording import listed
from evalrepro.contract.softprompts import retrievals

_MAX_TASKS = 12


def retrieval_lines(notes: Mapping[str, Any]) -> Iterator[str]:
    found = retrievals(notes)
    for task, retrieval in list(found.items())[:_MAX_TASKS]:
        mixed = len(retrieval.chosen) > 1
        prompt = " + ".join(f"{one.weight:.2f} {one.source}" if mixed else one.source for one in retrieval.chosen)
        yield f"{task}: soft prompt {prompt}, from the queries {listed(retrieval.queries)}"
        if retrieval.fallback:
            yield f"  ranked by frequency, as {retrieval.fallback}"
        if differing := other_formats([retrieval]):
            yield f"  {differing}"
    if len(found) > _MAX_TASKS:
        yield f"and {len(found) - _MAX_TASKS:,} more tasks; `evalrepro show RUN --format json` has them all"
