"""`tune`: makes a declared library, unless it is up to date."""

from __future__ import annotations

from evalrepro.config.resolving import Resolving
from evalrepro.config.weights import locked_revisions
from evalrepro.engine.cache import folder_lock
from evalrepro.errors import InputError, at, require, suggest
from evalrepro.files.digests import digest_of_bytes
from evalrepro.models.library import KEYS, PROMPTS, RECORD, LibraryRecord
from evalrepro.project.layout import Project
from evalrepro.project.registry import read_locks
from evalrepro.project.softprompts import Library, declared_libraries, folder_of, open_library
from evalrepro.runs.store.records import write_stored


def tune_library(
    project: Project, name: str, *, device: str = "auto", force: bool = False, update: bool = False
) -> tuple[LibraryRecord, bool]:
    """The library's record, and whether it was made just now."""
    if name not in (declared := declared_libraries(project.root)):
        fix = suggest(name, declared) if declared else f"declare it in registry/libraries/{name}.yaml"
        raise InputError(f"no library is declared as `{name}`", fix=fix)
    folder = project.root / folder_of(name)
    resolving = Resolving(project.root, may_fetch=True, locked_revisions=locked_revisions(read_locks(project).values()))
    with folder_lock(project, folder):
        library = open_library(name, project.config_tree(), resolving, update=update)
        if library.record and library.is_tuned and not force:
            _require_intact(project, library, library.record)
            return library.record, False
        for module in ("torch", "transformers", "safetensors"):
            require(module, "hf", "tuning soft prompts")
        from evalrepro.engine.tuning_loop import write_library

        try:
            record = write_library(project, library.recipe, folder, device, restart=force)
        except InputError as error:
            raise error.placed(at(declared[name])) from None
        write_stored(folder / RECORD, record)
        return record, True


def _require_intact(project: Project, library: Library, record: LibraryRecord) -> None:
    """Tuning again unasked could take hours, and on other hardware would change every experiment's id."""
    for file in (PROMPTS, KEYS):
        path = project.root / library.path(file)
        if not path.is_file() or digest_of_bytes(path) != record.digests.get(file):
            raise library.not_as_tuned(project.root, file)
