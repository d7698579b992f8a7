"""Saves a split of a hub data set as a file of the project, which is then pinned like any other."""

from __future__ import annotations

import json
import re
from pathlib import Path

from evalrepro.contract.resolving import Resolving
from evalrepro.errors import InputError, require
from evalrepro.files.atomic import atomic_writer
from evalrepro.tasks.schema import Data

_COMMIT = re.compile(r"[0-9a-f]{40}")
_LOCAL_COPY = "check the name and the network, or read a local copy with task.data.folder=PATH"


def _file_name(text: str) -> str:
    return re.sub(r"[^\w.-]", "_", text.replace("/", "--")).lstrip(".")


def _commit_on_hub(repo: str, revision: str) -> str:
    hub = require("huggingface_hub", "hub", f"finding the commit of `{repo}`")
    try:
        return str(hub.dataset_info(repo, revision=revision).sha)
    except Exception as error:  # its HTTP client's errors share no base with its own
        raise InputError(
            f"`{repo}` at `{revision}` was not found on the hub: {_gist(error)}", fix=_LOCAL_COPY
        ) from None


def _gist(error: Exception) -> str:
    return str(error).strip().partition("\n")[0] or type(error).__name__


def _commit(repo: str, revision: str, folder: str, resolving: Resolving) -> str | None:
    """A branch keeps the commit under which it was first saved."""
    if _COMMIT.fullmatch(revision):
        return revision
    prefix = f"{folder}/{_file_name(revision)}@"
    saved = sorted(f"{folder}/{path.name}" for path in (resolving.root / folder).glob("*@*"))
    known = (path[len(prefix) :][:40] for path in [*resolving.locked_digests, *saved] if path.startswith(prefix))
    return next(known, None) or (_commit_on_hub(repo, revision) if resolving.may_fetch else None)


def _download(repo: str, config: str | None, split: str, commit: str, path: Path) -> None:
    datasets = require("datasets", "hub", f"fetching `{repo}`")
    try:
        rows = datasets.load_dataset(repo, config, split=split, revision=commit)
    except Exception as error:  # likewise
        raise InputError(f"`{repo}` could not be fetched from the hub: {_gist(error)}", fix=_LOCAL_COPY) from None
    with atomic_writer(path) as file:
        for row in rows:
            try:
                file.write(json.dumps(row, ensure_ascii=False).encode() + b"\n")
            except (TypeError, UnicodeError) as error:
                message = f"`{repo}` holds values that JSON cannot: {error}"
                raise InputError(message, fix="save its text columns as a file, and name that") from None


def saved_split(data: Data, repo: str, split: str, resolving: Resolving) -> str:
    """The path of the split's file. The commit is part of it, so the lock records that too."""
    folder = f"data/hub/{_file_name(repo)}"
    if commit := _commit(repo, data.revision, folder, resolving):
        version = commit if commit == data.revision else f"{_file_name(data.revision)}@{commit}"
        relative = f"{folder}/{version}/{_file_name(data.config or 'default')}-{_file_name(split)}.jsonl"
        if resolving.may_fetch and not (resolving.root / relative).exists():
            _download(repo, data.config, split, commit, resolving.root / relative)
        if (resolving.root / relative).exists() or relative in resolving.locked_digests:
            return relative
    raise InputError(f"the split `{split}` of `{repo}` has not been fetched", fix="run `evalrepro lock`")
