"""The files that a description names, as documents and as rows."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from evalrepro.descriptions.expressions import compiled, is_true
from evalrepro.descriptions.patterns import Source, find
from evalrepro.descriptions.schema import Lookup, Rows, Steps
from evalrepro.errors import InputError, Location, at
from evalrepro.files.jsonfile import iter_records, read_json
from evalrepro.files.packed import plain_name
from evalrepro.files.tabular import iter_rows
from evalrepro.files.text import inside, iter_text_lines, line_in, read_text
from evalrepro.files.yamlfile import read_yaml
from evalrepro.runs.kit import as_list
from evalrepro.runs.reader import read_head

CONTEXT = ("_key", "_parent", "_file", "_value")
_NAMES_CONTEXT = re.compile(rf"\b(?:{'|'.join(CONTEXT)})\b")
_TABLES = (".csv", ".tsv", ".xlsx", ".parquet")
_TEXTS = (".txt", ".md", ".log", ".out", ".html", ".tex")
_MAX_LOCATED_BYTES = 16 * 2**20


class Record(NamedTuple):
    """A row as expressions see it: its own fields, and those of `CONTEXT`."""

    values: dict[str, Any]
    path: Path
    line: int | None
    is_keyed: bool = False
    """It comes from a map, whose key is its id."""

    @property
    def place(self) -> Location:
        return at(self.path, self.line)

    def failure(self, error: InputError) -> InputError:
        """Rows inside a document have no line of their own."""
        where = "" if self.line else f" (in the row {self.values.get('_key')})"
        return InputError(error.message + where, error.location or self.place, error.fix)


def in_context(value: Any, parent: dict[str, Any], key: Any = None) -> dict[str, Any]:
    own = value if isinstance(value, dict) else {}
    return {**own, "_key": key, "_value": value, "_parent": parent, "_file": parent["_file"]}


def file_context(source: Source) -> dict[str, Any]:
    plain = plain_name(source.path)
    return {
        "_file": {"name": plain.name, "stem": plain.stem, "folder": source.path.absolute().parent.name, **source.names}
    }


def _start(path: Path) -> bytes:
    return read_head(path, 4096).lstrip(b"\xef\xbb\xbf \t\r\n")


def is_row_stream(path: Path) -> bool:
    """Whether the file is a sequence of rows, rather than one document."""
    suffix, head = plain_name(path).suffix.lower(), _start(path)
    if suffix in (*_TABLES, ".jsonl", ".ndjson") or head.startswith(b"["):
        return True
    records = iter_records(path)
    return not head.startswith(b"{") or (next(records, None) is not None and next(records, None) is not None)


def load_document(path: Path) -> Any:
    """Rows come as a list, and plain text as the field `text`."""
    suffix = plain_name(path).suffix.lower()
    if suffix in (".yaml", ".yml"):
        return read_yaml(path, custom_tags=True)
    if suffix in _TABLES:
        return [row.values for row in iter_rows(path)]
    head = _start(path)
    if suffix in _TEXTS and not head.startswith((b'{"', b"{\n")):
        return {"text": read_text(path)}
    records = [record for _, record in iter_records(path)]
    if head.startswith(b"[") or len(records) > 1 or suffix in (".jsonl", ".ndjson"):
        return records
    return records[0] if records else read_json(path)


def _members(value: Any) -> Iterable[tuple[Any, Any]]:
    return value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()


def nested(record: Record, steps: list[str]) -> Iterator[Record]:
    if not steps:
        yield record
        return
    inner = compiled(steps[0])(record.values["_value"])
    for key, value in _members(inner):
        row = record._replace(values=in_context(value, record.values, key), is_keyed=isinstance(inner, dict))
        yield from nested(row, steps[1:])


def _zipped(whole: Record, columns: dict[str, str]) -> Iterator[Record]:
    found = {name: compiled(expression)(whole.values["_value"]) for name, expression in columns.items()}
    parts = {name: dict(_members(part)) for name, part in found.items() if part}
    first = next(iter(parts), "")
    for name, part in parts.items():
        if part.keys() != parts[first].keys():
            problem = f"`{columns[name]}` and `{columns[first]}` do not pair: they have {len(part):,} and "
            fix = "name lists of one length, or maps with the same keys"
            raise InputError(f"{problem}{len(parts[first]):,} entries", whole.place, fix)
    for key in parts.get(first, ()):
        values = in_context({name: part[key] for name, part in parts.items()}, whole.values, key)
        yield whole._replace(values=values, is_keyed=isinstance(found[first], dict))


@dataclass
class Files:
    """Opens each document once, and keeps account of what was read."""

    find: Callable[[str], list[Source]]
    read: dict[Path, None] = field(default_factory=dict)
    amend: Callable[[dict[str, Any]], None] | None = None
    """Adds to each row what no expression can work out."""
    documents: dict[Path, Any] = field(default_factory=dict)
    _texts: dict[Path, str] = field(default_factory=dict)

    @classmethod
    def under(cls, folder: Path, *, confined: bool) -> Files:
        """With `confined`, no path and no link may lead outside the folder."""

        def sources(pattern: str) -> list[Source]:
            pattern = pattern if (folder / pattern).is_file() else pattern.replace("\\", "/")
            if confined:
                inside(folder, pattern)
            found = list(find(folder, pattern, {})) if not Path(pattern).is_absolute() else []
            for source in found if confined else ():
                inside(folder, source.path.relative_to(folder).as_posix())
            if not found:
                fix = "give the path from the folder in which the description lies"
                raise InputError(f"there is no file `{pattern}`", fix=fix)
            return found

        return cls(sources)

    def sources(self, patterns: Steps) -> list[Source]:
        found = {source.path: source for pattern in as_list(patterns) for source in self.find(pattern)}
        self.read |= dict.fromkeys(found)
        return list(found.values())

    def whole(self, source: Source) -> Record:
        if source.path not in self.documents:
            self.documents[source.path] = load_document(source.path)
        return Record(in_context(self.documents[source.path], file_context(source)), source.path, None)

    def look_up(self, wanted: Any, values: dict[str, Any]) -> Any:
        """A literal as it is, and a `Lookup` from its file or else from `values`."""
        if not isinstance(wanted, Lookup):
            return wanted
        if wanted.file is None:
            return compiled(wanted.field)(values)
        outer = values.get("_file", {})  # the row's file may name the task that is wanted of another
        documents = (self.whole(source) for source in self.sources(wanted.file))
        known = (each._replace(values={**each.values, "_file": outer | each.values["_file"]}) for each in documents)
        found = (field_of(each, wanted.field) for each in known)
        return next((value for value in found if value is not None), None)

    def records(self, spec: Rows, expected: Collection[str] = ()) -> Iterator[Record]:
        keep = compiled(spec.where) if spec.where else None
        for source in self.sources(spec.file):
            for record in self.rows_of(source, spec, expected):
                if self.amend:
                    self.amend(record.values)
                try:
                    is_kept = keep is None or is_true(keep(record.values))
                except InputError as error:
                    raise record.failure(error) from None
                if is_kept:
                    yield record

    def rows_of(self, source: Source, spec: Rows, expected: Collection[str] = ()) -> Iterator[Record]:
        path, context, steps = source.path, file_context(source), as_list(spec.rows or [])
        rows: Iterable[tuple[int, Any]]
        if spec.lines:
            rows = ((number, {"text": text.removesuffix("\n")}) for number, text in enumerate(iter_text_lines(path), 1))
        elif not (steps or spec.columns):
            rows = iter_rows(path, expected)
        elif steps[:1] == ["@"] and plain_name(path).suffix.lower() not in _TEXTS and is_row_stream(path):
            rows, steps = (
                iter_records(path) if _start(path).startswith((b"{", b"[")) else iter_rows(path),
                steps[1:],
            )
        else:
            for record in nested(self.whole(source), steps):
                yield from _zipped(record, spec.columns) if spec.columns else [record]
            return
        for key, (line, value) in enumerate(rows):
            row = Record(in_context(value, context, key), path, line)
            for record in nested(row, steps) if steps else (row,):
                yield from _zipped(record, spec.columns) if spec.columns else [record]

    def locate(self, record: Record, name: str) -> Location:
        """The line of a row's field, found by the keys that lead to it."""
        if record.line or record.path.stat().st_size > _MAX_LOCATED_BYTES:
            return record.place
        keys, values = [name], record.values
        while "_key" in values:
            keys[:0] = [values["_key"]] if isinstance(values["_key"], str) else []
            values = values["_parent"]
        if record.path not in self._texts:
            self._texts[record.path] = "" if plain_name(record.path).suffix in _TABLES else read_text(record.path)
        return at(record.path, line_in(self._texts[record.path], *(f'"{key}"' for key in keys)))


def field_of(record: Record, expression: str) -> Any:
    """A document that is a list is indexed as one."""
    whole = record.values["_value"]
    is_list = isinstance(whole, list) and not _NAMES_CONTEXT.search(expression)
    return compiled(expression)(whole if is_list else record.values)
