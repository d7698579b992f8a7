"""What `scores.json` says about a score, beside its value."""

from __future__ import annotations

from typing import Any

from evalrepro.scoring.scorer import Estimate, Tally


def score_details(total: Estimate, tally: Tally | None, signature: str | None) -> dict[str, Any]:
    """Flat numbers and text, since `dvc metrics` drops lists. An average has no tally and no signature."""
    low, high = total.interval or (None, None)
    details: dict[str, Any] = {"n": total.n, "ci_low": low, "ci_high": high, "stderr": total.stderr}
    if tally:
        direction = "higher" if tally.method.metric.higher_is_better else "lower"
        details |= {"unparsed": tally.unparsed, "errored": tally.errored, "better": direction}
    return {name: value for name, value in {**details, "signature": signature}.items() if value is not None}
