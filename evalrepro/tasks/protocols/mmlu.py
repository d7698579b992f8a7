"""MMLU: a task for each of 57 subjects, and their means."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import to_builtins

from evalrepro.errors import InputError
from evalrepro.tasks.protocols.base import Context, Expansion, Protocol, check_only, register_protocol
from evalrepro.tasks.schema import Data, Draft
from evalrepro.tasks.sources import find_split, is_file_name

_AREAS = {
    "humanities": """
        formal_logic high_school_european_history high_school_us_history high_school_world_history international_law
        jurisprudence logical_fallacies moral_disputes moral_scenarios philosophy prehistory professional_law
        world_religions
    """,
    "social_sciences": """
        econometrics high_school_geography high_school_government_and_politics high_school_macroeconomics
        high_school_microeconomics high_school_psychology human_sexuality professional_psychology public_relations
        security_studies sociology us_foreign_policy
    """,
    "stem": """
        abstract_algebra anatomy astronomy college_biology college_chemistry college_computer_science
        college_mathematics college_physics computer_security conceptual_physics electrical_engineering
        elementary_mathematics high_school_biology high_school_chemistry high_school_computer_science
        high_school_mathematics high_school_physics high_school_statistics machine_learning
    """,
    "other": """
        business_ethics clinical_knowledge college_medicine global_facts human_aging management marketing
        medical_genetics miscellaneous nutrition professional_accounting professional_medicine virology
    """,
}
_SUBJECTS = {subject: area for area, subjects in _AREAS.items() for subject in subjects.split()}


@register_protocol("mmlu")
class Mmlu(Protocol, frozen=True):
    data: Data
    weighting: Literal["size", "equal"]
    """By questions, as lm-eval averages, or by subjects, as the Gauntlet and OPT-IML do."""
    only: list[str] | None = None

    def expand(self, suite: Draft, context: Context) -> Expansion:
        check_only(suite, self.only, _SUBJECTS)
        try:
            sources = self._sources(list(_SUBJECTS if self.only is None else self.only), context)
        except InputError as error:
            raise error.placed(suite.locate(["data"])) from None
        tasks = [Draft(f"{suite.name}_{s}", _values(suite, s, data), suite.locate) for s, data in sources.items()]
        return Expansion(tasks, self._averages(suite.name))

    def _sources(self, subjects: list[str], context: Context) -> dict[str, dict[str, Any]]:
        """Each subject has files of its own, or else all share files that have the column `subject`."""
        data, folder = to_builtins(self.data), self.data.folder
        own = [] if is_file_name(self.data.test) else subjects
        if folder:
            own = [name for name in own if find_split(folder, self.data.test, name, context.resolving, own=True)]
        if own:
            return {subject: data | {"config": subject} for subject in own}
        return {subject: data | {"config": "all", "where": {"subject": subject}} for subject in subjects}

    def _averages(self, name: str) -> list[dict[str, Any]]:
        """A subject that a folder lacks stays a member. A chosen few are not MMLU, so their mean has another name."""
        if self.only is None:
            groups = {f"{name}_{area}": subjects.split() for area, subjects in _AREAS.items()} | {name: list(_SUBJECTS)}
        else:
            groups = {f"{name}_subset": self.only}
        return [
            {
                "name": title,
                "weighting": self.weighting,
                "of": [{"task": f"{name}_{subject}", "may_be_missing": True} for subject in subjects],
            }
            for title, subjects in groups.items()
        ]


def _values(suite: Draft, subject: str, data: dict[str, Any]) -> dict[str, Any]:
    topic = subject.replace("_", " ")
    description = f"The following are multiple choice questions (with answers) about {topic}.\n\n"
    return {"data": data, "source": suite.name, "description": description}
