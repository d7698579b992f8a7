"""Puts comparable scores on boards, pools them, and ranks the models."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from evalrepro.comparison.boards.entries import entry_of
from evalrepro.comparison.boards.pooling import reversals, setups_of
from evalrepro.comparison.boards.report import Apart, Board
from evalrepro.comparison.boards.samples import Aligner
from evalrepro.comparison.groups import Candidate, Group, Grouping, candidates_of
from evalrepro.comparison.labels import model_key, model_labels
from evalrepro.findings.settings import Settings
from evalrepro.names import fold_name, short_names
from evalrepro.runs.summary import RunSummary
from evalrepro.scoring.ranks import rank_ranges

T = TypeVar("T")
_MAX_APART = 3


def boards_of(summaries: Sequence[RunSummary], settings: Settings, over: Collection[str] = ()) -> list[Board]:
    """Runs that differ only in the fields of `over` are pooled. The summaries must have their outlines."""
    labels = model_labels(summaries)
    models = {each: labels[model_key(run)] for run in summaries for each in candidates_of(run)}
    grouping = Grouping(models, settings, over)
    maker = _BoardMaker(models, grouping, Grouping(models, settings) if over else None, over)
    groups = sorted(grouping.groups, key=_order)
    boards = [maker.board(group, number) for number, group in enumerate(groups, 1)]
    by_task: dict[object, list[tuple[int, Group]]] = {}
    for board, group in zip(boards, groups, strict=True):
        earlier = by_task.setdefault((fold_name(board.task.rpartition("/")[2]), board.split), [])
        board.apart = list(_apart(group, earlier, grouping))
        earlier.append((board.number, group))
    return boards


def _is_part(score: Candidate) -> bool:
    return score.is_member or bool(score.side and score.side.task.is_slice)


def _order(group: Group) -> tuple[object, ...]:
    first = group.scores[0].score
    return all(map(_is_part, group.scores)), not first.is_average, first.task, first.shots or 0


def _apart(group: Group, earlier: Sequence[tuple[int, Group]], grouping: Grouping) -> Iterator[Apart]:
    """One run's two metrics need no explaining."""
    own, runs = group.scores[0], {id(each.scored) for each in group.scores}
    alike = [
        (number, other)
        for number, other in earlier
        if other.scores[0].score.metric == own.score.metric or runs.isdisjoint(id(each.scored) for each in other.scores)
    ]
    alike.sort(key=lambda pair: pair[1].scores[0].score.metric != own.score.metric)
    has_its_metric = bool(alike) and alike[0][1].scores[0].score.metric == own.score.metric
    for number, other in alike[:_MAX_APART]:
        if has_its_metric and other.scores[0].score.metric != own.score.metric:
            return
        verdicts = (grouping.verdict(a, b) for a in other.scores for b in group.scores)
        if found := next((each for each in verdicts if not each.comparable), None):
            fields, doubts = (each.field for each in found.drift), (each.reason for each in found.doubts)
            yield Apart(number, list(dict.fromkeys(fields)), list(dict.fromkeys(doubts)))


def _shared(values: Iterable[T]) -> T | None:
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


class _BoardMaker:
    def __init__(
        self, models: Mapping[Candidate, str], grouping: Grouping, strict: Grouping | None, over: Collection[str]
    ) -> None:
        self._models, self._strict, self._over, self._aligner = models, strict, over, Aligner(grouping)

    def board(self, group: Group, number: int) -> Board:
        first, scores = group.scores[0], [each.score for each in group.scores]
        metrics = [leaf.result.metric for leaf in first.leaves]
        board = Board(
            number=number,
            task=first.score.task,
            metric=" / ".join(dict.fromkeys(each.metric for each in scores)),
            parser=_shared(each.parser for each in scores),
            split=first.score.split,
            shots=_shared(each.shots for each in scores),
            n=_shared(each.n for each in scores),
            higher_is_better=not (metrics and all(each and not each.higher_is_better for each in metrics)),
            family=_shared(str(each.family) if each and each.family else None for each in metrics),
            full_marks=first.full_marks,
            is_part=all(map(_is_part, group.scores)),
            entries=[],
            doubts=group.doubts,
        )
        rivals = [
            entry_of(board, name, own, self._aligner, is_alone=len(scores) == 1)
            for name, own in self._by_model(board, group.scores).items()
        ]
        ranked = [(entry, contender) for entry, contender in rivals if contender]
        for (entry, _), ranks in zip(ranked, rank_ranges([each for _, each in ranked]), strict=True):
            entry.rank_low, entry.rank_high = ranks
        ranked.sort(key=lambda pair: -pair[1].value)
        board.entries = [entry for entry, _ in ranked] + [entry for entry, contender in rivals if not contender]
        board.reversals = list(reversals(board.entries, higher_is_better=board.higher_is_better))
        return board

    def _by_model(self, board: Board, scores: Sequence[Candidate]) -> dict[str, dict[Candidate, str]]:
        """Each entry's scores, with their set-ups. Unless runs are pooled, each run is an entry."""
        if self._strict is None:
            counts, runs = Counter(map(self._models.get, scores)), short_names(each.score.run for each in scores)
            names = {each: self._models[each] for each in scores}
            return {
                name + f" ({runs[each.score.run]})" * (counts[name] > 1): {each: ""} for each, name in names.items()
            }
        found: dict[str, dict[Candidate, str]] = {}
        for score, setup in setups_of(scores, self._strict, self._over).items():
            found.setdefault(self._models[score], {})[score] = setup
        holders = Counter(setup for own in found.values() for setup in dict.fromkeys(own.values()))
        board.setups = [setup for setup, count in holders.items() if 2 * count >= len(found)] or list(holders)
        board.left_out = [setup for setup in holders if setup not in board.setups]
        return {
            model: {score: setup for score, setup in own.items() if setup in board.setups} or own
            for model, own in found.items()
        }
