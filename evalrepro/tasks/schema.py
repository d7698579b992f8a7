"""The keys of a task's file. They have lm-eval's names where the meaning is the same."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, Struct

from evalrepro.contract.task import OutputType, Overflow, Sampler
from evalrepro.errors import InputError
from evalrepro.files.typed import Keys, Locate, convert

T = TypeVar("T")
Count = Annotated[int, Meta(ge=0)]
Positive = Annotated[int, Meta(ge=1)]


class Section(Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """A mapping that a user wrote."""


class Data(Section, frozen=True):
    test: str
    shots: str | None = None
    id_column: str | None = "id"
    cluster_column: str | None = None


class FewshotConfig(Section, frozen=True):
    sampler: Sampler | Literal["default"] | None = None
    """`default` is lm-eval's name for its own."""
    seed: int | None = None


class ShotsGroup(FewshotConfig, frozen=True):
    """The config group `shots`. What it leaves out is the task's own."""

    count: Count | None = None


class GenerationKwargs(Section, frozen=True):
    until: str | list[str] | None = None
    max_gen_toks: Positive = 256
    do_sample: bool | None = None
    temperature: Annotated[float, Meta(ge=0)] | None = None
    top_p: Annotated[float, Meta(gt=0, le=1)] = 1.0
    top_k: Count = 0


class TaskFile(Section, frozen=True):
    data: Data
    doc_to_text: str | int
    version: int | float | str = 1
    output_type: OutputType = "generate_until"
    description: str = ""
    doc_to_target: str | int | list[str | int] | None = None
    doc_to_choice: str | list[str] | None = None
    target_delimiter: str = " "
    fewshot_delimiter: str = "\n\n"
    num_fewshot: Count = 0
    fewshot_config: FewshotConfig = FewshotConfig()
    generation_kwargs: GenerationKwargs = GenerationKwargs()
    repeats: Positive = 1
    parsers: list[str | dict[str, Any]] = []
    metrics: list[str | dict[str, Any]] | None = None
    slices: list[str] = []
    limit: Positive | None = None
    overflow: Overflow = "refuse"


def _merged(base: Mapping[str, Any], above: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in above.items():
        both_map = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = _merged(merged[key], value) if both_map else value
    return merged


@dataclass(frozen=True)
class Draft:
    """A task or suite as written, not yet checked, which knows where each of its keys stands."""

    name: str
    values: dict[str, Any]
    locate: Locate

    def read(self, kind: type[T]) -> T:
        return convert(self.values, kind, f"the task `{self.name}`", self.locate)

    def error(self, problem: str, keys: Keys, fix: str) -> InputError:
        return InputError(f"the task `{self.name}` {problem}", self.locate(keys), fix)

    def under(self, *prefix: str | int) -> Locate:
        return lambda keys: self.locate([*prefix, *keys])

    def overlaid(self, values: Mapping[str, Any], locate: Locate) -> Draft:
        """This draft with `values`, which were written at `locate`, laid over its own."""

        def locate_either(keys: Keys) -> Any:
            above: Any = values
            for key in keys[:2]:
                if isinstance(above, Mapping):
                    if key not in above:
                        return self.locate(keys)
                    above = above[key]
            return locate(keys) if keys else self.locate(keys)

        return Draft(self.name, _merged(self.values, values), locate_either) if values else self
