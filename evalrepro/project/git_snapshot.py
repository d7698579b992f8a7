"""A project's registry and results as they were at a commit, unpacked into a temporary folder."""

from __future__ import annotations

import os
import shutil
import tempfile
import weakref
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from evalrepro.errors import InputError, Location, shown_path, suggest
from evalrepro.files.text import inside
from evalrepro.project.dvc_pins import Objects, Pin, file_matches, read_pins
from evalrepro.project.git import Git, repository_root
from evalrepro.project.layout import Project, run_names
from evalrepro.project.registry import SourceRun
from evalrepro.runs.reader import read_one_run
from evalrepro.runs.run import Run

_PIPELINE = ("dvc.yaml", "dvc.lock")
_PARTS = ("registry", "results", *_PIPELINE)
_FETCH = "get them with `dvc fetch --all-commits`"


class Snapshot:
    """Files are unpacked as they are asked for. Messages call them `LABEL:PATH`, as git would."""

    def __init__(self, project: Project, commit: str, label: str) -> None:
        self.label, self._commit = label, commit
        self._live, self._git, self._cache = project, Git(project.root), Objects(project.root)
        self._top = repository_root(project.root) or project.root
        self.files = self._git.files(commit, *_PARTS)
        if not any(name.startswith("registry/") for name in self.files):
            self.files = self._files_before_a_move() or self.files
        self.project = Project(Path(tempfile.mkdtemp(prefix="evalrepro-")))
        self._unpacked: set[str] = set()
        weakref.finalize(self, shutil.rmtree, self.project.root, ignore_errors=True)

    @cached_property
    def repository(self) -> dict[Path, str]:
        """The blob of each of the commit's files, by its path in the working tree."""
        return {self._top / name: blob for name, blob in Git(self._top).files(self._commit).items()}

    def _files_before_a_move(self) -> dict[str, str]:
        """Those of the project that is gone from its place, and has most of this one's experiments."""
        entries = [path for path in self.repository if path.parent.match("registry/experiments")]
        gone = [path for path in entries if not path.parent.is_dir()]
        roots = Counter(path.parents[2] for path in gone if (self._live.experiments / path.name).is_file())
        if not (roots := roots or Counter(path.parents[2] for path in gone)):
            return {}
        root = roots.most_common(1)[0][0]
        inner = {path.relative_to(root): blob for path, blob in self.repository.items() if path.is_relative_to(root)}
        return {path.as_posix(): blob for path, blob in inner.items() if path.parts[0] in _PARTS}

    def unpack(self, names: Iterable[str]) -> None:
        """Unpack the named files, passing over those that the commit lacks."""
        new = [name for name in names if name in self.files and name not in self._unpacked]
        self._git.write_blobs([(self.files[name], inside(self.project.root, name)) for name in new])
        self._unpacked.update(new)

    def versions_of(self, files: Sequence[Path]) -> dict[Path, Path]:
        """For any files of the working tree, in the project or not: copies of those that the commit has."""
        blobs = self.repository if files else {}
        copies = {file: self.project.root / "blobs" / blobs[file] for file in files if file in blobs}
        self._git.write_blobs([(blobs[file], copy) for file, copy in copies.items()])
        return copies

    @cached_property
    def results(self) -> dict[str, list[str]]:
        """The files that git holds of each run, by its name."""
        files = [name.removeprefix("results/") for name in self.files if name.startswith("results/")]
        runs: dict[str, list[str]] = {name: [] for name in run_names(files)}
        for file in files:
            if run := next((name for name in map(str, PurePosixPath(file).parents) if name in runs), None):
                runs[run].append(f"results/{file}")
        return runs

    @cached_property
    def _pins(self) -> list[Pin]:
        dvc_files = [name for name in self.files if name.endswith(".dvc")]
        self.unpack([*_PIPELINE, *dvc_files])
        return read_pins(self.project.root, dvc_files)

    def run(self, name: str) -> Run:
        """The named run. Where its raw outputs are neither in git nor in DVC's cache, it has only its claims."""
        with self.naming_files():
            if name not in self.results:
                raise InputError(f"{self.label} has no results of `{name}`", fix=suggest(name, self.results))
            self.unpack(self.results[name])
            pins = [pin for pin in self._pins if pin.path.startswith(f"results/{name}/") and pin.path not in self.files]
            lacking = [problem for pin in pins if (problem := self._restore(pin))]
            run = read_one_run(self.project.results / name)
        self._rename(run, name, lacking[0] if lacking else None)
        return run

    def logs(self, logged: SourceRun) -> Run:
        """A run that was registered where it lay. Raises `InputError` unless the commit holds all of its files."""
        files = {self._live.root / name: name for name in logged.files}
        copies = self.versions_of([Path(os.path.normpath(file)) for file in files])
        if len(copies) < len(files):
            raise InputError(f"{self.label} does not hold {logged.path}")
        home = self.project.root / "logs"
        for file, copy in copies.items():
            (target := home / file.relative_to(self._top)).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(copy, target)
        entry = Path(os.path.normpath(self._live.root / logged.path)).relative_to(self._top)
        run = read_one_run(home / entry, selector=logged.selector)
        self._rename(run, logged.path, None)
        return run

    def _restore(self, pin: Pin) -> str | None:
        """Copy in bytes that give the pin, from the working tree or DVC. Returns why that could not be done."""
        files, live = self._cache.files_of(pin), self._live.root / pin.path
        if files is None and live.is_dir() and not self._cache.changed_files(pin):
            shutil.copytree(live, inside(self.project.root, pin.path), dirs_exist_ok=True)
            return None
        sources = {name: self._source(name, md5) for name, md5 in (files or {}).items()}
        if files is None or not all(sources.values()):
            is_damaged = any(map(self._cache.is_damaged, (files or {}).values()))
            state = "are damaged in DVC's cache; delete that object and" if is_damaged else "are not in DVC's cache;"
            return f"the raw outputs at {self.label} {state} {_FETCH}"
        for name, source in sources.items():
            target = inside(self.project.root, name)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(str(source), target)
        return None

    def _source(self, name: str, md5: str) -> Path | None:
        return self._live.root / name if file_matches(self._live.root / name, md5) else self._cache.find(md5)

    def _shown(self, text: str) -> str:
        return text.replace(f"{shown_path(self.project.root)}/", f"{self.label}:")

    def _place(self, location: Location | None) -> Location | None:
        return location and Location(self._shown(location.path), location.line)

    @contextmanager
    def naming_files(self) -> Iterator[None]:
        """An error inside names the commit, not the temporary folder."""
        try:
            yield
        except InputError as error:
            fix = error.fix and self._shown(error.fix)
            raise InputError(self._shown(error.message), self._place(error.location), fix) from None

    def _rename(self, run: Run, name: str, absent: str | None) -> None:
        run.name = f"{self.label}:{name}"
        for task in run.tasks:
            task.source, task.config = self._place(task.source), self._place(task.config)
            task.absent = task.absent and (absent or f"the raw outputs are not committed at {self.label}")
        for claim in run.claims:
            claim.location = self._place(claim.location)
            claim.reason = (absent if not run.tasks else None) or (claim.reason and self._shown(claim.reason))
        run.defects = [replace(defect, location=self._place(defect.location)) for defect in run.defects]


def run_at(project: Project, ref: str, name: str) -> Run:
    """The results of the experiment `name` at a git revision."""
    snapshot = Snapshot(project, Git(project.root).commit(ref), ref)
    run = snapshot.run(name)
    weakref.finalize(run, lambda kept: None, snapshot)  # its files last as long as the run does
    return run
