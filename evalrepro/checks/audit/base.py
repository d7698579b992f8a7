"""The registry at the merge base."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from evalrepro.checks.audit.report import ChangeKind, ThresholdChange
from evalrepro.errors import InputError
from evalrepro.files.text import read_bytes
from evalrepro.findings.rule import all_rules
from evalrepro.findings.settings import Settings, Waiver, load_settings
from evalrepro.project.git import Git
from evalrepro.project.git_snapshot import Snapshot
from evalrepro.project.layout import Project
from evalrepro.project.registry import Lock, read_entry, read_lock, run_names_of, split_name
from evalrepro.runs.reader import walk_files
from evalrepro.runs.store.records import GENERATION, SCORES, SCORING, SOURCE_RECORD

_RECORDS = (GENERATION, SCORING, SCORES, SOURCE_RECORD)
"""They hold the digests of a run's other files."""


def _content(path: Path) -> bytes | None:
    return read_bytes(path).replace(b"\r\n", b"\n") if path.is_file() else None


class Base:
    def __init__(self, project: Project, ref: str) -> None:
        self.commit = Git(project.root).merge_base(ref)
        self._live = project
        self.snapshot = Snapshot(project, self.commit, self.commit[:8])
        paths = list(map(PurePosixPath, self.snapshot.files))
        self.snapshot.unpack(str(path) for path in paths if path.parts[0] == "registry" or path.name in _RECORDS)
        self._declarations = {
            path.stem: self.snapshot.project.root / path
            for path in paths
            if str(path.parent) == "registry/experiments" and path.suffix.lower() in (".yaml", ".yml")
            if not path.name.startswith(".")
        }
        self.names = sorted(self._declarations)

    def locks(self, experiment: str) -> dict[str, Lock]:
        """That of the experiment, or one for each member."""
        project = self.snapshot.project
        with self.snapshot.naming_files():
            names = [experiment] if project.lock_path(experiment).is_file() else run_names_of(project, experiment)
            if locks := {name: lock for name in names if (lock := read_lock(project, name))}:
                return locks
        raise InputError(f"`{experiment}` has no lock at the base")

    def version(self, name: str) -> int:
        """Of the experiment that the named run belongs to; 0 if there was none."""
        experiment = split_name(name)[0]
        return max(lock.version for lock in self.locks(experiment).values()) if experiment in self.names else 0

    def why(self, name: str) -> str:
        with suppress(InputError):  # the branch may be what repairs it
            return read_entry(self._declarations[name]).experiment.why
        return ""

    def has_same(self, relative: str) -> bool:
        """Whether the file is the same in the working tree, or is in neither."""
        return _content(self.snapshot.project.root / relative) == _content(self._live.root / relative)

    def has_other_results(self, name: str) -> bool:
        records = (f"results/{name}/{record}" for record in _RECORDS)
        return name in self.snapshot.results and not all(map(self.has_same, records))

    def table_changes(self) -> dict[str, ChangeKind]:
        old = {name for name in self.snapshot.files if name.startswith("registry/tables/") and "/." not in name}
        new = {path.relative_to(self._live.root).as_posix() for path in walk_files(self._live.tables)}
        return {
            name: "added" if name not in old else "removed" if name not in new else "changed"
            for name in sorted(old | new)
            if not self.has_same(name)
        }

    def settings(self) -> Settings:
        """The base's settings. Empty where they cannot be read, so that all of the branch's are shown."""
        with suppress(InputError):
            return load_settings(self.snapshot.project.settings_path)
        return Settings()


def added_waivers(old: Settings, new: Settings) -> list[Waiver]:
    return [waiver for waiver in new.declared.waivers if waiver not in old.declared.waivers]


def changed_thresholds(old: Settings, new: Settings) -> Iterator[ThresholdChange]:
    for rule in all_rules().values():
        before = old.thresholds(rule)
        for name, value in new.thresholds(rule).items():
            if value != before[name]:
                yield ThresholdChange(rule=rule.name, name=name, a=before[name], b=value)
