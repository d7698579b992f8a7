"""A folder's raw outputs with their generation record: reading, checking, writing and copying them."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from evalrepro.errors import InputError, at
from evalrepro.files.atomic import atomic_writer, copy_atomic
from evalrepro.files.digests import digest_of_lines, digest_of_text_file
from evalrepro.files.stored import read_stored
from evalrepro.files.text import find_line, iter_lines
from evalrepro.runs.run import Defect
from evalrepro.runs.store.lines import OutputLine, intact_line, parse_line
from evalrepro.runs.store.records import GENERATION, OUTPUTS, GenerationRecord, write_stored

RESTORE = "restore it with `dvc checkout` or git, or run `evalrepro generate NAME --force`"


@dataclass
class StoredOutputs:
    folder: Path
    record: GenerationRecord
    defects: list[Defect] = field(default_factory=list)
    """What `lines` found, once it has been read to the end."""

    @classmethod
    def open(cls, folder: Path) -> StoredOutputs:
        if not (folder / GENERATION).is_file():
            message = f"the run is unfinished or incomplete: it has no {GENERATION}"
            raise InputError(message, at(folder), "run it again; finished items are kept")
        return cls(folder, read_stored(folder / GENERATION, GenerationRecord))

    @classmethod
    def peek(cls, folder: Path) -> StoredOutputs | None:
        """None unless the folder holds a readable record and its outputs."""
        try:
            return cls.open(folder) if (folder / OUTPUTS).is_file() else None
        except InputError:
            return None

    @property
    def path(self) -> Path:
        return self.folder / OUTPUTS

    @property
    def is_intact(self) -> bool:
        return self.record.id_holds and digest_of_text_file(self.path) == self.record.outputs_digest

    def lines(self) -> Iterator[tuple[int, OutputLine]]:
        """The numbered lines. One that cannot be read is passed over, as the digest then reports it."""
        digest, self.defects = hashlib.sha256(), self.record_defects()
        unreadable: InputError | None = None
        for number, raw in iter_lines(self.path):
            digest.update(raw + b"\n")
            try:
                line = parse_line(raw, self.path, number)
            except InputError as error:
                unreadable = unreadable or error
            else:
                yield number, line
        if f"sha256:{digest.hexdigest()}" != self.record.outputs_digest:
            self.defects.append(self.damage())
        elif unreadable:
            raise unreadable

    def record_defects(self) -> list[Defect]:
        if self.record.id_holds:
            return []
        path = self.folder / GENERATION
        message = "the stored contract does not give its generation id: the file was edited"
        place = at(path, find_line(path, '"generation_id"'))
        return [Defect(rule="checksum-mismatch", message=message, fix=RESTORE, location=place)]

    def damage(self) -> Defect:
        """Where outputs that do not give their digest were changed."""
        changed = [(number, raw) for number, raw in iter_lines(self.path) if not intact_line(raw, self.path)]
        if changed:
            more = f" and {len(changed) - 1:,} more do" if len(changed) > 1 else " does"
            problem = f"line {changed[0][0]}{more} not match the checksum written with it"
        else:
            problem = "lines were added, removed or saved in another form, or it is another revision's file"
        return Defect(
            rule="checksum-mismatch",
            message=f"{OUTPUTS} changed after it was generated: {problem}",
            fix=RESTORE,
            location=at(self.path, changed[0][0] if changed else None),
            items=tuple(dict.fromkeys(self._item_ids(changed))),
        )

    def _item_ids(self, lines: Iterable[tuple[int, bytes]]) -> Iterator[str]:
        for number, raw in lines:
            try:
                yield parse_line(raw, self.path, number).id
            except InputError:
                continue

    def require_intact(self) -> None:
        if not self.is_intact:
            defect = (self.record_defects() or [self.damage()])[0]
            raise InputError(defect.message, defect.location, defect.fix)

    def copy_to(self, folder: Path) -> StoredOutputs:
        if folder != self.folder:
            (folder / GENERATION).unlink(missing_ok=True)
            for name in (OUTPUTS, GENERATION):
                copy_atomic(self.folder / name, folder / name)
        return StoredOutputs(folder, self.record)


def write_lines(path: Path, lines: Iterable[bytes]) -> str:
    """Write a file of lines atomically, and return its digest."""
    with atomic_writer(path) as file:

        def written() -> Iterator[bytes]:
            for line in lines:
                file.write(line + b"\n")
                yield line

        return digest_of_lines(written())


def write_outputs(folder: Path, lines: Iterable[bytes], record: Callable[[str], GenerationRecord]) -> StoredOutputs:
    """Store sealed lines, then the record that `record` makes from their digest."""
    (folder / GENERATION).unlink(missing_ok=True)
    stored = StoredOutputs(folder, record(write_lines(folder / OUTPUTS, lines)))
    write_stored(folder / GENERATION, stored.record)
    return stored
