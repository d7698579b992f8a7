"""BIG-bench's task.json files: a task for each, and plain means up the folders."""

from __future__ import annotations

from pathlib import Path
from typing import Any, Literal

from evalrepro.tasks.formats import BigBenchTask, read_bigbench
from evalrepro.tasks.protocols.base import Context, Expansion, Protocol, check_only, existing, register_protocol
from evalrepro.tasks.schema import Draft
from evalrepro.tasks.templates import literal


def _scored_by_choice(file: BigBenchTask) -> bool:
    has_targets = all(example.target is not None for example in file.examples)
    has_choices = all(example.target_scores for example in file.examples)
    return has_choices and (not has_targets or file.preferred_score in (None, "multiple_choice_grade"))


def _values(file: BigBenchTask) -> dict[str, Any]:
    ranks = _scored_by_choice(file)
    listed = f"{{% for one in choices %}}{literal(file.choice_prefix)}{{{{ one }}}}{{% endfor %}}"
    parts = [literal(file.example_input_prefix), "{{ input }}", listed * (ranks and file.append_choices_to_input)]
    values = {
        "description": literal(file.task_prefix),
        "doc_to_text": "".join([*parts, literal(file.example_output_prefix)]),
        "target_delimiter": "",
        "fewshot_delimiter": file.few_shot_example_separator,
    }
    if ranks:
        return values | {"output_type": "multiple_choice", "doc_to_choice": "choices", "doc_to_target": "gold"}
    return values | {
        "doc_to_target": "target",
        "generation_kwargs": {"until": [file.stop_string or "\n"]},
        "parsers": [{"regex_pattern": f"({file.output_regex})"} if file.output_regex else "trim"],
    }


@register_protocol("bigbench")
class BigBench(Protocol, frozen=True):
    folder: str
    """One task's file or folder, or a folder of tasks."""
    only: list[str] | None = None
    choice_order: Literal["shuffled", "file"] = "shuffled"
    """Many files list the right choice first."""

    def expand(self, suite: Draft, context: Context) -> Expansion:
        top = existing(self.folder, suite.under("folder"), context.resolving)
        check_only(suite, self.only, [path.name for path in top.glob("*")])
        expansion = Expansion([], [])
        if not self._add(suite, suite.name, top, self.only, expansion):
            raise suite.error("finds no task.json with `examples`", ["folder"], "name a BIG-bench task's folder")
        return expansion

    def _add(self, suite: Draft, name: str, place: Path, only: list[str] | None, expansion: Expansion) -> bool:
        path = place / "task.json" if place.is_dir() else place
        if path.is_file() and (file := read_bigbench(path)).examples:
            data = {"test": str(path), "format": "bigbench" if self.choice_order == "file" else "bigbench_shuffled"}
            expansion.tasks.append(Draft(name, _values(file) | {"data": data}, suite.locate))
            return True
        folders = sorted(one for one in place.glob("*") if one.is_dir() and (only is None or one.name in only))
        members = [
            f"{name}/{one.name}" for one in folders if self._add(suite, f"{name}/{one.name}", one, None, expansion)
        ]
        if members:
            expansion.averages.append({"name": name, "of": members, "apart": True})
        return bool(members)
