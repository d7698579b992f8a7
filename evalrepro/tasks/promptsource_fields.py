"""Fills in a PromptSource template, in which `|||` parts the input from the target, and one choice from the next."""

from __future__ import annotations

from random import Random

from evalrepro.contract.task import OutputType, Prompt
from evalrepro.errors import InputError
from evalrepro.files.digests import canonical_json
from evalrepro.files.tabular import Row
from evalrepro.sandbox.templates import render
from evalrepro.tasks.example import Example

_SEPARATOR = "|||"
_PROTECTED = "\ue000\ue001\ue000"
"""Stands for a separator in the data while the template's own are split on."""
_CLIP = 2048


def _parts(text: str) -> list[str]:
    return [part.replace(_PROTECTED, _SEPARATOR).strip() for part in text.split(_SEPARATOR)]


def apply_template(prompt: Prompt, row: dict[str, object]) -> tuple[list[str], tuple[str, ...]]:
    """The input followed by the targets, and the choices. What `choice` picks follows from the seed and the row."""
    random = Random(canonical_json([prompt.seed, row]))
    values = {k: v.replace(_SEPARATOR, _PROTECTED) if isinstance(v, str) else v for k, v in row.items()}
    choices = prompt.choices or ()
    if isinstance(choices, str):
        choices = tuple(_parts(render(choices, values, random=random)))
    values["answer_choices"] = [choice.replace(_SEPARATOR, _PROTECTED) for choice in choices] or None
    return _parts(render(prompt.text, values, clip=_CLIP, random=random)), choices


def fill_example(prompt: Prompt, output_type: OutputType, row: Row) -> Example | None:
    """None for a row that the template passes over."""
    (text, *targets), choices = apply_template(prompt, row.values)
    if not text:
        return None
    if not any(targets):
        raise InputError("the template gives the row no target", fix="use a split whose labels are not hidden")
    gold = tuple(index for index, choice in enumerate(choices) if choice in targets)
    if not gold and output_type == "multiple_choice":
        raise InputError(
            f"the target {targets[0]!r:.80} is not among the template's `answer_choices`",
            fix="correct the template, or leave it out with `only`",
        )
    return Example(row, text, targets[0], tuple(targets), choices if gold else (), gold)
