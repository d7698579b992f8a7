"""Keeps raw outputs in DVC's cache. Each experiment's pins are one file, `results/NAME/outputs.dvc`.

DVC spends time on every output of every stage that it runs, and reads the stages before any can add to them. A
`.dvc` file has neither drawback, and two branches that add experiments change no file in common.
"""

from __future__ import annotations

import hashlib
import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from evalrepro.errors import InputError
from evalrepro.files.atomic import write_atomic
from evalrepro.files.digests import digest_of_text_file
from evalrepro.files.stored import read_stored
from evalrepro.files.text import read_text
from evalrepro.files.yamlfile import dump_yaml
from evalrepro.models.library import KEYS, PROMPTS
from evalrepro.project import dvc
from evalrepro.project.dvc_pins import Objects, Pin, file_matches, read_pins
from evalrepro.project.layout import Project
from evalrepro.runs.store import records
from evalrepro.runs.store.outputs import StoredOutputs

_LOG = logging.getLogger(__name__)

PINS = "outputs.dvc"
CACHED = (records.OUTPUTS, records.ITEM_SCORES, PROMPTS, KEYS)
"""The files that are too large for git."""


def pins_in(project: Project, folder: Path) -> list[Pin]:
    return read_pins(project.root, [(folder / PINS).relative_to(project.root).as_posix()], pipeline=False)


def _ignore(folder: Path, is_cached: bool) -> None:
    path = folder / ".gitignore"
    lines = read_text(path).splitlines() if path.is_file() else []
    names = sorted({file.name for file in folder.rglob("*") if file.name in CACHED} | (set(lines) & set(CACHED)))
    if kept := [line for line in lines if line.lstrip("/") not in CACHED] + (names if is_cached else []):
        write_atomic(path, "".join(f"{line}\n" for line in kept).encode())
    else:
        path.unlink(missing_ok=True)


def write_pins(folder: Path, pins: Mapping[Path, str]) -> bool:
    """`pins` gives each file's MD5. Says whether they changed."""
    if not pins:
        (folder / PINS).unlink(missing_ok=True)
        return False
    outs = [{"md5": md5, "hash": "md5", "path": path.relative_to(folder).as_posix()} for path, md5 in pins.items()]
    return write_atomic(folder / PINS, dump_yaml({"outs": sorted(outs, key=lambda out: out["path"])}).encode())


def _is_as_written(file: Path) -> bool:
    """An edited file keeps its old pin, so that `dvc checkout` can bring the right one back."""
    if file.name == records.OUTPUTS:
        stored = StoredOutputs.peek(file.parent)
        return stored is not None and stored.is_intact
    if file.name == records.ITEM_SCORES:
        try:
            record = read_stored(file.parent / records.SCORING, records.ScoringRecord)
        except InputError:
            return False
        return record.item_scores_digest == digest_of_text_file(file)
    return True


def _current_pins(project: Project, folder: Path) -> dict[Path, str]:
    """A file that is only not pulled keeps its pin too. Its record, which git holds, shows that it is still wanted."""
    pins = {project.root / pin.path: pin.md5 for pin in pins_in(project, folder)}
    pins = {file: md5 for file, md5 in pins.items() if any(file.parent.glob("*.json"))}
    for file in (file for file in folder.rglob("*") if file.name in CACHED):
        if not (file in pins and file_matches(file, pins[file])) and _is_as_written(file):
            with file.open("rb") as opened:
                pins[file] = hashlib.file_digest(opened, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()
    return pins


def pin(project: Project, folders: Iterable[Path]) -> None:
    """Pin the large files in these folders of experiments or libraries, and put the new ones into DVC's cache."""
    if not (dvc.is_installed() and dvc.dvc_root(project.root)):
        return
    cached, objects, uncommitted = dvc.keeps_outputs_in_dvc(project), Objects(project.root), []
    of_stage = dvc.stage_outputs(project, dvc.STAGE)
    for folder in filter(Path.is_dir, folders):
        _ignore(folder, cached)
        pins = _current_pins(project, folder) if cached else {}
        pins = {file: md5 for file, md5 in pins.items() if file not in of_stage}
        before = {project.root / each.path: each.md5 for each in pins_in(project, folder)}
        new = [file for file, md5 in pins.items() if before.get(file) != md5 or not objects.has(md5)]
        new = [file for file in new if file_matches(file, pins[file])]
        if pins != before:
            write_pins(folder, pins)
        # Given a whole `.dvc` file, DVC would take in an edited file as well, and miss one that is not pulled.
        is_sound = new and all(file_matches(file, md5) for file, md5 in pins.items())
        uncommitted += [folder / PINS] if is_sound else new
    for batch in _batches(project, uncommitted):
        dvc.call_dvc(project.root, "commit", "--force", "--", *batch)


def pull_missing(project: Project, folders: Iterable[Path]) -> None:
    """Outputs that DVC holds are fetched, as making them again costs more and may not give the same."""
    pinned = (project.root / each.path for folder in folders for each in pins_in(project, folder))
    missing = [file for file in pinned if not file.exists() and any(file.parent.glob("*.json"))]
    for batch in _batches(project, missing if dvc.is_installed() and dvc.dvc_root(project.root) else []):
        try:
            dvc.call_dvc(project.root, "pull", "--", *batch)
        except InputError:
            _LOG.warning("DVC could not bring back all of the pinned outputs, so the others are made again")


_BATCH = 400
"""Keeps a command line within every system's limit."""


def _batches(project: Project, files: list[Path]) -> Iterator[list[str]]:
    for start in range(0, len(files), _BATCH):
        yield [file.relative_to(project.root).as_posix() for file in files[start : start + _BATCH]]
