"""A small file that says what a table's labels mean, and the draft of one."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from evalrepro.errors import InputError, suggest
from evalrepro.files.typed import convert
from evalrepro.files.yamlfile import dump_yaml, locate_key, read_yaml
from evalrepro.names import fold_name
from evalrepro.tables.papers.candidates import Index
from evalrepro.tables.papers.names import words_of

CITED, IGNORED = "cited", "ignore"
HEADER = f"""\
# evalrepro aliases. After each label, put what the runs call it: a model, a task, a subset or a part of a path.
# Or put `{CITED}` for figures from elsewhere, or `{IGNORED}` for a row or column that holds no scores.
"""


@dataclass
class Aliases:
    path: Path | None = None
    meanings: Mapping[str, str | None] = field(default_factory=dict)
    """By the label as it was written. None is not settled yet."""
    is_shared: bool = False
    """It may also hold the labels of documents that are not checked now."""
    _used: set[str] = field(default_factory=set)

    @classmethod
    def read(cls, path: Path, *, is_shared: bool) -> Aliases:
        data = read_yaml(path, numbers_as_text=True) or {}
        meanings = convert(data, dict[str, str | None], "the file of aliases", lambda keys: locate_key(path, keys))
        return cls(path, meanings, is_shared)

    def meaning(self, label: str) -> str | None:
        key = (
            label
            if label in self.meanings
            else next((key for key in self.meanings if fold_name(key) == fold_name(label)), None)
        )
        self._used.update([key] if key is not None else [])
        return None if key is None else self.meanings[key]

    def applied(self, label: str) -> str:
        return self.meaning(label) or label

    def names_a_run(self, label: str) -> bool:
        return self.meaning(label) not in (None, CITED, IGNORED)

    def mistakes(self, index: Index, labels: Collection[str]) -> Iterator[InputError]:
        """An alias that does nothing is refused, as a misspelt one would leave its figures unchecked."""
        for key, meaning in self.meanings.items():
            assert self.path
            place = locate_key(self.path, [key])
            if meaning and key not in self._used and not self.is_shared:
                yield InputError(f"no table has the label `{key}`", place, suggest(key, labels))
            elif meaning and meaning not in (CITED, IGNORED) and not index.best_for(words_of(meaning))[0]:
                yield InputError(f"no run is called `{meaning}`", place, suggest(meaning, known_names(index)))


def known_names(index: Index) -> set[str]:
    names = {name for each in index.candidates for name in (each.score.key.task, each.score.key.split)}
    names |= {each.score.parts[0].setup.model.name or each.run.name for each in index.candidates if each.score.parts}
    return {name for name in names if name}


def draft(unsettled: Mapping[str, Sequence[str]], index: Index) -> str | None:
    """Every line is left open, so that saving the draft settles nothing by itself."""
    if not unsettled:
        return None
    from rapidfuzz import fuzz, process, utils

    known, lines = sorted(known_names(index)), []
    for label, near in unsettled.items():
        alike = process.extract(
            label, known, scorer=fuzz.WRatio, processor=utils.default_process, limit=3, score_cutoff=50
        )
        hints = " ".join(", ".join(list(near)[:3] or [name for name, _, _ in alike]).split())
        lines.append(
            dump_yaml({label: None}).rstrip().removesuffix(" null") + (f"  # perhaps {hints}" if hints else "")
        )
    return HEADER + "".join(f"{line}\n" for line in lines)
