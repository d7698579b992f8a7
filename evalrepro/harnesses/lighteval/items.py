"""Finds a run's details files, and reads both of their layouts."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import xxhash

from evalrepro.files.tabular import iter_parquet
from evalrepro.runs.kit import Json, as_list, chat_text, literal, read_messages
from evalrepro.runs.run import Items, Spool
from evalrepro.scoring.items import Item, Reply

_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d.\d\d.\d\d(?:\.\d+)?")


@dataclass
class Details:
    items: Items
    scores: list[Json]
    """Each item's stored metrics."""
    dropped_shots: bool = False
    repeats: int | None = None
    """The most samples that a document asks for."""
    budgets: set[int] = field(default_factory=set)
    """The token budgets that the documents ask for."""
    query_hashes: list[str] = field(default_factory=list)

    def examples_hash(self) -> str | None:
        """What lighteval records as `hash_examples`, unless the queries were stripped."""
        lacking = [_hash("")] * (len(self.scores) - len(self.query_hashes))
        return _hash("".join(sorted(self.query_hashes + lacking))) if self.query_hashes else None


def _hash(text: str) -> str:
    return xxhash.xxh64_hexdigest(text.encode())


def file_key(task: str) -> str:
    """A task's name without the characters that Windows and archives replace in file names."""
    return re.sub(r"[^a-z0-9]+", "_", task.lower().replace("%7c", "|").replace("%3a", ":"))


def _output_folders(start: Path, name: str) -> list[tuple[Path, Path]]:
    """Each folder called `name` above `start`, as its parent and the path from it down to `start`."""
    start = start.resolve()
    return [(folder.parent, start.relative_to(folder)) for folder in (start, *start.parents) if folder.name == name]


def _stamp_of(results: Path) -> str | None:
    """A file that was renamed has that of the details beside it, if they are of one run and it is the only results."""
    if own := _TIMESTAMP.search(results.name):
        return own[0]
    stamps = {stamp for file in results.parent.glob("details_*.parquet") for stamp in _TIMESTAMP.findall(file.name)}
    return stamps.pop() if len(stamps) == 1 and set(results.parent.glob("*.json")) <= {results} else None


def find_details(results: Path) -> dict[str, Path]:
    """The details with the results file's timestamp, by task: in lighteval's layout, or in the same folder."""
    stamp = _stamp_of(results)
    if stamp is None:
        return {}
    beside = [results.parent, results.parent / stamp, results.parent / "details", results.parent / "details" / stamp]
    mirrored = [root / "details" / model / stamp for root, model in _output_folders(results.parent, "results")]
    files = (file for folder in reversed([*beside, *mirrored]) for file in folder.glob(f"details_*_{stamp}.parquet"))
    return {file_key(file.stem.removeprefix("details_").removesuffix(f"_{stamp}")): file for file in files}


def find_results(details: Path) -> Path | None:
    stamp = _TIMESTAMP.search(details.name)
    if stamp is None or not details.name.startswith("details_"):
        return None
    mirrored = [root / "results" / model.parent for root, model in _output_folders(details.parent, "details")]
    files = (folder / f"results_{stamp[0]}.json" for folder in (details.parent, details.parent.parent, *mirrored))
    return next(filter(Path.is_file, files), None)


def read_details(path: Path, may_repeat_ids: bool, spool: Spool) -> Details:
    """Ids restart in each split and for each few-shot seed, so that `may_repeat_ids` numbers the repeats."""
    details, seen = Details(Items(spool=spool), []), Counter[str]()
    for position, row in enumerate(iter_parquet(path)):
        item = _item(row, position) if "doc" in row else _flat_item(row, position)
        seen[item.id] += 1
        if may_repeat_ids and seen[item.id] > 1:
            item.id += f"#{seen[item.id]}"
        details.items.append(item)
        details.scores.append(dict(_value(row.get("metric", row.get("metrics"))) or {}))
        if isinstance(query := row["doc"].get("query") if "doc" in row else row.get("example"), str):
            details.query_hashes.append(_hash(query))
        details.dropped_shots |= item.dropped_shots > 0
        if "doc" in row and (budget := row["doc"].get("generation_size")) and item.replies[0].text is not None:
            details.budgets.add(int(budget))
        if "doc" in row and (asked := row["doc"].get("num_samples")) and item.replies[0].text is not None:
            details.repeats = max(details.repeats or 0, int(asked))
    return details


def _listed(value: Any) -> list[Any]:
    return [] if value is None else as_list(value)


def _with_choices(item: Item, choices: list[Any], gold_index: Any) -> Item:
    gold = tuple(int(index) for index in _listed(gold_index) if 0 <= int(index) < len(choices))
    item.targets = tuple(str(text) for index in gold for text in _listed(choices[index]))
    if item.replies[0].logprobs:
        item.continuations, item.gold = tuple(map(str, choices)), gold
        item.choices = tuple(choice.removeprefix(" ") for choice in item.continuations)
    return item


def _item(row: Json, position: int) -> Item:
    doc, response = row["doc"], row["model_response"]
    choices, texts = _listed(doc.get("choices")), _listed(response.get("text"))
    scored = _listed(response.get("text_post_processed")) or texts
    replies = [
        Reply(str(text), str(whole) if whole != text else None)
        for text, whole in zip(scored, texts if len(texts) == len(scored) else scored, strict=True)
    ] or [Reply()]
    for reply, reasoning in zip(replies, _listed(response.get("reasonings")), strict=False):
        reply.reasoning = str(reasoning) if reasoning else None
    if logprobs := _listed(response.get("logprobs"))[: len(choices)]:
        replies[0].logprobs = tuple(map(float, logprobs))
        replies[0].token_counts = (
            tuple(len(_listed(t)) for t in _listed(response.get("output_tokens"))[: len(choices)]) or None
        )
    item = Item(
        str(doc.get("id") or position),
        replies,
        prompt=_prompt(response.get("input")),
        messages=read_messages(response.get("input")),
        question=None if doc.get("query") is None else str(doc["query"]).removeprefix(doc.get("instruction") or ""),
    )
    return _with_choices(item, choices, doc.get("gold_index"))


def _prompt(given: Any) -> str | None:
    if isinstance(given, list):
        return chat_text(read_messages(given)) or "\n\n".join(map(str, given)) or None
    return str(given) if given else None


def _value(cell: Any) -> Any:
    """Early releases saved lists and mappings as Python's text for them."""
    return literal(cell) if isinstance(cell, str) else cell


def _flat_item(row: Json, position: int) -> Item:
    """The layout before June 2025. A prediction is a text, several, or a log-likelihood with a flag."""
    predictions, choices = _listed(_value(row.get("predictions"))), _listed(_value(row.get("choices")))
    parts = [_listed(prediction) for prediction in predictions]
    replies = [Reply(part) for each in parts for part in each if isinstance(part, str)] or [Reply()]
    numbers = [each for each in parts if each and isinstance(each[0], float)]
    logprobs = numbers[0] if len(numbers) == 1 else [each[0] for each in numbers]
    if choices and len(logprobs) == len(choices):
        replies[0].logprobs = tuple(map(float, logprobs))
    asked, used = (int(row.get(f"num_{kind}_few_shots") or 0) for kind in ("asked", "effective"))
    item = Item(
        str(position),
        replies,
        prompt=_prompt(row.get("full_prompt")),
        messages=read_messages(row.get("full_prompt")),
        question=_prompt(row.get("example")),
        dropped_shots=max(asked - used, 0) if used >= 0 else 0,
    )
    item = _with_choices(item, choices, _value(row.get("gold_index")))
    item.targets = tuple(map(str, _listed(_value(row.get("gold"))))) or item.targets
    return item
