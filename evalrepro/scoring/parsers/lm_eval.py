"""A pipeline of lm-eval's filters as one parser."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from evalrepro.errors import InputError, suggest
from evalrepro.sandbox.patterns import compile_pattern
from evalrepro.scoring.items import Item
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed
from evalrepro.scoring.parsers.extract import Normalizing, select_match
from evalrepro.scoring.parsers.lm_eval_filters import REWRITES, SELECTIONS, Step


@PARSERS.register
@dataclass(frozen=True, kw_only=True)
class Pipeline(Normalizing):
    """lm-eval's filters in turn. In a vote, as there, the text that stands for no answer can win."""

    id = "lm_eval_filters@1"
    steps: tuple[Step, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        for step in self.steps:
            if step.function not in REWRITES and step.function not in SELECTIONS:
                fix = suggest(step.function, [*REWRITES, *SELECTIONS])
                raise InputError(f"there is no filter `{step.function}`", fix=fix)
            for source in (step.regex_pattern, *step.regexes_to_ignore):
                compile_pattern(source)

    @cached_property
    def failures(self) -> frozenset[str]:
        """The texts that stand for no answer at the end of the pipeline."""
        texts: list[str] = []
        for step in self.steps:
            if step.function in ("lowercase", "uppercase"):
                texts = step.apply(texts, {})
            elif step.function == "map":
                texts.append(step.default_value)
            elif "regex" in step.function:
                texts.append(step.fallback)
        return frozenset(texts)

    @cached_property
    def _replies_read(self) -> int | None:
        """1 if the pipeline comes to keep only the first reply, so that the others need no filtering."""
        selection = next((step.function for step in self.steps if step.function in SELECTIONS), None)
        return 1 if selection == "take_first" else None

    def _run(self, texts: list[str], item: Item) -> list[Parsed]:
        for step in self.steps:
            texts = step.apply(texts, item.row or {})
        return [
            NoAnswer("the filters find no answer", self.normalize(text))
            if text in self.failures
            else self.answer(text, None)
            for text in texts
        ] or [NoAnswer("the filters leave no reply")]

    def parse(self, reply: str, item: Item) -> Parsed:
        answer = self._run([reply], item)[0]
        first = next((step for step in self.steps if step.function in REWRITES), None)
        if isinstance(answer, Answer) and first and first.function == "regex":
            found = select_match(compile_pattern(first.regex_pattern), first.group_select, reply)
            answer.span = found[1] if found else None
        return answer

    def answers(self, item: Item) -> list[Parsed]:
        return self._run([reply.text or "" for reply in item.replies[: self._replies_read]], item)
