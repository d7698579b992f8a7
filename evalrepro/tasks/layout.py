"""Lays an item and its demonstrations out as turns, and turns as plain text or a chat."""

from __future__ import annotations

from collections.abc import Sequence

from evalrepro.contract.model import Chat
from evalrepro.contract.requests import Message
from evalrepro.contract.task import Prompt
from evalrepro.tasks.example import Example, Turn


def lay_out(prompt: Prompt, item: Example, text: str, shots: Sequence[Example]) -> list[Turn]:
    """`text` is the item's own, or one choice's context."""
    turns = [Turn("system", item.description)] if item.description else []
    for shot in shots:
        turns.append(Turn("user", shot.text, prompt.target_delimiter))
        turns.append(Turn("assistant", shot.answer, prompt.fewshot_delimiter))
    return [*turns, Turn("user", text)]


def as_text(turns: Sequence[Turn]) -> str:
    return "".join([turn.content + turn.delimiter for turn in turns])


def as_chat(turns: Sequence[Turn], chat: Chat, delimiter: str) -> tuple[Message, ...]:
    """A task's description joins the system prompt, after `delimiter` unless white space already parts them."""
    system = chat.system_prompt or ""
    if turns[0].role == "system":
        description, turns = turns[0].content, turns[1:]
        parted = not system or system[-1].isspace() or description[0].isspace()
        system += description if parted else delimiter + description
    body = [Message(turn.role, turn.content) for turn in turns] if chat.multiturn else [Message("user", as_text(turns))]
    return (Message("system", system), *body) if system else tuple(body)
