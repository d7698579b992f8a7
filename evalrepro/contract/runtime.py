"""How a run is carried out. It is recorded, and belongs to neither id."""

from __future__ import annotations

from typing import Annotated, Literal

from msgspec import Meta

from evalrepro.contract.spec import Spec


class Runtime(Spec, frozen=True):
    batch_size: Annotated[int, Meta(ge=1)] = 16
    device: str = "auto"
    """`cpu`, `cuda`, `cuda:N`, or `auto` for CUDA where there is one."""
    fast: bool | Literal["always"] = True
    """False keeps to the plain path, which shares no work between requests.

    `always` allows the fast path in half precision too, where its rounding can move a score.
    """
