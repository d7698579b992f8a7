"""One task's rows, streamed into items, stored scores and faults."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalrepro.errors import InputError, at
from evalrepro.harnesses.lm_eval.items import ItemBuilder, likelihood
from evalrepro.harnesses.lm_eval.results import as_number
from evalrepro.harnesses.lm_eval.rows import Row, changed_parts, fingerprint, read_row, recorded_hashes
from evalrepro.runs.kit import COPY_AGAIN, as_list
from evalrepro.runs.run import Items, Spool

_NOT_SCORES = {"doc_id", "doc", "target", "arguments", "resps", "filtered_resps", "filter", "metrics"}
_NOT_SCORES |= {"doc_hash", "prompt_hash", "target_hash"}


def _other_arguments(declared: dict[str, Any], sent: dict[str, Any]) -> Iterator[str]:
    """A back end may add a stop string or a setting of its own to a request, or take out those that it has used."""
    for name, value in sent.items():
        wanted = declared.get(name)
        if name == "until":
            if not set(map(str, as_list(wanted or []))) <= set(map(str, as_list(value))):
                yield f"stop at {value!r}, where the config has {wanted!r}"
        elif name not in declared:
            if name in ("temperature", "do_sample") and as_number(value):
                yield f"have `{name}` {value}, which the config does not set"
        elif str(value) != str(wanted) and (as_number(value) is None or as_number(value) != as_number(wanted)):
            yield f"have `{name}` {value}, where the config has {wanted}"
    if as_number(declared.get("temperature")) and {"until", "do_sample"} <= sent.keys() and "temperature" not in sent:
        yield "lack the config's `temperature`"


@dataclass
class FilterRows:
    """What the rows of one filter hold, by the position of their item."""

    answers: dict[int, Any] = field(default_factory=dict)
    """It has every item that has a row."""
    scores: dict[str, dict[int, Any]] = field(default_factory=lambda: defaultdict(dict))


class Samples:
    """One task's rows, streamed. Only the first row of each document is kept whole."""

    def __init__(self, path: Path, builder: ItemBuilder, spool: Spool, metrics: Collection[str]) -> None:
        self.path = path
        self.builder = builder
        self.items = Items(spool=spool)
        self.stored = {name: FilterRows() for name in builder.config.pipelines}
        self.faults: dict[str, dict[str, int | None]] = defaultdict(dict)
        """For each kind of fault, the ids of the items that have it, with a line."""
        self.other_arguments: dict[str, dict[str, int | None]] = defaultdict(dict)
        """Likewise, for each way in which a request's settings are not the config's."""
        self.with_more_repeats = 0
        self.has_media = False
        self.item_hashes: list[str] = []
        self.row_order: list[int] = []
        """The item that each row belongs to."""
        self._metrics = metrics
        self._positions: dict[str, int] = {}
        self._fingerprints: list[int] = []

    def read(self, records: Iterable[tuple[int | None, Any]]) -> Samples:
        for line, record in records:
            self._add(read_row(record, self.path, line))
        self.items.flush()
        return self

    def _add(self, row: Row) -> None:
        item_id = row.id or self._id_by_place(row)
        position = self._positions.setdefault(item_id, len(self._positions))
        stored = self._stored_for(row, position)
        if stored is None:
            self.faults["duplicated"][item_id] = row.line
            return
        hashes = recorded_hashes(row.fields)
        doc = None if self.builder.config.may_change_docs else row.doc
        shared = (doc, row.target, row.requests, row.responses, hashes)
        digest = fingerprint(shared) if len(self.stored) > 1 else 0
        if position == len(self.items):
            self._add_item(row, item_id)
            self.item_hashes.append(hashes)
            self._fingerprints.append(digest)
        elif digest != self._fingerprints[position] and self.builder.config.settings:
            self.faults["disagreeing"][item_id] = row.line
        self.row_order.append(position)
        stored.answers[position] = row.filtered[0] if row.filtered else None
        for name in self._metrics or row.fields.keys() - _NOT_SCORES:
            if name in row.fields:
                stored.scores[name][position] = row.fields[name]

    def _id_by_place(self, row: Row) -> str:
        """For a row whose `doc_id` was stripped."""
        stored = self.stored.get(str(row.fields.get("filter")))
        if stored is None and len(self.stored) > 1:
            raise InputError("the row has neither `doc_id` nor `filter`", at(self.path, row.line), COPY_AGAIN)
        return str(len(stored.answers) if stored else len(self.items))

    def _stored_for(self, row: Row, position: int) -> FilterRows | None:
        """Of the row's filter; None if the document already has such a row. Before 0.4.7 only the order tells."""
        name = row.fields.get("filter")
        has_config = bool(self.builder.config.settings)
        if name is None:
            free = next((stored for stored in self.stored.values() if position not in stored.answers), None)
            return (
                free if free or has_config else self.stored.setdefault(f"filter {len(self.stored) + 1}", FilterRows())
            )
        if str(name) not in self.stored and not self.builder.config.is_class:
            problem = f"the row is of the filter {name!r}, which the task's config does not have"
            raise InputError(problem, at(self.path, row.line), "put the results file beside its own samples")
        stored = self.stored.get(str(name)) or self.stored.setdefault(str(name), FilterRows())
        return None if position in stored.answers else stored

    def _add_item(self, row: Row, item_id: str) -> None:
        self.items.append(self.builder.build(row, item_id))
        changed = list(changed_parts(row))
        for part in changed:
            self.faults[part][item_id] = row.line
        if "target" not in changed and not self._target_follows_doc(row):
            self.faults["underived"][item_id] = row.line
        if not self._likelihoods_agree(row):
            self.faults["likelihoods"][item_id] = row.line
        if self.builder.output_type == "generate_until" and row.responses:
            self.with_more_repeats += len(row.responses[0]) > self.builder.config.repeats
        if row.requests and len(request := row.requests[0]) > 1:
            self.has_media |= len(request) > 2
            self._check_arguments(request[1], row, item_id)

    def _check_arguments(self, sent: Any, row: Row, item_id: str) -> None:
        config = self.builder.config
        declared = config.settings.get("generation_kwargs")
        if sent != declared and isinstance(sent, dict) and isinstance(declared, dict) and not config.is_class:
            for problem in _other_arguments(declared, sent):
                self.other_arguments[problem][item_id] = row.line

    def _target_follows_doc(self, row: Row) -> bool:
        """The check that is left where a row has no hashes, or has had them made anew."""
        config = self.builder.config
        if row.doc is None or "target" not in row.fields or config.may_change_docs:
            return True
        expected = config.target.plain(row.doc)
        if expected is None or str(expected) == str(row.target):
            return True
        return isinstance(expected, str) and expected.startswith("[")  # logged as the value that it spells

    def _likelihoods_agree(self, row: Row) -> bool:
        """lm-eval scores `filtered_resps`, which for a likelihood is a copy of the response."""
        config = self.builder.config
        if self.builder.output_type == "generate_until" or "filter_list" in config.settings or config.is_class:
            return True
        firsts = [repeats[0] for repeats in row.responses if repeats]
        if not firsts or row.filtered is None or firsts == row.filtered:
            return True
        return repr(list(map(likelihood, firsts))) == repr(list(map(likelihood, row.filtered)))  # NaN equals NaN
