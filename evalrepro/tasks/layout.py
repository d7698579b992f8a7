"""Lays an item and its demonstrations out as turns, and turns as plain text or a chat."""

from __future__ import annotations

import string
from collections.abc import Sequence
from typing import Literal, NamedTuple

from evalrepro.contract.model import Chat
from evalrepro.contract.requests import Message
from evalrepro.contract.task import Prompt
from evalrepro.tasks.example import Example


class Turn(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str
    delimiter: str = ""
    """What follows it in plain text. A chat template puts its own markup there."""
    lead: str = ""
    """What comes before it in plain text."""


def _answer(shot: Example) -> str:
    return shot.answer if shot.shown_answer is None else shot.shown_answer


def _between(first: str, second: str, delimiter: str) -> str:
    """`delimiter`, unless a text is empty or white space already parts them."""
    return delimiter if first[-1:].strip() and second[:1].strip() else ""


def _exchange(prompt: Prompt, text: str, prefix: str, answer: str, ending: str = "") -> list[Turn]:
    delimiter = _between(text, prefix, prompt.target_delimiter) if prefix else prompt.target_delimiter
    return [Turn("user", text, delimiter), Turn("assistant", prefix + _between(prefix, answer, " ") + answer, ending)]


def _as_lm_eval(prompt: Prompt, item: Example, text: str, shots: Sequence[Example]) -> list[Turn]:
    turns = [Turn("system", item.description)] if item.description else []
    for shot in shots:
        turns += _exchange(prompt, shot.text, shot.answer_prefix, _answer(shot), prompt.fewshot_delimiter)
    return turns + (_exchange(prompt, text, item.answer_prefix, "") if item.answer_prefix else [Turn("user", text)])


def _as_gauntlet(prompt: Prompt, item: Example, text: str, shots: Sequence[Example]) -> list[Turn]:
    """The delimiter starts each example rather than ending it, so the last one is tokenised with the item."""
    turns = [Turn("system", item.description)] if item.description else []

    def question(context: str, delimiter: str = "") -> Turn:
        between = prompt.fewshot_delimiter if turns else ""
        if item.choices_are_contexts and between:
            return Turn("user", context, delimiter, prompt.prelimiter + between)
        return Turn("user", prompt.prelimiter + context, delimiter, between)

    for shot in shots:
        turns.append(question(shot.text, prompt.target_delimiter))
        turns.append(Turn("assistant", _answer(shot)))
    if not item.choices_are_contexts:
        return [*turns, question((text + prompt.target_delimiter).rstrip())]
    return [*turns, question(text + prompt.target_delimiter.rstrip() if turns else text)]


def _sentence(label: str, text: str) -> str:
    line = label + text.strip()
    return line if line.endswith(tuple(string.punctuation)) else f"{line}."


def _as_tk_instruct(prompt: Prompt, item: Example, text: str, shots: Sequence[Example]) -> list[Turn]:
    turns = [Turn("system", _sentence("Definition: ", item.description), "\n\n")] if item.description else []
    for number, shot in enumerate(shots, 1):
        turns.append(Turn("user", _sentence(f" Positive Example {number} -\nInput: ", shot.text) + "\n Output:", " "))
        turns.append(Turn("assistant", _sentence("", _answer(shot)), "\n\n"))
    return [*turns, Turn("user", _sentence("Now complete the following example -\nInput: ", text) + "\nOutput: ")]


_LAYOUTS = {"lm_eval": _as_lm_eval, "gauntlet": _as_gauntlet, "tk_instruct": _as_tk_instruct}


def lay_out(prompt: Prompt, item: Example, text: str, shots: Sequence[Example]) -> list[Turn]:
    """`text` is the item's own, or one choice's context. The last turns are the item's."""
    return _LAYOUTS[prompt.layout](prompt, item, text, shots)


def as_text(turns: Sequence[Turn]) -> str:
    return "".join([turn.lead + turn.content + turn.delimiter for turn in turns])


def as_chat(turns: Sequence[Turn], chat: Chat, delimiter: str) -> tuple[Message, ...]:
    """A task's description joins the system prompt, after `delimiter` unless white space already parts them."""
    system = chat.system_prompt or ""
    if turns[0].role == "system":
        description, turns = turns[0].content, turns[1:]
        system += _between(system, description, delimiter) + description
    body = [Message(turn.role, turn.content) for turn in turns]
    if not chat.multiturn:
        last = len(turns) - 1 - (turns[-1].role == "assistant")
        body[: last + 1] = [Message("user", as_text([*turns[:last], turns[last]._replace(delimiter="")]))]
    return (Message("system", system), *body) if system else tuple(body)
