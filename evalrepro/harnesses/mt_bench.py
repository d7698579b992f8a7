"""MT-Bench's judgment files, single and pairwise, as FastChat and its forks write them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalrepro.descriptions.values import as_label
from evalrepro.errors import at, shown_path
from evalrepro.files.jsonfile import iter_records
from evalrepro.findings.wording import listed
from evalrepro.runs.kit import Json, joined, name_by_model, record_mismatch
from evalrepro.runs.reader import Candidate, Reader, ReadOptions, register_reader
from evalrepro.runs.run import Claim, Defect, Items, Run, Spool, TaskRun
from evalrepro.runs.setup import JudgeSetup, ModelSetup, Setup
from evalrepro.scoring.averages import ScoreKey
from evalrepro.scoring.items import Item, Judgment, Reply
from evalrepro.scoring.metrics.judge import JudgedMean, LossShare, MeanRating, WinRate, WinShare
from evalrepro.scoring.parser import Answer, NoAnswer, Parsed
from evalrepro.scoring.parsers.judge import TIE, JudgeParser
from evalrepro.scoring.scorer import Method
from evalrepro.scoring.tools.mt_bench import MarkedVerdict, Rating, RatingsVerdict, ratings_in

_TASK = "mt_bench"
_PAIR_METRICS = {"win_rate": WinShare(), "loss_rate": LossShare(), "win_rate_adjusted": WinRate()}
_SINGLE_METRICS: dict[str, JudgedMean] = {"score": MeanRating()}
_CATEGORIES = ("writing", "roleplay", "reasoning", "math", "coding", "extraction", "stem", "humanities")
_CATEGORY_OF = {str(81 + index): _CATEGORIES[index // 10] for index in range(80)}
"""MT-Bench numbers its questions from 81, ten to a category."""
_FEW_QUESTIONS = 20
_QUESTION = re.compile(r"\[(?:User )?Question\]\n(.*?)\n\n\[The Start of", re.DOTALL)


_Turn = tuple[str, int]
"""A question's id, and the number of one of its turns."""


@dataclass
class _Judged:
    """One record, from the side of one model."""

    model: str
    opponent: str | None
    item: Item
    stored: Parsed
    parser: JudgeParser
    judge: tuple[str | None, str | None]
    """Its model, and the name of its prompt."""
    turn: int
    is_second: bool = False


@register_reader
class MtBenchReader(Reader):
    tool = "mt-bench"
    metrics_apart = (frozenset(_PAIR_METRICS), frozenset(_SINGLE_METRICS))

    def recognize(self, candidate: Candidate, options: ReadOptions) -> Path | None:
        is_pair = candidate.has_keys("question_id", "g1_judgment")
        is_single = candidate.has_keys("question_id", "model", "judgment", "score")
        return candidate.path if is_pair or is_single else None

    def read(self, path: Path, options: ReadOptions) -> list[Run]:
        by_model: dict[str, list[_Judged]] = {}
        for line, record in iter_records(path):
            for judged in _sides(record, line) if "g1_judgment" in record else [_single(record, line)]:
                by_model.setdefault(judged.model, []).append(judged)
        spool = Spool()
        due = _due([judged for records in by_model.values() for judged in records])
        runs = {model: self._run(path, model, records, due, spool) for model, records in by_model.items()}

        seconds = {model for model, records in by_model.items() if any(judged.is_second for judged in records)}
        for model, run in runs.items():
            run.is_implied = seconds == {model} and all(judged.is_second for judged in by_model[model])
        return name_by_model(runs)

    def first_edition_name(self, task: TaskRun, is_alone: bool) -> str:
        return task.setup.model.name or task.name

    def _run(self, path: Path, model: str, records: list[_Judged], due: set[_Turn], spool: Spool) -> Run:
        if len({judged.opponent for judged in records}) > 1:
            for judged in records:
                judged.item.id += f" vs {judged.opponent}"
        run = Run(name=shown_path(path), path=path, tool=self.tool, tasks=[], claims=[], files=[path])
        setup, doubt = _setup(model, records), _doubt(records)
        held = {(judged.opponent, judged.item.cluster, judged.turn) for judged in records}
        opponents = {judged.opponent for judged in records}
        lacking = [turn for turn in sorted(due) for opponent in opponents if (opponent, *turn) not in held]
        for split, part in {None: records, **_slices(records)}.items():
            items = Items((judged.item for judged in part), spool)
            task = TaskRun(name=_TASK, split=split, setup=setup, items=items, source=at(path), is_slice=bool(split))
            if lost := [id_ for id_, turn in lacking if split in (None, f"turn {turn}", _CATEGORY_OF.get(id_))]:
                task.doubt = (
                    f"only {len(part):,} of {len(part) + len(lost):,} judgments are stored; "
                    f"some of question {listed(list(dict.fromkeys(lost)))} are not"
                )
            if split is None and {question for question, _ in due} <= _CATEGORY_OF.keys():
                task.available = len(_CATEGORY_OF) * len({turn for _, turn in due}) * len(opponents)
            run.tasks.append(task)
            run.claims += _claims(task, part, doubt)
        run.defects += _mixed_judges(run.tasks[0], records)
        return run


def _mixed_judges(task: TaskRun, records: list[_Judged]) -> Iterator[Defect]:
    """Each kind of question has a prompt of its own, but all have one judge."""
    counts = Counter(judged.judge[0] for judged in records if judged.judge[0])
    if len(counts) > 1:
        usual = counts.most_common(1)[0][0]
        lines = {judged.item.id: judged.item.line for judged in records if judged.judge[0] != usual}
        problem = f"the judgments come from several judges: {listed(sorted(counts))}"
        yield record_mismatch(task, problem, lines=lines, fix="keep each judge's verdicts in a file of their own")


def _due(records: list[_Judged]) -> set[_Turn]:
    """The turns that each model should have: FastChat writes a row even for a judgment that failed."""
    questions, turns = {str(judged.item.cluster) for judged in records}, {judged.turn for judged in records}
    if questions <= _CATEGORY_OF.keys() and len(questions) < _FEW_QUESTIONS:
        pass  # plainly a choice of questions, and shown as one
    elif questions <= _CATEGORY_OF.keys():
        is_single = all(judged.opponent is None for judged in records)
        questions, turns = set(_CATEGORY_OF), turns | ({1, 2} if is_single else {1})
    elif all(name.isdecimal() and len(name) < 9 for name in questions):
        numbers = range(min(map(int, questions)), max(map(int, questions)) + 1)
        questions |= set(map(str, numbers)) if len(numbers) <= 2 * len(questions) else set()
    return {(question, turn) for question in questions for turn in turns}


def _single(record: Json, line: int) -> _Judged:
    prompt, score = record.get("user_prompt"), record["score"]
    reply = Reply(
        _text(record.get("answer")) or _answer_in(prompt),
        judgments=(Judgment(_text(record["judgment"]), prompt=_text(prompt)),),
        line=line,
    )
    stored = NoAnswer("no rating") if score in (None, -1) else Answer(f"{float(score):.12g}")
    return _Judged(str(record["model"]), None, _item(record, prompt, reply), stored, Rating(), *_judge(record))


def _sides(record: Json, line: int) -> Iterator[_Judged]:
    rated_apart = "m1_score" in record
    parser = RatingsVerdict() if rated_apart else MarkedVerdict()
    prompts = [_text(record.get(f"g{game}_user_prompt")) for game in (1, 2)]
    answers = [_text(record.get(f"answer_{game}")) or _answer_in(prompts[game - 1]) for game in (1, 2)]
    for own, other in ((1, 2), (2, 1)):
        games = (own, other) if rated_apart else (1, 2)
        judgments = tuple(
            Judgment(_text(record[f"g{game}_judgment"]), None, None if rated_apart else game == own, prompts[game - 1])
            for game in games
        )
        reply = Reply(answers[own - 1], baseline=answers[other - 1], judgments=judgments, line=line)
        model, opponent = str(record[f"model_{own}"]), str(record[f"model_{other}"])
        # Some forks store the winner's name.
        shares = {model: 1.0, opponent: 0.0, f"model_{own}": 1.0, f"model_{other}": 0.0, "tie": TIE}
        stored = parser.combined([shares.get(record[f"g{game}_winner"]) for game in games])
        yield _Judged(model, opponent, _item(record, prompts[0], reply), stored, parser, *_judge(record), own == 2)


def _judge(record: Json) -> tuple[tuple[str | None, str | None], int]:
    judge = record.get("judge")
    model, prompt = judge if isinstance(judge, list) else (record.get("judge_model", judge), record.get("judge_prompt"))
    return (_text(model), _text(prompt)), int(record.get("turn", 1))


def _text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _item(record: Json, prompt: str | None, reply: Reply) -> Item:
    question_id, turn = str(as_label(record["question_id"])), int(record.get("turn", 1))  # pandas writes 81.0
    asked = _QUESTION.search(prompt or "")
    question = _text(record.get("question")) or (asked[1] if asked else _last_turn(prompt or "")[0])
    item_id = question_id if turn == 1 else f"{question_id}:{turn}"
    return Item(item_id, [reply], question=question, cluster=question_id, line=reply.line)


def _answer_in(prompt: str | None) -> str | None:
    """The answer that the judge's prompt shows first; in a conversation, its last turn."""
    for name in ("Assistant A", "Assistant"):
        answer, end, _ = (
            (prompt or "").partition(f"[The Start of {name}'s Answer]\n")[2].partition(f"\n[The End of {name}")
        )
        if end:
            return answer
    return _last_turn(prompt or "")[1]


def _last_turn(prompt: str) -> tuple[str | None, str | None]:
    conversation, end, _ = prompt.partition("\n\n<|The End of Assistant A's Conversation")
    before, marker, answer = conversation.rpartition("\n\n### Assistant A:\n")
    return (before.rpartition("### User:\n")[2], answer) if end and marker else (None, None)


def _slices(records: list[_Judged]) -> dict[str | None, list[_Judged]]:
    ways: list[Callable[[_Judged], str]] = [lambda judged: f"turn {judged.turn}"]
    if all(judged.item.cluster in _CATEGORY_OF and judged.opponent is None for judged in records):
        ways.append(lambda judged: _CATEGORY_OF[judged.item.cluster or ""])
    slices: dict[str | None, list[_Judged]] = {}
    for way in ways:
        if len(set(map(way, records))) > 1:
            for judged in records:
                slices.setdefault(way(judged), []).append(judged)
    return slices


def _setup(model: str, records: list[_Judged]) -> Setup:
    pairwise = records[0].opponent is not None
    judge = JudgeSetup(
        model=joined(judged.judge[0] for judged in records),
        prompt=joined(judged.judge[1] for judged in records),
        baseline=joined(judged.opponent for judged in records) if pairwise else "",
        ties="a tie unless both orders agree" if pairwise else "",
        pairwise=pairwise,
    )
    return Setup(output_type="generate_until", model=ModelSetup(name=model), judge=judge)


def _shown(answer: Parsed) -> str | None:
    return answer.shown if isinstance(answer, Answer) else None


def _doubt(records: list[_Judged]) -> str | None:
    """Why FastChat's parser may not be the one that was used: forks bring their own."""
    if len({judged.parser for judged in records}) > 1:
        return "the file mixes kinds of judgment"
    readings = [(judged, _shown(judged.parser.judged(judged.item.replies[0]))) for judged in records]
    differing = [(judged, reading) for judged, reading in readings if reading != _shown(judged.stored)]
    if sum(reading is None for _, reading in differing) > len(records) / 2:
        return "the judge's verdicts are not in FastChat's format"
    if differing and all(any(map(_is_ambiguous, judged.item.replies[0].judgments)) for judged, _ in differing):
        return "some of the judge's replies hold several verdicts, and FastChat's rule does not pick the stored ones"
    return None


def _is_ambiguous(judgment: Judgment) -> bool:
    found = ratings_in(judgment) if judgment.target_first is None else MarkedVerdict().marks(judgment)
    return len(set(found)) > 1


def _claims(task: TaskRun, records: list[_Judged], doubt: str | None) -> Iterator[Claim]:
    stored = [float(judged.stored.text) if isinstance(judged.stored, Answer) else None for judged in records]
    metrics = _SINGLE_METRICS if records[0].opponent is None else _PAIR_METRICS
    for name, metric in metrics.items():
        yield Claim(
            key=ScoreKey(task.name, name, None, task.split),
            value=None,
            method=None if doubt else Method(records[0].parser, metric),
            stored=[None if value is None else metric.credit(value) for value in stored],
            stored_answers=[(_shown(judged.stored),) for judged in records],
            combiner=metric,
            reason=doubt,
        )
