"""A run's instances, from its requests and its statistics for each instance."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from evalrepro.files.jsonfile import iter_fields, iter_records
from evalrepro.runs.kit import Json, chat_text, group_repeats, merge_repeats, read_messages
from evalrepro.scoring.items import Item, Reply
from evalrepro.scoring.tools.helm import OUTPUT_MAPPING

SPEC, STATE, STATS, ITEM_STATS = "run_spec.json", "scenario_state.json", "stats.json", "per_instance_stats.json"

SENT_AS_DECLARED = ("model", "temperature", "max_tokens", "stop_sequences")
"""The settings that an adapter for generation copies into each request."""

_CONTENT = ("prompt", "messages", "multimodal_prompt", "random")
_ENCRYPTED = "[encrypted_text_"
_FINISH_REASONS = {"endoftext": "stop", "unknown": None}
_NOT_PARAMETERS = ("name", "robustness", "fairness", "computed_on")


def perturbation_name(perturbation: Json | None) -> str:
    """Such as `typos(prob=0.05)`; empty for an original instance."""
    if not perturbation:
        return ""
    parameters = [f"{key}={value}" for key, value in sorted(perturbation.items()) if key not in _NOT_PARAMETERS]
    return str(perturbation["name"]) + (f"({', '.join(parameters)})" if parameters else "")


def split_name(context: Json) -> str:
    """Of an instance or of a statistic's name."""
    return "/".join(str(context[key]) for key in ("split", "sub_split") if context.get(key))


@dataclass
class Instance:
    item: Item
    """With a reply for each trial: the likeliest completion."""
    split: str
    perturbation: Json | None
    completions: list[Reply] = field(default_factory=list)
    """All those of the first trial."""
    stats: dict[str, dict[int, float]] = field(default_factory=dict)
    """For each statistic, its value in each trial. NaN where the value is not one number."""
    sent: Json = field(default_factory=dict)
    """The settings of its first request."""

    @property
    def is_encrypted(self) -> bool:
        """HELM encrypts the text of restricted data sets."""
        texts = (*self.item.targets, *(reply.text or "" for reply in self.item.replies))
        return any(text.startswith(_ENCRYPTED) for text in texts)

    @property
    def references(self) -> object:
        """All that a score depends on, beside the output."""
        return self.item.targets, self.item.gold, self.item.row


def read_instances(folder: Path, adapter: Json) -> list[Instance]:
    instances = _from_requests(folder / STATE, adapter) if (folder / STATE).is_file() else []
    by_key = {(instance.item.id, perturbation_name(instance.perturbation)): instance for instance in instances}
    for _, record in iter_records(folder / ITEM_STATS) if (folder / ITEM_STATS).is_file() else ():
        key = (str(record["instance_id"]), perturbation_name(record.get("perturbation")))
        for stat in record["stats"]:
            if key not in by_key:
                by_key[key] = Instance(Item(key[0], []), split_name(stat["name"]), record.get("perturbation"))
                instances.append(by_key[key])
            if stat.get("count"):
                trials = by_key[key].stats.setdefault(stat["name"]["name"], {})
                trial = int(record.get("train_trial_index", 0))
                trials[trial] = float(stat["mean"]) if stat["count"] == 1 and trial not in trials else math.nan
    return instances


def _requests_by_trial(path: Path) -> Iterator[list[tuple[int, Json]]]:
    """The requests for one instance in one trial: one, or one for each choice. HELM writes them in a row."""
    group: list[tuple[int, Json]] = []
    for key, line, state in iter_fields(path, "request_states"):
        if key != "request_states":
            continue
        if group and (state.get("reference_index") is None or _key(state) != _key(group[0][1])):
            yield group
            group = []
        group.append((line, state))
    if group:
        yield group


def _key(state: Json) -> tuple[str, str, int]:
    instance = state["instance"]
    return str(instance["id"]), perturbation_name(instance.get("perturbation")), int(state.get("train_trial_index", 0))


def _from_requests(path: Path, adapter: Json) -> list[Instance]:
    trials: list[tuple[tuple[str, str, int], Instance]] = []
    for requests in _requests_by_trial(path):
        line, state = requests[0]
        key, source = _key(state), state["instance"]
        if trials and trials[-1][0] == key and adapter.get("method") == "language_modeling":
            continue  # a long text takes several requests
        replies = _completions(state, line) if state.get("reference_index") is None else [_likelihoods(requests)]
        item = _item(state, adapter, replies[0])
        sent = {name: value for name, value in state["request"].items() if name not in _CONTENT}
        trials.append((key, Instance(item, split_name(source), source.get("perturbation"), replies, sent=sent)))
    return [
        replace(group[0][1], item=merge_repeats([instance.item for _, instance in group]))
        for group in group_repeats(trials, lambda trial: (trial[0][:2], trial[0][2]))
    ]


def _text(value: Any) -> str:
    """The first releases wrote inputs and outputs as plain strings."""
    return str(value.get("text", "") if isinstance(value, dict) else value)


def _item(state: Json, adapter: Json, reply: Reply) -> Item:
    instance, mapping = state["instance"], state.get("output_mapping")
    texts = tuple(_text(reference["output"]) for reference in instance.get("references") or ())
    right = tuple(index for index in range(len(texts)) if "correct" in instance["references"][index].get("tags", ()))
    has_choices = mapping is not None or state.get("reference_index") is not None
    prompt = state["request"].get("prompt")
    if prompt and state.get("reference_index") is not None:
        prompt = prompt.removesuffix(texts[state["reference_index"]])
    messages = read_messages(state["request"].get("messages"))
    shots = state.get("num_train_instances")
    return Item(
        str(instance["id"]),
        [reply],
        tuple(texts[index] for index in right),
        texts if has_choices else (),
        right if has_choices else (),
        str(prompt) if prompt else chat_text(messages),
        question=_text(instance["input"]),
        row=None if mapping is None else {OUTPUT_MAPPING: mapping},
        dropped_shots=0 if shots is None else max(int(adapter.get("max_train_instances", 0) - shots), 0),
        truncated_tokens=int(bool(state.get("prompt_truncated"))),  # HELM does not say how many
        line=reply.line,
        messages=messages,
    )


def _completions(state: Json, line: int) -> list[Reply]:
    """The likeliest first."""
    result = state.get("result") or {}
    replies = []
    completions = result.get("completions") if result.get("success", True) else None
    for completion in sorted(completions or (), key=lambda each: -(each.get("logprob") or 0)):
        reason = (completion.get("finish_reason") or {}).get("reason") or "unknown"
        tokens = len(completion.get("tokens") or ()) or None
        text = str(completion["text"])
        reasoning = _text(completion["thinking"]) if completion.get("thinking") else None
        ending = _FINISH_REASONS.get(reason, str(reason))
        replies.append(Reply(text, None, ending, tokens, line=line, reasoning=reasoning))
    return replies or [Reply(error=str(result.get("error") or "the request has no result"), line=line)]


def _likelihoods(requests: list[tuple[int, Json]]) -> Reply:
    """Each choice's log-likelihood. A calibrated one has that of the choice alone taken off, and no token count."""
    line = requests[0][0]
    modes: dict[str, dict[int, tuple[float, int]]] = {}
    for _, state in requests:
        completions = (state.get("result") or {}).get("completions")
        if not completions:
            return Reply(error="the request has no result", line=line)
        index = state["reference_index"]
        choice = _text(state["instance"]["references"][index]["output"])
        modes.setdefault(state.get("request_mode") or "original", {})[index] = _suffix_likelihood(
            completions[0], f" {choice}"
        )
    original, alone = (sorted(modes.get(mode, {}).items()) for mode in ("original", "calibration"))
    if alone:
        return Reply(logprobs=tuple(a[0] - b[0] for (_, a), (_, b) in zip(original, alone, strict=False)), line=line)
    logprobs, counts = zip(*(scores for _, scores in original), strict=True)
    return Reply(logprobs=logprobs, token_counts=counts, line=line)


def _suffix_likelihood(completion: Json, text: str) -> tuple[float, int]:
    """The log-likelihood and the number of the last tokens, which spell `text`."""
    logprobs: list[float] = []
    characters = 0
    for token in reversed(completion.get("tokens") or ()):
        if characters >= len(text):
            break
        characters += len(token["text"])
        logprobs.append(float(token["logprob"]))
    return sum(reversed(logprobs)), len(logprobs)
