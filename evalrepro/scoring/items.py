"""The evidence that is scored: items and the model's replies, from whichever tool."""

from __future__ import annotations

from typing import Any

from msgspec import Struct, structs

_LONG_OUTPUT = 80


class Message(Struct, frozen=True, gc=False):
    """One turn of a chat."""

    role: str
    """`system`, `user`, `assistant` or `tool`, or another word of the source's."""
    content: str


class Judgment(Struct, gc=False, omit_defaults=True):
    """One raw reply of a judge or grader."""

    text: str | None = None
    logprobs: dict[str, float] | None = None
    """The log-probability of each verdict label, for a judge that chooses by likelihood."""
    target_first: bool | None = None
    """Whether the judged model's answer was shown first. None where one answer is graded alone."""
    prompt: str | None = None
    error: str | None = None
    finish_reason: str | None = None


class Execution(Struct, frozen=True, gc=False):
    """How a generated program did on its tests."""

    passed: bool
    error: str | None = None
    doubt: str | None = None
    """Why another machine might have found otherwise."""


class Reply(Struct, gc=False, omit_defaults=True):
    """What the model gave for one item and repeat. None means that the source does not say."""

    text: str | None = None
    """What parsers read: the output up to the first stop string."""
    uncut: str | None = None
    """The whole output, where it is longer than `text`."""
    finish_reason: str | None = None
    """`stop`, `length`, or another word of the server's."""
    output_tokens: int | None = None
    logprobs: tuple[float, ...] | None = None
    """One summed log-likelihood for each choice, or for the one continuation."""
    token_counts: tuple[int, ...] | None = None
    greedy: tuple[bool, ...] | None = None
    """For each continuation, whether every token was the likeliest."""
    baseline: str | None = None
    """The answer that a pairwise judge compared this one with."""
    judgments: tuple[Judgment, ...] = ()
    error: str | None = None
    line: int | None = None
    extra: dict[str, Any] | None = None
    """What one tool's scorers need beyond the above."""
    reasoning: str | None = None
    """Reasoning that the source keeps apart from the answer. Reasoning that is marked up in `text` stays there."""
    asked: Item | None = None
    """This repeat's own prompt and references, without replies, where they are not its item's."""
    served_model: str | None = None
    """The model that a server's reply names."""
    executed: dict[str, Execution] | None = None
    """By the digest of each program that was made of it. None unless code may be run; it is never stored."""


class Item(Struct, gc=False, omit_defaults=True):
    """One question with its references and a reply for each repeat. None means that the source does not say."""

    id: str
    replies: list[Reply]
    targets: tuple[str, ...] = ()
    """The reference answers; any may match. For multiple choice, the texts of the right choices."""
    choices: tuple[str, ...] = ()
    """The options, without the delimiter that joins them to the prompt."""
    gold: tuple[int, ...] = ()
    """The indices of the right choices."""
    prompt: str | None = None
    """As the model got it. Where each choice has its own context, the first."""
    contexts: tuple[str, ...] = ()
    """Each choice's context, only where they differ, as in Winogrande."""
    continuations: tuple[str, ...] = ()
    """The texts whose likelihood was asked for, delimiter included."""
    question: str | None = None
    """The item's own part of the prompt, without instructions, demonstrations or chat markup."""
    row: dict[str, Any] | None = None
    """The source row."""
    shots: tuple[str, ...] | None = None
    """The ids of the demonstrations that the prompt holds."""
    prompt_tokens: int | None = None
    dropped_shots: int = 0
    truncated_tokens: int = 0
    cluster: str | None = None
    """Shared by items that are not independent, such as questions on one passage."""
    line: int | None = None
    messages: tuple[Message, ...] = ()
    """The turns before the reply, where the source has them. `prompt` then shows them as one text."""

    def as_asked(self, reply: Reply) -> Item:
        """The item with the prompt and references of that repeat."""
        return self if reply.asked is None else structs.replace(reply.asked, replies=self.replies)

    def is_distinctive(self, reply: Reply) -> bool:
        """Whether two models would hardly give it by chance: log-likelihoods, or a long text that is no reference."""
        text = reply.text or ""
        return bool(reply.logprobs) or (len(text) >= _LONG_OUTPUT and text.strip() not in map(str.strip, self.targets))

    def variants(self) -> list[Item]:
        """The item, and then each repeat's own where it has one."""
        return [self, *(self.as_asked(reply) for reply in self.replies if reply.asked is not None)]


def cut_at_stops(output: str, stops: tuple[str, ...]) -> str:
    """`output` up to the earliest stop string."""
    found = [index for stop in stops if stop and (index := output.find(stop)) >= 0]
    return output[: min(found)] if found else output
