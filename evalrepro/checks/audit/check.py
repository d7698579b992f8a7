"""Verifies the working tree, and compares its registry with the merge base."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from functools import partial
from pathlib import Path, PurePosixPath

from evalrepro.checks.audit.base import Base, added_waivers, changed_thresholds
from evalrepro.checks.audit.experiments import Experiments
from evalrepro.checks.audit.published import check_published
from evalrepro.checks.audit.report import AuditReport
from evalrepro.checks.checker import Checker
from evalrepro.checks.locate import registered_name
from evalrepro.contract.spec import pinned_files
from evalrepro.errors import InputError, at
from evalrepro.findings.report import Report, noting_unreadable
from evalrepro.findings.rule import Seen, Skipped, record
from evalrepro.findings.settings import Settings
from evalrepro.findings.wording import listed
from evalrepro.project.dvc import keeps_outputs_in_dvc
from evalrepro.project.dvc_pins import Objects, Pin, read_pins
from evalrepro.project.layout import Project
from evalrepro.project.registry import Lock, by_experiment, split_name
from evalrepro.rules.integrity import checksum_mismatch
from evalrepro.rules.project import UNVERSIONED_CHANGE
from evalrepro.runs.reader import ReadOptions
from evalrepro.runs.scored import ScoredRun

_FIX = (
    "restore it with `git checkout` or `dvc checkout`; or, if it was made anew, pin it with `dvc repro` or `dvc commit`"
)


def _with_parents(path: str) -> list[str]:
    return [path, *(str(parent) for parent in PurePosixPath(path).parents if parent.name)]


def check_pins(project: Project, locks: Mapping[str, Lock], report: Report) -> None:
    """Check DVC's pins of the experiments' results and data, and not those of the user's other stages."""
    inputs = {part for lock in locks.values() for path in pinned_files(lock.contract) for part in _with_parents(path)}
    beside_results = (path.relative_to(project.root).as_posix() for path in project.results.glob("*/*.dvc"))
    experiments = {name: members[0] for name, members in by_experiment(locks).items()}
    dvc_files = [name for name in (f"{path}.dvc" for path in sorted(inputs)) if (project.root / name).is_file()]
    objects, pinned = Objects(project.root), set[str | None]()
    reported = {each.location.path for each in report.findings if each.rule == checksum_mismatch.name and each.location}
    for pin in read_pins(project.root, [*dvc_files, *beside_results]):
        parts = pin.path.split("/")
        name = parts[1] if parts[0] == "results" and len(parts) > 1 and parts[1] in experiments else None
        if name or pin.path in inputs:
            pinned.add(name)
            record(report, checksum_mismatch, _pin_mismatches(pin, objects, reported), name)
    if keeps_outputs_in_dvc(project) and (
        unpinned := [name for name in experiments if name not in pinned and (project.results / name).is_dir()]
    ):
        reason = f"DVC has no pins for the results of {listed(unpinned)}; `dvc repro` makes them"
        record(report, checksum_mismatch, [Skipped(reason)], None)


def _pin_mismatches(pin: Pin, objects: Objects, reported: set[str]) -> Iterator[Seen]:
    for name in objects.changed_files(pin):
        place = at(objects.project_root / name)
        if place.path not in reported:
            damage = ["its copy in DVC's cache is damaged too: delete that first"] * objects.is_damaged(pin.md5)
            evidence = [f"pinned as {pin.md5}", *damage]
            yield Seen(f"{name} is not what {pin.pinned_in} pins", _FIX, place, evidence=evidence)


def replaced_results(folder: Path) -> Seen:
    """The finding for new results under the name of an experiment that was removed."""
    return Seen(
        f"`{folder.name}` is no longer registered, but a table shows other results under its name",
        "register it again with a raised `version` and a `why`; or give the new results another name",
        at(folder),
    )


def audit(
    base: str,
    *,
    project: str | Path | None = None,
    strict: bool = False,
    allow: Collection[str] = (),
    metrics: Collection[str] = (),
    settings: str | Path | None = None,
    trust_code: bool = False,
    execute: bool = False,
) -> AuditReport:
    """Verify the working tree, check DVC's pins, and compare the registry with the merge base of `base` and HEAD.

    `project` is a folder of the project, by default the working directory. The other options are those of `verify`.
    """
    report = AuditReport(base=base)
    checker = Checker(
        report,
        strict=strict,
        allow=allow,
        metrics=metrics,
        settings=settings,
        options=ReadOptions(trust_code=trust_code, execute=execute),
    )
    with noting_unreadable(report):
        home = Project.around(Path(project or ""))
        if home is None:
            fix = "go to the folder that holds registry/, or run `evalrepro init`"
            raise InputError("there is no registry here", at(Path(project or "", "registry")), fix)
        earlier, loaded = None, checker.settings_for(home.root)
        with noting_unreadable(report):
            earlier = Base(home, base)
            checker.observer = partial(_check_unregistered, home, earlier, report)
        checker.check_registry(home)
        locks = checker.registry(home).fresh
        with noting_unreadable(report):
            check_pins(home, locks, report)
        if earlier:
            _compare_settings(earlier, loaded, checker, report)
            Experiments(home, earlier, locks, loaded, checker.options, checker.metrics, report).compare()
            checker.check_tables()
            check_published(home, earlier, checker.tables.filled.values(), report)
    checker.conclude()
    return report


def _compare_settings(base: Base, settings: Settings, checker: Checker, report: AuditReport) -> None:
    report.merge_base, report.tables, old = base.commit, base.table_changes(), base.settings()
    report.waivers_added = added_waivers(old, settings)
    checker.void_waivers = {each for each in report.waivers_added if each.rule == UNVERSIONED_CHANGE.name}
    report.thresholds_changed = list(changed_thresholds(old, settings))


def _check_unregistered(project: Project, base: Base, report: AuditReport, scored: ScoredRun) -> None:
    """Only a table can have brought in a run that is no longer registered."""
    name = project.name_of(scored.run.path)
    was_ours = name and split_name(name)[0] in base.names
    if name and was_ours and registered_name(scored.run.path) is None and base.has_other_results(name):
        record(report, UNVERSIONED_CHANGE, [replaced_results(scored.run.path)], name)
