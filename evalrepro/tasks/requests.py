"""Turns a task's contract into the requests that a back end answers."""

from __future__ import annotations

import hashlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from evalrepro.contract.model import Chat
from evalrepro.contract.requests import Request, Tokenizing
from evalrepro.contract.task import DataSource, TaskGeneration
from evalrepro.errors import InputError, at
from evalrepro.files.digests import canonical_json
from evalrepro.scoring.items import Item
from evalrepro.tasks.data import column_texts, read_rows, row_ids
from evalrepro.tasks.example import Example
from evalrepro.tasks.fields import fill_examples
from evalrepro.tasks.layout import as_chat, as_text, lay_out
from evalrepro.tasks.shots import draw_shots

POOL_PREFIX = "shots/"
"""Starts the ids of demonstrations from a file of their own, which must not read as ids of items."""


def _examples(task: TaskGeneration, source: DataSource, root: Path, id_prefix: str = "") -> list[Example]:
    path, rows = root / source.file.path, read_rows(source, root)
    examples = fill_examples(task.prompt, task.output_type, rows, path)
    for example, name in zip(examples, row_ids(source, rows, path), strict=True):
        example.id = id_prefix + name
    if source.cluster_column:
        for example, cluster in zip(examples, column_texts(rows, source.cluster_column, path), strict=True):
            example.cluster = cluster
    return examples


def _items_with_shots(task: TaskGeneration, root: Path) -> Iterator[tuple[Example, list[Example]]]:
    examples = _examples(task, task.data, root)
    pool = _examples(task, task.shots.pool, root, POOL_PREFIX) if task.shots.pool else examples
    items = examples[: task.limit]
    try:
        yield from zip(items, draw_shots(task.shots, items, pool), strict=True)
    except InputError as error:
        raise error.placed(at(root / (task.shots.pool or task.data).file.path)) from None


def _in_task(name: str, error: InputError) -> InputError:
    return InputError(f"task `{name}`: {error.message}", error.location, error.fix)


def validate_task(name: str, task: TaskGeneration, root: Path) -> None:
    """Refuse rows that cannot be made into prompts. Needs no tokenizer."""
    try:
        for _ in _items_with_shots(task, root):
            pass
    except InputError as error:
        raise _in_task(name, error) from None


def request_seed(seed: int, task: str, item_id: str, repeat: int) -> int:
    """31 bits, which every back end and API accepts."""
    return int.from_bytes(hashlib.sha256(canonical_json([seed, task, item_id, repeat])).digest()[:4]) >> 1


@dataclass(frozen=True)
class _Builder:
    name: str
    task: TaskGeneration
    chat: Chat | None
    tokenizing: Tokenizing

    def continuations(self, example: Example) -> tuple[str, ...]:
        if self.task.output_type != "multiple_choice":
            return (example.answer,) if self.task.output_type == "loglikelihood" else ()
        delimiter = "" if self.chat else self.task.prompt.target_delimiter
        return tuple(delimiter + (example.answer if example.choices_are_contexts else c) for c in example.choices)

    def request(self, example: Example, shots: Sequence[Example]) -> Request:
        prompt = self.task.prompt
        texts = example.choices if example.choices_are_contexts else (example.text,)
        layouts = [lay_out(prompt, example, text, shots) for text in texts]
        chats = [as_chat(turns, self.chat, prompt.fewshot_delimiter) for turns in layouts] if self.chat else []
        contexts = tuple(map(self.tokenizing.format_chat, chats) if chats else map(as_text, layouts))
        item = Item(
            example.id,
            replies=[],
            targets=example.targets,
            choices=example.choices,
            gold=example.gold,
            prompt=contexts[0],
            contexts=contexts if example.choices_are_contexts else (),
            continuations=self.continuations(example),
            question=texts[0],
            row=example.row.values,
            shots=tuple(shot.id for shot in shots),
            dropped_shots=self.task.shots.count - len(shots),
            cluster=example.cluster,
            line=example.row.line,
        )
        decoding = self.task.decoding if self.task.output_type == "generate_until" else None
        return Request(task=self.name, item=item, decoding=decoding, messages=chats[0] if chats else None)

    def fitted(self, example: Example, shots: Sequence[Example]) -> Request:
        """The request with the task's overflow policy applied."""
        request = self.request(example, shots)
        excess = self.tokenizing.excess_tokens(request)
        if excess and self.task.overflow == "drop_shots":

            def overflows(count: int) -> bool:
                return self.tokenizing.excess_tokens(self.request(example, shots[:count])) > 0

            request = self.request(example, shots[: max(bisect_left(range(len(shots)), True, key=overflows) - 1, 0)])
            excess = self.tokenizing.excess_tokens(request)
        if not excess:
            return request
        if self.task.overflow != "truncate":
            raise self.overflow_error(request, excess)
        request.item.truncated_tokens, request.truncate = excess, "left"
        return request

    def overflow_error(self, request: Request, excess: int) -> InputError:
        count = len(request.item.shots or ())
        fixes = ["ask for fewer shots", "set task.overflow=drop_shots"] if count else []
        fixes += ["lower task.generation_kwargs.max_gen_toks"] if request.decoding else []
        return InputError(
            f"item {request.item.id} with {count} shots overflows the model's context window by {excess} tokens",
            fix=", or ".join([*fixes, "set task.overflow=truncate"]),
        )


def build_requests(
    name: str, task: TaskGeneration, chat: Chat | None, root: Path, tokenizing: Tokenizing
) -> list[Request]:
    """In item order, then repeat order. An item's repeats share one `Item`."""
    builder = _Builder(name, task, chat, tokenizing)
    requests = []
    try:
        for example, shots in _items_with_shots(task, root):
            try:
                request = builder.fitted(example, shots)
            except InputError as error:
                raise error.placed(at(root / task.data.file.path, example.row.line)) from None
            requests += [
                replace(request, repeat=repeat, seed=request_seed(task.decoding.seed, name, example.id, repeat))
                for repeat in range(task.decoding.repeats)
            ]
    except InputError as error:
        raise _in_task(name, error) from None
    return requests
