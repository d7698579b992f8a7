"""A task's generation half, in canonical form: what has no meaning is left at its default."""

from __future__ import annotations

import re
from itertools import islice

from evalrepro.contract.resolving import Resolving
from evalrepro.contract.task import DataSource, Decoding, Prompt, Shots, TaskGeneration
from evalrepro.errors import InputError, suggest
from evalrepro.files.tabular import Row, iter_rows
from evalrepro.sandbox.templates import compile_template
from evalrepro.tasks.data import digest_of_rows
from evalrepro.tasks.fields import field_value
from evalrepro.tasks.schema import Draft, Positive, Section, ShotsGroup, TaskFile

_PLAIN_FIELD = re.compile(r"\{\{\s*([\w.]+)\s*\}\}")


class Settings(Section, frozen=True):
    """What an experiment sets for all its tasks."""

    shots: ShotsGroup = ShotsGroup()
    limit: Positive | None = None
    seed: int = 0


def _template(source: object) -> str:
    """Spacing inside `{{ name }}` means nothing. Templates with more in them stay as written."""
    text = str(source)
    return text if re.search(r"\{[{%#]", _PLAIN_FIELD.sub("", text)) else _PLAIN_FIELD.sub(r"{{ \1 }}", text)


def _prompt(draft: Draft, file: TaskFile, shot_count: int) -> Prompt:
    if file.output_type == "multiple_choice" and not file.doc_to_choice:
        raise draft.error("is multiple choice but has no choices", ["output_type"], "add `doc_to_choice`")
    if file.doc_to_target is None and (shot_count or file.output_type != "generate_until"):
        needed_for = "its demonstrations" if shot_count else "likelihoods"
        raise draft.error(f"has no target, which {needed_for} need", [], "add `doc_to_target`")
    choices = file.doc_to_choice
    delimits_targets = shot_count or file.output_type == "multiple_choice"
    return Prompt(
        text=_template(file.doc_to_text),
        target=None if file.doc_to_target is None else _template(file.doc_to_target),
        choices=tuple(choices) if isinstance(choices, list) else choices and _template(choices),
        description=_template(file.description),
        target_delimiter=file.target_delimiter if delimits_targets else " ",
        fewshot_delimiter=file.fewshot_delimiter if shot_count or file.description else "\n\n",
    )


def _decoding(file: TaskFile, seed: int) -> Decoding:
    if file.output_type != "generate_until":
        return Decoding()
    given = file.generation_kwargs
    until = given.until
    if until is None:  # as in lm-eval, except that an open prompt has no next demonstration to stop at
        until = [] if file.doc_to_target is None else [file.fewshot_delimiter]
    stops = tuple(sorted({until} - {""} if isinstance(until, str) else set(until) - {""}))
    temperature = float(bool(given.do_sample)) if given.temperature is None else given.temperature
    if given.do_sample is False or not temperature:
        return Decoding(given.max_gen_toks, stops, repeats=file.repeats)
    return Decoding(given.max_gen_toks, stops, temperature, given.top_p, given.top_k, file.repeats, seed)


def _source(draft: Draft, file: TaskFile, key: str, resolving: Resolving) -> DataSource:
    try:
        pinned = resolving.pin(getattr(file.data, key), digest_of_rows, None)
    except InputError as error:
        raise error.placed(draft.locate(["data", key])) from None
    return DataSource(pinned, file.data.id_column, file.data.cluster_column if key == "test" else None)


def _shots(draft: Draft, file: TaskFile, group: ShotsGroup, data: DataSource, resolving: Resolving) -> Shots:
    count = file.num_fewshot if group.count is None else group.count
    if not count:
        return Shots()
    sampler = group.sampler or file.fewshot_config.sampler or Shots().sampler
    seeds = () if sampler == "first_n" else (group.seed, file.fewshot_config.seed)
    pool = _source(draft, file, "shots", resolving) if file.data.shots else None
    return Shots(
        count,
        "lm_eval" if sampler == "default" else sampler,
        next((seed for seed in seeds if seed is not None), Shots().seed),
        None if pool and pool.file.digest == data.file.digest else pool,
    )


def _first_row(source: DataSource, resolving: Resolving) -> Row | None:
    """None where the file is empty, or known only from its lock."""
    key, path = ("first row", source.file.path), resolving.root / source.file.path
    if key not in resolving.cache:
        resolving.cache[key] = list(islice(iter_rows(path), 1)) if path.exists() else []
    rows = resolving.cache[key]
    return rows[0] if isinstance(rows, list) and rows else None


def _try_fields(draft: Draft, file: TaskFile, task: TaskGeneration, resolving: Resolving) -> None:
    """Try the templates on one row, so that a mistake in them is shown in the task's file."""
    row, prompt = _first_row(task.data, resolving), task.prompt
    fields = {"doc_to_text": prompt.text, "doc_to_target": prompt.target, "doc_to_choice": prompt.choices}
    for key, source in (fields | {"description": prompt.description}).items():
        try:
            if isinstance(source, str) and "{" in source:
                compile_template(source)
            if isinstance(source, str) and row and (key in fields or "{" in source):
                field_value(source, row.values)
        except InputError as error:
            where = f" on {task.data.file.path}:{row.line}" if row else ""
            raise draft.error(f"cannot fill `{key}`{where}: {error.message}", [key], error.fix or "") from None
    for column in file.slices:
        if row and column not in row.values:
            raise draft.error(f"has no column `{column}` to slice by", ["slices"], suggest(column, row.values))


def resolve_generation(draft: Draft, file: TaskFile, settings: Settings, resolving: Resolving) -> TaskGeneration:
    data = _source(draft, file, "test", resolving)
    shots = _shots(draft, file, settings.shots, data, resolving)
    task = TaskGeneration(
        file.output_type,
        data,
        _prompt(draft, file, shots.count),
        shots,
        _decoding(file, settings.seed),
        settings.limit or file.limit,
        "refuse" if file.overflow == "drop_shots" and not shots.count else file.overflow,
    )
    _try_fields(draft, file, task, resolving)
    return task
