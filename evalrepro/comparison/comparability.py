"""A key that sorts many runs' scores into comparable groups, without comparing each run with each.

It errs on the safe side: scores with equal footings are comparable, but `diff` may also accept two that have not.
"""

from __future__ import annotations

from typing import NamedTuple

import msgspec

from evalrepro.comparison.fields import effective_stops
from evalrepro.comparison.matching import core_text
from evalrepro.runs.run import Claim, TaskRun
from evalrepro.scoring.components import Component
from evalrepro.scoring.items import Item


class Footing(NamedTuple):
    """Hashes, which hold within one process. A sweep over shots and parsers leaves `asked` and `metric` alone."""

    asked: int
    """The items, their wording, the chat format, the decoding and the judge."""
    shots: int = 0
    """The count, and the whole prompts."""
    parser: int = 0
    metric: int = 0

    def scored_by(self, claim: Claim) -> Footing | None:
        """None for custom code."""
        if (method := claim.method) is None:
            return None
        parser = 0 if method.metric.reads == "logprobs" else _meaning(method.parser)
        metric = hash((_meaning(method.metric), _meaning(method.reducer), method.skip_errors, claim.scale))
        return self._replace(parser=parser, metric=metric)


def _meaning(component: Component) -> int:
    return hash(msgspec.json.encode(component.meaning(), order="sorted"))


def _whole_prompt(item: Item, task: TaskRun) -> int:
    """Each model has its own chat markup, so there the parts stand for the prompt."""
    prompt = task.setup.prompt
    if task.setup.chat.used and item.question and None not in (prompt.description, task.setup.shots.count):
        has_shots = task.setup.shots.count != 0
        shots = has_shots and (item.dropped_shots, prompt.target, prompt.fewshot_delimiter, task.setup.chat.multiturn)
        return hash((item.question, item.continuations, shots))
    return hash((item.prompt, item.contexts, item.continuations))


def task_footing(task: TaskRun) -> Footing | None:
    """None without stored prompts, or with a judge that is not named."""
    setup, asked, prompts = task.setup, [], []
    for item in task.items:
        if item.prompt is None:
            return None
        asked.append(hash((item.question or core_text(item) or item.prompt, item.choices, item.gold, item.targets)))
        prompts.append(_whole_prompt(item, task))
    if not asked or (setup.judge and None in (setup.judge.model, setup.judge.prompt)):
        return None
    how = setup.decoding
    sampling = (how.top_p, how.top_k) if how.temperature else None
    decoding = (how.temperature, sampling, how.max_tokens, str(effective_stops(task)), how.repeats)
    framing = (setup.prompt.description, setup.chat.used, setup.chat.system_prompt)
    generated = setup.output_type in (None, "generate_until")
    return Footing(
        hash((tuple(sorted(asked)), framing, decoding if generated else None, setup.judge)),
        hash((setup.shots.count, tuple(sorted(prompts)))),
    )
