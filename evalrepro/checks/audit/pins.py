"""Checks DVC's pins against the bytes in the working tree."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from evalrepro.checks.report import Report
from evalrepro.checks.rule import Seen, Skipped, record
from evalrepro.checks.rules.integrity import checksum_mismatch
from evalrepro.checks.wording import listed
from evalrepro.contract.spec import pinned_files
from evalrepro.errors import at
from evalrepro.project.dvc_pins import Objects, Pin, read_pins
from evalrepro.project.layout import Project
from evalrepro.project.registry import Lock

_FIX = (
    "restore it with `git checkout` or `dvc checkout`; or, if it was made anew, pin it with `dvc repro` or `dvc commit`"
)


def _with_parents(path: str) -> list[str]:
    return [path, *(str(parent) for parent in PurePosixPath(path).parents if parent.name)]


def check_pins(project: Project, locks: Mapping[str, Lock], report: Report) -> None:
    """Those of the experiments' results and data. The pins of the user's other stages are not ours to judge."""
    inputs = {part for lock in locks.values() for path in pinned_files(lock.contract) for part in _with_parents(path)}
    beside_results = (path.relative_to(project.root).as_posix() for path in project.results.glob("*/*.dvc"))
    dvc_files = [name for name in (f"{path}.dvc" for path in sorted(inputs)) if (project.root / name).is_file()]
    objects, pinned = Objects(project.root), set[str | None]()
    reported = {each.location.path for each in report.findings if each.rule == checksum_mismatch.name and each.location}
    for pin in read_pins(project.root, [*dvc_files, *beside_results]):
        parts = pin.path.split("/")
        name = parts[1] if parts[0] == "results" and len(parts) > 1 and parts[1] in locks else None
        if name or pin.path in inputs:
            pinned.add(name)
            record(report, checksum_mismatch, _departures(pin, objects, reported), name)
    if unpinned := [name for name in locks if name not in pinned and (project.results / name).is_dir()]:
        reason = f"DVC has no pins for the results of {listed(unpinned)}; `dvc repro` makes them"
        record(report, checksum_mismatch, [Skipped(reason)], None)


def _departures(pin: Pin, objects: Objects, reported: set[str]) -> Iterator[Seen]:
    for name in objects.departures(pin):
        place = at(objects.project_root / name)
        if place.path not in reported:
            damage = ["its copy in DVC's cache is damaged too: delete that first"] * objects.is_damaged(pin.md5)
            evidence = [f"pinned as {pin.md5}", *damage]
            yield Seen(f"{name} is not what {pin.pinned_in} pins", _FIX, place, evidence=evidence)
