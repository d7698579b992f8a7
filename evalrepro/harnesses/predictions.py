"""Plain predictions: rows with an output and a target. The `--*-column` flags write a description of them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from evalrepro.descriptions.expressions import quoted_name, quoted_text
from evalrepro.descriptions.inference.infer import infer, sketch
from evalrepro.descriptions.reading import Reading
from evalrepro.descriptions.schema import Declares, Description, Fields, Rows
from evalrepro.descriptions.sources import Files
from evalrepro.errors import InputError, at
from evalrepro.files.packed import plain_name
from evalrepro.files.tabular import Row, iter_rows
from evalrepro.runs.folders import DATA_SUFFIXES
from evalrepro.runs.reader import COLUMN_ROLES, Candidate, Reader, ReadOptions, register_reader
from evalrepro.runs.run import Items, Run

_FIXED_COLUMNS = ("repeat", "finish_reason")
_SHEETS = (".csv", ".tsv", ".xlsx")
_TOTAL = re.compile(r"\W*(?:(?:grand )?totals?|sum|mean|average|avg|overall)\W*", re.IGNORECASE)


def _is_table(path: Path) -> bool:
    return plain_name(path).suffix.lower() in DATA_SUFFIXES


def _first_row(path: Path, columns: Sequence[str]) -> Row | None:
    return next(islice(iter_rows(path, columns), 1), None)


def _has_columns(path: Path, *columns: str) -> bool:
    try:
        row = _first_row(path, columns)
    except InputError:
        return False
    return row is not None and set(columns) <= row.values.keys()


def _fix_for(role: str) -> str:
    return f"name the {role} column with --{role}-column"


def _lacks(path: Path, row: Row, columns: dict[str, str], role: str) -> InputError:
    names = ", ".join(f"`{name[:40]}`" for name in list(row.values)[:12])
    problem = f"there is no column `{columns[role]}`, only {names}"
    if not any(columns[other] in row.values for other in ("output", "target")):
        problem = f"the file is in an unknown format; as plain predictions, {problem}"
    return InputError(problem, at(path, row.line), f"{_fix_for(role)}, or write a *.evalrepro.yaml file")


def describe_columns(path: Path, options: ReadOptions) -> Description:
    """A column that no flag names has its role's name, and is optional but for the output and the target."""
    columns = {role: role for role in (*COLUMN_ROLES, *_FIXED_COLUMNS)} | options.columns
    row = _first_row(path, list(columns.values()))
    if row is None:
        raise InputError("the file has no rows", at(path), "give one row for each prediction")
    for role in ("output", "target", *options.columns):
        if columns[role] not in row.values:
            raise _lacks(path, row, columns, role)
    fields = {role: quoted_name(name) for role, name in columns.items() if name in row.values}
    output, target = fields["output"], fields["target"]
    if plain_name(path).suffix.lower() in _SHEETS:
        # pandas writes a list of references into a cell as text. It is one answer if the output is a list too.
        is_spelt = f"match({target}, '^\\s*\\[[\"\\']') && !contains(to_string({output}), '[')"
        fields["target"] = f"{is_spelt} && literal({target}) || {target}"
    if "choices" in fields:
        listed = f"literal({fields['choices']})"
        fields["choices"] = (
            f"{listed} || {fields['choices']}"
            if options.choices_column
            else f"{listed}[?type(@) != 'object' && type(@) != 'array']"
        )
    if "id" not in fields:
        fields.pop("repeat", None)
    return Description(
        items=Rows(file=path.name),
        fields=Fields(**fields, row=f"without(@, {quoted_text(columns['output'])})"),
        declares=Declares(task=path.stem, metric="exact_match"),
    )


@register_reader
class PredictionsReader(Reader):
    tool = "predictions"
    is_fallback = True

    def recognize(self, candidate: Candidate, options: ReadOptions) -> Path | None:
        """A file that the user named, or a folder's only table. Among others, it may be a data set or an export."""
        path = candidate.path
        is_alone = candidate.named or (
            _is_table(path) and not any(_is_table(file) for file in path.parent.iterdir() if file != path)
        )
        if not (is_alone and candidate.head.strip()):
            return None
        if _has_columns(path, options.output_column or "output", options.target_column or "target"):
            return path if options.columns or options.claims or not _holds_more(path) else None
        if not candidate.named:
            return None
        return path if options.columns or (_is_table(path) and _is_unknown(path)) else None

    def read(self, path: Path, options: ReadOptions) -> Run:
        description, files = describe_columns(path, options), Files.under(path.parent, confined=False)
        reading = Reading(
            description=description, files=files, path=path, tool=self.tool, is_strict=True, fix_for=_fix_for
        )
        reading.optional = {"id", "prompt", "choices", "output", *_FIXED_COLUMNS}
        (run,) = reading.runs()
        items = run.tasks[0].items
        if len(items) == 1 and 1 < len(items[0].replies) == len(items[0].targets):
            problem = (
                "the output and the target are lists of one length, which may be whole columns or one item's repeats"
            )
            raise InputError(problem, at(path), "write one object for each prediction")
        if plain_name(path).suffix.lower() in _SHEETS and description.fields.id:
            _refuse_other_rows(path, items, options.id_column or "id")
        return run


def _refuse_other_rows(path: Path, items: Items, id_column: str) -> None:
    """People add units below a sheet's header and totals below its rows, which would count as predictions."""
    first = list(islice(items, 2))
    if [(item.row or {}).get(id_column) not in (None, "") for item in first] == [False, True]:
        problem = f"the first row has no `{id_column}`, so it may hold units or a second header"
        raise InputError(problem, at(path, first[0].line), "remove the row, or give it an id")
    if len(items) > 1 and _TOTAL.fullmatch(items.ids[-1]):
        problem = f"the last row is called `{items.ids[-1]}`, so it may hold totals"
        raise InputError(problem, at(path, items[len(items) - 1].line), "remove the row, or give it another id")


def _holds_more(path: Path) -> bool:
    """Whether there are stored scores, answers, several runs or a claim, which the inferred description reads too."""
    try:
        found = infer(path)
    except InputError:
        return False
    if found is None:
        return False
    fields, description = found.description.fields, found.description
    has_marks = fields.score or fields.scores or fields.answer not in (None, fields.output)
    has_runs = "runs" in found.guesses
    return bool(has_marks or has_runs or any(claim.field for claim in description.claims))


def _is_unknown(path: Path) -> bool:
    try:
        return sketch(path) is None
    except InputError:
        return False
