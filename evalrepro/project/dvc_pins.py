"""DVC's pins and cached objects, read without DVC, which does not check them against the bytes."""

from __future__ import annotations

import configparser
import hashlib
import itertools
import json
import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import platformdirs
from pathspec import GitIgnoreSpec

from evalrepro.errors import InputError, at
from evalrepro.files.text import open_raw, read_text
from evalrepro.files.yamlfile import read_yaml
from evalrepro.project.dvc import dvc_root

_MD5 = re.compile(r"[0-9a-f]{32}(?:\.dir)?")
_CHUNK_BYTES = 2**20
_MAX_MATRIX = 100_000
_LineEnds = Callable[[bytes], bytes]
_LINE_ENDS: tuple[_LineEnds, ...] = (
    lambda data: data,
    lambda data: data.replace(b"\r\n", b"\n"),
    lambda data: data.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"),
)
"""A file may have been pinned on one system and checked out on another. DVC 2 also hashed CRLF as LF."""


@dataclass(frozen=True)
class Pin:
    path: str
    """From the project's root."""
    md5: str
    """It ends in `.dir` for a folder."""
    pinned_in: str

    @property
    def is_folder(self) -> bool:
        return self.md5.endswith(".dir")


def _mapping(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}


def _document(path: Path) -> dict[Any, Any]:
    try:
        return _mapping(read_yaml(path, numbers_as_text=True)) if path.is_file() else {}
    except InputError as error:
        raise InputError(error.message, error.location, "restore the file, or resolve its merge conflict") from None


def _outs(stage: object, folder: str, pinned_in: str) -> Iterator[Pin]:
    outs = _mapping(stage).get("outs")
    for out in map(_mapping, outs if isinstance(outs, list) else []):
        if "path" in out and _MD5.fullmatch(str(out.get("md5"))):
            yield Pin(posixpath.normpath(posixpath.join(folder, str(out["path"]))), out["md5"], pinned_in)


def _working_folder(definition: dict[Any, Any], member: str) -> str:
    """A stage's `wdir`. Under `foreach` and `matrix` it may name the values that the stage's name ends in."""
    each, matrix = definition.get("foreach"), _mapping(definition.get("matrix"))
    item: Any = _mapping(each).get(member, member)
    if isinstance(each, list) and member.isdecimal() and any(isinstance(entry, dict) for entry in each):
        item = each[int(member)] if int(member) < len(each) else member
    if matrix:
        combinations = itertools.product(*(values if isinstance(values, list) else [] for values in matrix.values()))
        named = (
            values for values in itertools.islice(combinations, _MAX_MATRIX) if "-".join(map(str, values)) == member
        )
        item = dict(zip(matrix, next(named, ()), strict=False))
    values = {"key": member, "item": item} | {f"item.{key}": value for key, value in _mapping(item).items()}
    folder = str(_mapping(definition.get("do", definition)).get("wdir", "."))
    return re.sub(r"\$\{\s*([\w.-]+)\s*\}", lambda found: str(values.get(found[1], found[0])), folder)


def read_pins(root: Path, dvc_files: Iterable[str], *, pipeline: bool = True) -> list[Pin]:
    """The pins of the pipeline in `root`, and of those `.dvc` files. `dvc.lock` also keeps removed stages."""
    declared, pins = _mapping(_document(root / "dvc.yaml").get("stages")) if pipeline else {}, list[Pin]()
    for name, stage in _mapping(_document(root / "dvc.lock").get("stages")).items() if declared else ():
        if definition := _mapping(declared.get(str(name).partition("@")[0])):
            pins += _outs(stage, _working_folder(definition, str(name).partition("@")[2]), "dvc.lock")
    for name in dvc_files:
        pins += _outs(_document(root / name), posixpath.dirname(name), name)
    return pins


def _md5(path: Path, line_ends: _LineEnds) -> str:
    digest = hashlib.md5(usedforsecurity=False)
    with open_raw(path) as file:
        # A chunk runs on to the end of its line, so that no CRLF is cut in two.
        while chunk := file.read(_CHUNK_BYTES) + file.readline(_CHUNK_BYTES):
            digest.update(line_ends(chunk))
    return digest.hexdigest()


def file_matches(path: Path, md5: str) -> bool:
    return path.is_file() and any(_md5(path, line_ends) == md5 for line_ends in _LINE_ENDS)


def _ignore_file(folder: Path) -> list[tuple[Path, GitIgnoreSpec]]:
    path = folder / ".dvcignore"
    return [(folder, GitIgnoreSpec.from_lines(read_text(path).splitlines()))] if path.is_file() else []


def tracked_files(folder: Path) -> list[str]:
    """The files that DVC would pin in `folder`: all but those that a `.dvcignore` at or above it names."""
    top = dvc_root(folder) or folder
    specs = [spec for above in reversed(folder.parents) if above.is_relative_to(top) for spec in _ignore_file(above)]
    specs += _ignore_file(folder)

    def is_ignored(path: Path) -> bool:
        said = [spec.check_file(path.relative_to(base).as_posix()).include for base, spec in specs]
        return next((verdict for verdict in reversed(said) if verdict is not None), False)

    paths = (path for path in folder.rglob("*") if path.is_file() and not is_ignored(path))
    names = (path.relative_to(folder) for path in paths)
    return sorted(name.as_posix() for name in names if {".git", ".hg", ".dvc"}.isdisjoint(name.parts))


def _folder_matches(folder: Path, md5: str) -> bool:
    names = tracked_files(folder)
    for line_ends in _LINE_ENDS:
        entries = [{"md5": _md5(folder / name, line_ends), "relpath": name} for name in names]
        listing = json.dumps(entries, sort_keys=True).encode()
        if f"{hashlib.md5(listing, usedforsecurity=False).hexdigest()}.dir" == md5:
            return True
    return False


def _config_files(dvc_folder: Path) -> list[Path]:
    """In rising order of precedence, as in DVC."""
    system = os.environ.get("DVC_SYSTEM_CONFIG_DIR") or platformdirs.site_config_dir("dvc", "iterative")
    user = os.environ.get("DVC_GLOBAL_CONFIG_DIR") or platformdirs.user_config_dir("dvc", "iterative")
    return [Path(system, "config"), Path(user, "config"), dvc_folder / "config", dvc_folder / "config.local"]


@dataclass(frozen=True)
class Objects:
    """DVC's cache, and the remotes that are folders."""

    project_root: Path

    @cached_property
    def _stores(self) -> list[Path]:
        root = dvc_root(self.project_root)
        if root is None:
            return []
        stores = [root / ".dvc" / "cache"]
        for path in _config_files(root / ".dvc"):
            config = configparser.ConfigParser(interpolation=None, strict=False)
            with suppress(InputError, configparser.Error):  # then only the other files' stores are looked in
                config.read_string("\n".join(map(str.strip, read_text(path).splitlines())))
            places = [config[section].get("dir" if section == "cache" else "url", "") for section in config.sections()]
            named = [place.strip("'\"") for place in places if place and "://" not in place]
            stores += [path.parent / Path(place).expanduser() for place in named]
        return stores

    def _copies(self, md5: str) -> list[Path]:
        layouts = (store / part / md5[:2] / md5[2:] for store in self._stores for part in ("files/md5", ""))
        return [path for path in layouts if path.is_file()]

    def find(self, md5: str) -> Path | None:
        """The path of an intact object with this MD5."""
        return next((path for path in self._copies(md5) if file_matches(path, md5.removesuffix(".dir"))), None)

    def has(self, md5: str) -> bool:
        return bool(self._copies(md5))

    def is_damaged(self, md5: str) -> bool:
        return bool(self._copies(md5)) and not self.find(md5)

    def files_of(self, pin: Pin) -> dict[str, str] | None:
        """The MD5 of each file that the pin covers. None for a folder whose listing is not at hand."""
        if not pin.is_folder:
            return {pin.path: pin.md5}
        if (listing := self.find(pin.md5)) is None:
            return None
        try:
            files = {f"{pin.path}/{entry['relpath']}": entry["md5"] for entry in json.loads(read_text(listing))}
            return {name: md5 for name, md5 in files.items() if _MD5.fullmatch(md5)}
        except (ValueError, LookupError, TypeError):
            raise InputError("this is not DVC's listing of a folder", at(listing), "run `dvc commit` again") from None

    def changed_files(self, pin: Pin) -> list[str]:
        """The files that have other bytes than their pin, or were added. One that is not pulled does not count."""
        if (files := self.files_of(pin)) is None:
            folder = self.project_root / pin.path
            return [pin.path] if folder.is_dir() and not _folder_matches(folder, pin.md5) else []
        here = {name: self.project_root / name for name in files}
        changed = [name for name, path in here.items() if path.is_file() and not file_matches(path, files[name])]
        present = tracked_files(self.project_root / pin.path) if pin.is_folder else []
        return changed + [name for name in (f"{pin.path}/{each}" for each in present) if name not in files]
