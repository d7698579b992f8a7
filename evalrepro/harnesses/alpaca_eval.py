"""AlpacaEval's annotations, with a leaderboard as the claim."""

from __future__ import annotations

import hashlib
import json
import math
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from evalrepro.errors import InputError, Location, at, shown_path
from evalrepro.files.jsonfile import iter_records
from evalrepro.files.tabular import Row, iter_rows
from evalrepro.findings.wording import listed
from evalrepro.runs.claims import holds_claims
from evalrepro.runs.kit import Json, joined, name_by_model, record_mismatch
from evalrepro.runs.reader import Candidate, Reader, ReadOptions, register_reader
from evalrepro.runs.run import Claim, Items, Run, TaskRun
from evalrepro.runs.setup import JudgeSetup, ModelSetup, Setup
from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.items import Item, Judgment, Reply
from evalrepro.scoring.metrics.judge import DiscreteWinRate, WinRate
from evalrepro.scoring.parser import Answer
from evalrepro.scoring.parsers.judge import TIE, VerdictParser
from evalrepro.scoring.rounding import Printed, read_figure
from evalrepro.scoring.scorer import Method
from evalrepro.scoring.tools.alpaca_eval import LikelihoodVerdict, RankingVerdict

METRICS = {"win_rate": WinRate(), "discrete_win_rate": DiscreteWinRate()}
_CONTROLLED = "length_controlled_winrate"
_NAME_COLUMNS = ("", "Unnamed: 0", "name", "model", "generator")
_COUNTS = {"n_wins": 1, "n_wins_base": -1, "n_draws": 0}
"""With the side of a tie on which the preference lies."""
_READ = (*METRICS, _CONTROLLED, "standard_error", "n_total", *_COUNTS)
_COLUMNS = (*_READ, *_NAME_COLUMNS[1:])
_NUMBER = re.compile(r"-?[\d.]+")
STORED_PRECISION = 1e-9
"""Annotations are saved with ten decimals."""


def _add_leaderboard(runs: list[Run], named: Path | None) -> None:
    for run in runs:
        (task,) = run.tasks
        if found := _leaderboard_row(run.path, task, named):
            run.claims = list(_claimed(task, run.claims, *found))
            run.files.append(found[0])
            _check_counts(run, *found)
        elif named:
            problem = f"the leaderboard has no row for `{task.setup.model.name}`"
            raise InputError(problem, at(named), "name the leaderboard that lists this model in its first column")
        else:
            reason = "no leaderboard lists this model: name one with --claims"
            run.claims = [replace(claim, reason=reason) for claim in run.claims]


def _check_counts(run: Run, file: Path, row: Row) -> None:
    (task,), place = run.tasks, at(file, row.line)
    shares = [share for share in run.claims[0].stored or () if isinstance(share, float)]
    sides = Counter((share > TIE) - (share < TIE) for share in shares)
    stored = {"n_total": len(shares), **{name: sides[side] for name, side in _COUNTS.items()}}
    figures = _figures(row, place, stored if "n_wins" in row.values else ["n_total"])
    if figures.get("n_total", Printed("", 0, 0)).value <= len(task.items):  # otherwise items are missing
        wrong = [f"`{n}` is {each.text}, not {stored[n]:,}" for n, each in figures.items() if each.value != stored[n]]
        problem = f"the leaderboard's counts are not those of the annotations: {'; '.join(wrong)}"
        run.defects += [record_mismatch(task, problem, place, fix="make the leaderboard again")] if wrong else []
    read = {*_COLUMNS, *figures} - (_COUNTS.keys() - figures.keys())
    left = [name for name, cell in row.values.items() if name not in read and _NUMBER.fullmatch(str(cell))]
    if "standard_error" in row.values and run.claims[0].stderr is None:
        left.append("standard_error")
    run.unchecked += [("score-mismatch", f"the leaderboard's {listed(left)}: no check is known")] if left else []


def _figures(row: Row, place: Location, columns: Iterable[str]) -> dict[str, Printed]:
    given = (name for name in columns if str(row.values.get(name)).strip().lower() not in ("", "none", "nan"))
    return {name: read_figure(row.values[name], place) for name in given}


def _leaderboard_row(path: Path, task: TaskRun, named: Path | None) -> tuple[Path, Row] | None:
    beside = [file for file in sorted(path.parent.iterdir()) if file.name.lower().endswith("leaderboard.csv")]
    # Another annotator's leaderboard lists the same model with other figures.
    own = [file for file in beside if file.name.lower() in (f"{task.name.lower()}_leaderboard.csv", "leaderboard.csv")]
    folder = path.resolve().parent
    by_folder = {folder.name.removesuffix(task.name).rstrip("-_ "), folder.parent.name} - {""}
    names = {task.setup.model.name} if task.setup.model.name else by_folder
    for file in [named] if named else own or (beside if len(beside) == 1 else []):
        rows = [
            row
            for row in iter_rows(file, _COLUMNS)
            if any(str(row.values.get(column, "")).strip() in names for column in _NAME_COLUMNS)
        ]
        if len(rows) > 1:
            raise InputError("the leaderboard lists this model twice", at(file, rows[1].line), "keep one row")
        if rows:
            return file, rows[0]
    return None


def _claimed(task: TaskRun, computable: list[Claim], file: Path, row: Row) -> Iterator[Claim]:
    place = at(file, row.line)
    figures = _figures(row, place, _READ)
    if "win_rate" not in figures:
        raise InputError("the model's row has no `win_rate`", place, "name the leaderboard that AlpacaEval wrote")
    if "n_total" in figures:
        task.declared = max(int(figures["n_total"].value), len(set(task.items.ids)))
    reason = "it is fitted with instruction difficulties that are in no file of the run"
    for claim in [*computable, Claim(key=ScoreKey(task.name, _CONTROLLED), value=None, scale=100.0, reason=reason)]:
        if claim.key.metric in figures:
            _, value, rounding = figures[claim.key.metric]
            stderr = figures.get("standard_error") if claim.key.metric == "win_rate" else None
            tolerance = max(rounding, 100 * STORED_PRECISION)
            unrounded = stderr.value if stderr and stderr.tolerance < STORED_PRECISION else None
            yield replace(claim, value=value, tolerance=tolerance, location=place, stderr=unrounded)


_PARSERS: tuple[VerdictParser, ...] = (
    *(LikelihoodVerdict(first=a, second=b, discrete=discrete) for a, b in ("mM", "AB") for discrete in (False, True)),
    RankingVerdict(),
    RankingVerdict(first="m"),
)
_OCCASION = ("dataset", "generator_1", "output_1", "output_2", "annotator", "annotator_index")


@dataclass(slots=True)
class _Annotation:
    item: Item
    share: float | None
    """The stored preference for the model, from 0 to 1."""
    annotator: str | None
    baseline: str | None
    occasion: list[Any]


@register_reader
class AlpacaEvalReader(Reader):
    tool = "alpaca-eval"

    def recognize(self, candidate: Candidate, options: ReadOptions) -> Path | None:
        if candidate.has_keys("instruction", "output_1", "output_2", "preference"):
            return candidate.path
        annotations = candidate.path.with_name("annotations.json")
        is_leaderboard = b"n_wins_base" in candidate.head.partition(b"\n")[0]
        return annotations if candidate.named and is_leaderboard and annotations.is_file() else None

    def read(self, path: Path, options: ReadOptions) -> list[Run]:
        by_model: dict[str | None, list[_Annotation]] = {}
        for line, record in iter_records(path):
            by_model.setdefault(_name(record, "generator_2"), []).append(_annotation(record, line))
        runs = {}
        for model, judged in by_model.items():
            _number_repeats(judged)
            task = _task(path, model, judged)
            claims = list(_computable(task, judged))
            runs[str(model)] = Run(
                name=shown_path(path), path=path, tool=self.tool, tasks=[task], claims=claims, files=[path]
            )
        if not (options.claims and holds_claims(options.claims)):
            _add_leaderboard(list(runs.values()), options.claims)
        return name_by_model(runs)

    def first_edition_name(self, task: TaskRun, is_alone: bool) -> str:
        return task.name if is_alone else f"{task.name}:{task.setup.model.name}"


def _name(record: Json, key: str) -> str | None:
    return None if record.get(key) is None else str(record[key])


@lru_cache(maxsize=4096)  # every model answers the same instructions
def _id_and_order(instruction: str) -> tuple[str, bool]:
    """AlpacaEval joins files on the instruction, and draws from it the order in which it shows the answers."""
    swapped = random.Random(f"is_switched_outputs{instruction}0".encode(errors="replace")).choices([False, True])[0]
    return hashlib.sha256(instruction.encode(errors="replace")).hexdigest()[:10], swapped


def _annotation(record: Json, line: int) -> _Annotation:
    instruction, preference = str(record["instruction"]), record["preference"]
    item_id, swapped = _id_and_order(instruction)
    judgment = _judgment(record.get("raw_completion"), swapped)
    output, baseline = _name(record, "output_2"), _name(record, "output_1")
    reply = Reply(output, baseline=baseline, judgments=(judgment,) if judgment else (), line=line)
    row: Json = {key: record[key] for key in ("instruction", "dataset") if key in record}
    share = None if preference is None else TIE if float(preference) == 0 else float(preference) - 1
    return _Annotation(
        Item(item_id, [reply], question=instruction, row=row, line=line),
        share if share is not None and 0 <= share <= 1 else None,
        _name(record, "annotator"),
        _name(record, "generator_1"),
        list(map(record.get, _OCCASION)),
    )


def _number_repeats(annotations: list[_Annotation]) -> None:
    """An instruction may be judged again, with other answers or by another annotator."""
    counts = Counter(each.item.id for each in annotations)
    occasions: dict[str, dict[tuple[str, ...], int]] = {}
    for each in (each for each in annotations if counts[each.item.id] > 1):
        seen = occasions.setdefault(each.item.id, {})
        if (repeat := seen.setdefault(tuple(map(str, each.occasion)), len(seen) + 1)) > 1:
            each.item.id += f"#{repeat}"


def _judgment(raw: Any, target_first: bool) -> Judgment | None:
    if isinstance(raw, str):
        return Judgment(raw, target_first=target_first)
    if isinstance(raw, dict) and "ordered_models" in raw:  # the arguments of a function call
        return Judgment(json.dumps(raw["ordered_models"]), target_first=target_first)
    if not isinstance(raw, dict) or not (tokens := (raw.get("logprobs") or {}).get("content")):
        return None
    # The verdict is the last token, after any reasoning.
    logprobs = {str(top["token"]): float(top["logprob"]) for top in tokens[-1].get("top_logprobs") or ()}
    return Judgment(_name(raw, "text"), logprobs, target_first)


def _task(path: Path, model: str | None, annotations: list[_Annotation]) -> TaskRun:
    annotators = joined((each.annotator for each in annotations), "+")
    baselines = joined(each.baseline for each in annotations)
    judge = JudgeSetup(model=annotators, prompt=annotators, baseline=baselines, ties="half a win")
    setup = Setup(output_type="generate_until", model=ModelSetup(name=model), judge=judge)
    items = Items(annotation.item for annotation in annotations)
    return TaskRun(name=annotators or "alpaca_eval", setup=setup, items=items, source=at(path))


def _readings(parser: VerdictParser, annotations: list[_Annotation]) -> list[tuple[float, float]]:
    """For each judged pair with a stored preference: what the parser reads, or NaN, and what is stored."""
    stored = [(each.item.replies[0], each.share) for each in annotations if each.share is not None]
    answers = [(parser.judged(reply), share) for reply, share in stored if reply.judgments]
    return [(float(answer.text) if isinstance(answer, Answer) else math.nan, share) for answer, share in answers]


def _agreeing(readings: list[tuple[float, float]]) -> int:
    return sum(abs(read - stored) <= STORED_PRECISION for read, stored in readings)


def _best_parser(annotations: list[_Annotation]) -> tuple[VerdictParser, list[tuple[float, float]]]:
    """The first of those that agree most often. One that agrees throughout saves trying the others on every pair."""
    few = annotations[:: len(annotations) // 20 + 1]
    for parser in _PARSERS:
        is_promising = _agreeing(tried := _readings(parser, few)) == len(tried)
        if is_promising and _agreeing(readings := _readings(parser, annotations)) == len(readings):
            return parser, readings
    return max(((each, _readings(each, annotations)) for each in _PARSERS), key=lambda pair: _agreeing(pair[1]))


def _parser(annotations: list[_Annotation]) -> tuple[VerdictParser | None, str | None]:
    """The parser that the annotator used, or the reason why that cannot be told. The file names neither."""
    parser, readings = _best_parser(annotations)
    replies = [(each.item.replies[0], each.share) for each in annotations]
    unjudged = (reply for reply, share in replies if not reply.judgments and share is not None)
    if not readings or any(reply.text != reply.baseline for reply in unjudged):
        return None, "the judge's raw replies are not stored"
    agreeing = _agreeing(readings)
    rest = len(readings) - agreeing
    # Under another seed, chance alone puts half of the pairs in the order that was used.
    if rest and agreeing - rest < 3 * math.sqrt(len(readings)):
        return None, "the judge's replies are in an unknown format, or the order of the answers cannot be told"
    if any(share is None and isinstance(parser.judged(reply), Answer) for reply, share in replies):
        return None, "AlpacaEval dropped some of the judge's replies that hold a verdict"
    return parser, None


def _computable(task: TaskRun, annotations: list[_Annotation]) -> Iterator[Claim]:
    parser, reason = _parser(annotations)
    for name, metric in METRICS.items():
        yield Claim(
            key=ScoreKey(task.name, name),
            value=None,
            scale=100.0,
            method=Method(parser, metric) if parser else None,
            stored=[None if each.share is None else metric.credit(each.share) for each in annotations],
            combiner=metric,
            reason=reason,
        )
