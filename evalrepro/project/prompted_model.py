"""Resolves a model whose config has a `soft_prompts` section."""

from __future__ import annotations

from dataclasses import replace

from msgspec import Struct, structs

from evalrepro.config.compose import Config
from evalrepro.config.model import resolve_model
from evalrepro.config.resolving import Resolving
from evalrepro.contract.library import KEYS, PROMPTS, Positive
from evalrepro.contract.model import Model
from evalrepro.contract.softprompts import FIX, Selection, SoftPrompts, leaks, source_task
from evalrepro.contract.spec import PinnedFile, identity
from evalrepro.errors import InputError, Location, at
from evalrepro.files.digests import digest_of_bytes
from evalrepro.files.typed import convert
from evalrepro.project.libraries import Library, open_library, without_soft_prompts
from evalrepro.project.resolve import locked_revisions
from evalrepro.tasks.resolve import ResolvedTasks


class _Section(Struct, kw_only=True, forbid_unknown_fields=True):
    library: str | None
    """None for no soft prompt, so that one sweep can hold both."""
    selection: Selection = "frequency"
    queries: Positive = 32
    neighbours: Positive = 10
    interpolated: Positive = 3
    seed: int | None = None
    """The experiment's `seed` unless given."""


def resolve_prompted_model(config: Config, tasks: ResolvedTasks, seed: int, resolving: Resolving) -> Model:
    """`config` is the model's.

    A library that is stale, altered or leaks is refused for running and locking. A check gets the contract as it
    would be now, and so reports those as findings.
    """
    section = config.section("soft_prompts")
    if not section.values:
        return resolve_model(without_soft_prompts(config), resolving)
    file, place = convert(section.values, _Section, "`soft_prompts`", section.locate), section.locate(["library"])
    if file.library is None:
        return resolve_model(without_soft_prompts(config), resolving)
    if not isinstance(library := resolving.cache.get(("library", file.library)), Library):
        library = resolving.cache["library", file.library] = open_library(file.library, config.tree, resolving, place)
    revisions = locked_revisions([library.recipe]) | dict(resolving.locked_revisions)
    model = resolve_model(without_soft_prompts(config), replace(resolving, locked_revisions=revisions))
    recipe = library.recipe
    sources = {name: source_task(recipe.datasets.get(name, name), task) for name, task in recipe.sources.items()}
    if resolving.may_fetch:
        _require_same_weights(model, library, place)
        for _, problem in leaks(sources, tasks.generation, tasks.scoring):
            raise InputError(f"split-leak: {problem}", place, FIX)
    encoder = recipe.encoder
    soft_prompts = SoftPrompts(
        library=library.name,
        recipe=identity(recipe),
        prompts=_pin(library, PROMPTS, resolving),
        keys=_pin(library, KEYS, resolving),
        encoder="@".join(filter(None, [encoder.weights.repo, encoder.weights.pin])) if encoder.weights else "",
        position=recipe.tuning.position,
        queries=file.queries,
        seed=seed if file.seed is None else file.seed,
        neighbours=file.neighbours,
        selection=file.selection,
        interpolated=file.interpolated if file.selection in ("interpolation", "both") else 1,
        sources=sources,
    )
    return structs.replace(model, soft_prompts=soft_prompts)


def _require_same_weights(model: Model, library: Library, place: Location | None) -> None:
    tuned = library.recipe.model
    if identity([model.weights, model.adapter]) != identity([tuned.weights, tuned.adapter]):
        raise InputError(
            f"the library `{library.name}` is for the weights of `{tuned.name}`, and `{model.name}` has others",
            place,
            f"run the model that it is for; or name this one in the library, and run `evalrepro tune {library.name}`",
        )


def _pin(library: Library, file: str, resolving: Resolving) -> PinnedFile:
    path = library.path(file)
    if library.record is None or (resolving.may_fetch and not library.is_tuned):
        state = "has changed since it was tuned" if library.record else "is not tuned yet"
        place = at(library.declaration) if library.declaration else None
        raise InputError(f"the library `{library.name}` {state}", place, f"run `evalrepro tune {library.name}`")
    recorded = library.record.digests.get(file, "")
    pinned = replace(resolving, locked_digests={path: recorded}).pin(path, digest_of_bytes, None)
    if resolving.may_fetch and pinned.digest != recorded:
        raise library.not_as_tuned(resolving.root, file)
    return pinned
