"""Pins a model's weights: a folder by its digest, or a hub repository by its commit."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path

from evalrepro.config.resolving import Resolving
from evalrepro.contract.model import Weights
from evalrepro.contract.spec import parts_of
from evalrepro.errors import InputError, Location, require
from evalrepro.files.digests import digest_of_weights

HUB_NAME = re.compile(r"(?:\w[\w.-]*/)?\w[\w.-]*", re.ASCII)
_COMMIT = re.compile(r"[0-9a-fA-F]{40}")


def resolve_weights(
    source: str, revision: str | None, resolving: Resolving, place: Location | None, config_file: str = "config.json"
) -> Weights:
    """A folder pinned by its digest, or a hub repository pinned by its commit."""
    relative = resolving.relative(source)
    path = resolving.root / relative
    is_known = relative in resolving.locked_digests or resolving.output_holding(relative)
    if path.exists() or is_known or not HUB_NAME.fullmatch(source):
        if path.exists() and not (path / config_file).is_file():
            fix = "name the folder that `save_pretrained` wrote"
            raise InputError(f"`{relative}` is not a folder with a {config_file}", place, fix)
        # A revision, perhaps inherited from another config, says nothing about a folder.
        return Weights(folder=resolving.pin(source, digest_of_weights, place))
    if revision and _COMMIT.fullmatch(revision):
        return Weights(source, revision.lower())
    branch = revision or "main"
    key = f"{source}@{branch}"
    if key in resolving.locked_revisions:
        return Weights(source, resolving.locked_revisions[key], branch=branch)
    if not resolving.may_fetch:
        raise InputError(f"no lock holds the commit of `{key}`", place, "run `evalrepro lock`")
    if ("commit", key) not in resolving.cache:
        resolving.cache["commit", key] = _commit_on_hub(source, branch, config_file, place)
    return Weights(source, str(resolving.cache["commit", key]), branch=branch)


def _commit_on_hub(repo: str, branch: str, config_file: str, place: Location | None) -> str:
    """Without a network, this is the commit that the branch had when it was last downloaded."""
    require("huggingface_hub", "hf", f"finding the commit of `{repo}`")
    from huggingface_hub import errors, hf_hub_download, utils

    utils.disable_progress_bars()
    utils.logging.set_verbosity_error()
    try:
        return Path(hf_hub_download(repo, config_file, revision=branch)).parent.name
    except errors.RevisionNotFoundError:
        raise InputError(f"`{repo}` has no revision `{branch}`", place, "give a branch, a tag or a commit") from None
    except (OSError, ValueError, errors.EntryNotFoundError):
        message = f"`{repo}` is no folder of the project, and its {config_file} could not be fetched from the hub"
        fix = "check the name and the network; for a gated or private model, run `hf auth login`"
        raise InputError(message, place, fix) from None


def locked_revisions(sources: Iterable[object]) -> dict[str, str]:
    """The commit that each `repository@branch` was resolved to. Later sources win."""
    found = (weights for source in sources for weights in parts_of(source, Weights))
    return {f"{w.repo}@{w.branch}": w.revision for w in found if w.branch and w.revision}
