"""Splits a stored chat prompt back into its turns."""

from __future__ import annotations

import json
import re

Turn = tuple[str, str]
"""A role and its text."""

_ROLES = ("system", "user", "assistant")
_HEADERS = [
    *(
        {role: form.format(role) for role in _ROLES}
        for form in (
            "<|im_start|>{}",  # ChatML
            "<|start_header_id|>{}<|end_header_id|>",  # Llama 3
            "<|start_of_role|>{}<|end_of_role|>",  # Granite
            "<|{}|>",  # Phi, Zephyr
        )
    ),
    {"user": "<start_of_turn>user", "assistant": "<start_of_turn>model"},  # Gemma
    {"user": "<｜User｜>", "assistant": "<｜Assistant｜>"},  # DeepSeek
    {"user": "[INST]", "assistant": "[/INST]"},  # Llama 2, Mistral
]
_MARKUP = re.compile(r"<(?:\|\w+\|>|/?s>|end_of_turn>|｜[\w▁]+｜>|think>\s*</think>)")
_BREAK = "\0"


def split_turns(prompt: str) -> list[Turn] | None:
    """The turns of a JSON message list or of well-known chat markup, or None for any other text."""
    return _messages(prompt) if prompt.startswith("[{") else _marked_up(prompt)


def _messages(prompt: str) -> list[Turn] | None:
    try:
        return [(str(message["role"]), message["content"].strip()) for message in json.loads(prompt)]
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _marked_up(prompt: str) -> list[Turn] | None:
    headers = next((headers for headers in _HEADERS if headers["user"] in prompt), None)
    if headers is None:
        return None
    prompt = prompt.replace(_BREAK, "")
    for role, header in headers.items():
        prompt = prompt.replace(header, _BREAK + role + _BREAK)
    parts = _MARKUP.sub("", prompt).split(_BREAK)
    return list(zip(parts[1::2], map(str.strip, parts[2::2]), strict=True))
