"""Splits a stored chat prompt back into its turns."""

from __future__ import annotations

import json
import re
from typing import NamedTuple

_ROLE = "system|user|assistant"
# ChatML, Llama 3, Granite, Gemma, Phi and Zephyr, DeepSeek: each names the role in a header.
_HEADER = re.compile(
    rf"<(?:\|im_start\|>({_ROLE})(?:<\|im_sep\|>)?|\|start_header_id\|>({_ROLE})<\|end_header_id\|>"
    rf"|\|start_of_role\|>({_ROLE})<\|end_of_role\|>|start_of_turn>(user|model)|\|({_ROLE})\|>|｜(User|Assistant)｜>)"
)
_INSTRUCTION = re.compile(r"\[(/?)INST\]")  # Llama 2 and Mistral
_MARKUP = re.compile(r"<(?:\|\w+\|>|/?s>|end_of_turn>|｜[\w▁]+｜>|think>\s*</think>)")


class Turn(NamedTuple):
    role: str
    text: str


def split_turns(prompt: str) -> list[Turn] | None:
    """The turns of a JSON message list or of well-known chat markup, or None for any other text."""
    turns = _messages(prompt) if prompt.startswith("[{") else _marked_up(prompt)
    return turns if turns and any(turn.role == "user" for turn in turns) else None


def _messages(prompt: str) -> list[Turn] | None:
    try:
        return [Turn(str(message["role"]), message["content"].strip()) for message in json.loads(prompt)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _marked_up(prompt: str) -> list[Turn]:
    if headers := list(_HEADER.finditer(prompt)):
        roles = [header[header.lastindex or 0].lower().replace("model", "assistant") for header in headers]
    else:
        headers = list(_INSTRUCTION.finditer(prompt))
        roles = ["assistant" if header[1] else "user" for header in headers]
    ends = [*(header.start() for header in headers[1:]), len(prompt)]
    return [
        Turn(role, _MARKUP.sub("", prompt[header.end() : end]).strip())
        for role, header, end in zip(roles, headers, ends, strict=False)
    ]
