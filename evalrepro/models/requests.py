"""Requests, which tasks build, and the responses that back ends give."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from msgspec import Struct

from evalrepro.contract.task import Decoding, Side, Tokenization
from evalrepro.scoring.items import Item, Message, Reply


class Request(Struct, kw_only=True):
    """One item and repeat: a generation if `decoding` is set, or else the likelihood of `item.continuations`."""

    task: str
    item: Item
    """Without replies. Its `prompt` is the context, unless `contexts` gives one for each continuation."""
    repeat: int = 0
    available: int = 0
    """How many items the task's data has, where a limit takes fewer."""
    decoding: Decoding | None = None
    seed: int = 0
    """For sampling. It follows from the contract's seed, the task, the item and the repeat alone."""
    messages: tuple[Message, ...] | None = None
    """The chat that `item.prompt` was formatted from."""
    tokenization: Tokenization = "joint"
    preamble_length: int = 0
    """For `pieces`: how many of the context's characters are the preamble."""
    truncate: Side | None = None
    """The side from which an overlong context loses tokens. If None, the request must fit."""
    bare_prompt: str | None = None
    """The task's template with no instance filled in, where the task can give one."""
    unconditioned: str | None = None
    """A second context for the continuations. `responses` sees to it, so back ends need not."""
    expected: str | None = None
    """For a replay: the stored output. Of tokens that rounding alone tells apart, a local model takes this text's."""


class Response(Struct, kw_only=True):
    request: Request
    reply: Reply
    """Its `text` is the untouched output. A failed request has only `error`."""
    prompt_tokens: int | None = None
    answer_at: int = 0
    """Where the answer begins in an output that starts with reasoning."""
    fingerprint: str | None = None
    """A server's name for its own set-up."""
    rounding: tuple[float, ...] = ()
    """How far rounding may have moved each log-likelihood, where the back end can tell."""


class Tokenizing(Protocol):
    """What building prompts needs of a back end. None of it loads weights."""

    def format_chat(self, messages: Sequence[Message]) -> str:
        """The prompt for a chat, up to where the assistant's reply begins."""

    def count_tokens(self, text: str) -> int | None:
        """Without special tokens. None if the tokenizer is not at hand."""

    def excess_tokens(self, request: Request) -> int:
        """By how many tokens the prompt and its output budget or longest continuation overflow; 0 if they fit."""
