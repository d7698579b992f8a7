"""Rules about the demonstrations in the stored prompts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from evalrepro.findings.report import Severity
from evalrepro.findings.rule import Outcomes, Seen, Skipped, Thresholds, rule
from evalrepro.findings.wording import counted, listed, quoted
from evalrepro.rules.cases import Cases, no_items, title
from evalrepro.rules.demonstrations import PromptReader, shown_reordered
from evalrepro.runs.run import TaskRun
from evalrepro.runs.scored import ScoredRun
from evalrepro.scoring.items import Item

_FIX = "declare the count that was used, or run it again with the declared count"


def _prompted_tasks(scored: ScoredRun) -> list[TaskRun]:
    return [task for task in scored.tasks() if task.setup.output_type != "loglikelihood_rolling"]


@rule("shot-count-not-applied", Severity.ERROR)
def shot_count_not_applied(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """The stored prompts hold another number of demonstrations than declared.

    Fewer is a warning where the count is a declared maximum, as in HELM or with dropping to fit. Examples written
    into a template or description are for `shots-in-template`.

    Our own runs record each prompt's demonstrations. In other prompts they are counted twice over: by the template's
    fixed text, and by few-shot delimiters or chat turns. Data may hold either, so too many is reported only where
    the counts agree and the data is free of them. A count that cannot be settled is not checked.
    """
    for task in _prompted_tasks(scored):
        declared = task.setup.shots.count
        if not task.items:
            yield no_items(task)
        elif declared is None:
            yield Skipped("the files declare no shot count")
        else:
            yield from _check_counts(task, declared)


def _held(reader: PromptReader, item: Item, declared: int) -> int | None:
    """How many demonstrations the prompt holds; for too few, the most that it can hold. None if that is unclear."""
    if item.shots is not None:
        return len(item.shots)
    if item.dropped_shots:
        return declared - item.dropped_shots
    if item.prompt is None:
        return None
    examples = reader.examples(item)
    count = reader.count(examples)
    most, agreed = count.at_most, count.agreed
    if most is not None and most < declared:
        return most
    if declared in (agreed, count.by_markers):
        return declared
    if agreed is None or agreed < declared or not examples.bare:
        return None
    # Code may write examples of its own: before the question, or into every example.
    written_by_code = not reader.knows_template and (count.by_markers is None or (agreed + 1) % (declared + 1) == 0)
    return None if written_by_code else agreed


def _check_counts(task: TaskRun, declared: int) -> Iterator[Seen | Skipped]:
    reader = PromptReader(task)
    fewer, more = Cases(task), Cases(task)
    counts: Counter[int | None] = Counter()
    recorded = prompted = False
    for item in task.items:
        held = _held(reader, item, declared)
        counts[held] += 1
        recorded, prompted = item.shots is not None, prompted or item.prompt is not None
        if held is not None and held != declared:
            cases = fewer if held < declared else more
            cases.add(item, "" if cases else f"{counted(held, 'demonstration')} in {quoted(item.prompt, 160)}")
    # Some tasks declare the number of examples that their template spells out.
    if not recorded and fewer and not counts[declared] and reader.written_examples() >= declared:
        yield Skipped("the declared examples seem to be written into the template")
    elif fewer:
        yield _other_count(fewer, declared, sorted(held for held in counts if held is not None and held < declared))
    # A demonstration's data, which is not at hand, can add to the count of the few prompts that draw it.
    if more and (recorded or (more.reach(0.5) and not reader.data_could_add(task.items))):
        yield _other_count(more, declared, sorted(held for held in counts if held is not None and held > declared))
    elif not fewer and counts[declared] * 2 < len(task.items):
        yield Skipped("the demonstrations cannot be told apart in the prompts" if prompted else "no prompts are stored")


def _other_count(cases: Cases, declared: int, counts: list[int]) -> Seen:
    task = cases.task
    held = str(counts[0]) if len(counts) == 1 else f"{counts[0]} to {counts[-1]}"
    if task.setup.shots.is_maximum and counts[0] < declared:
        message = f"{title(task)}: up to {declared} shots are declared, and the prompts of {cases} hold {held}"
        fix = "report the count that the prompts hold, or declare one that every prompt can hold"
        return cases.seen(message, fix, severity=Severity.WARNING)
    message = f"{title(task)}: declared as {declared}-shot, but the prompts of {cases} hold {held} demonstrations"
    return cases.seen(message, _FIX, *([f"declared in {task.config}"] if task.config else []))


@rule("shots-in-template", Severity.WARNING)
def shots_in_template(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """The template or description holds worked examples that the declared shot count leaves out.

    They count as shots, and the score shows the sum. An example has the labels of the item's own question and answer,
    such as `Q:` and `A:`, with text after both. It is quiet where the log labels the task with the real count.
    """
    for task in _prompted_tasks(scored):
        if task.written_shots and task.labelled_shots != task.shots:
            yield Seen(
                f"{title(task)}: declared as {task.setup.shots.count}-shot, but its template or description holds "
                f"{counted(task.written_shots, 'worked example')}",
                f"report it as {task.shots}-shot, or move the examples to the pool of demonstrations",
                task.config,
                task.name,
            )


@rule("fewshot-leak", Severity.ERROR)
def fewshot_leak(scored: ScoredRun, thresholds: Thresholds) -> Outcomes:
    """An item is among its own demonstrations, with its answer.

    The model then only has to copy. It happens when demonstrations are drawn from the test rows, or from a pool that
    repeats some of them. The whole question must recur, with its options in any order, followed by its reference
    answer: a shared passage, or the same question with other options or another answer, is no leak.
    """
    for task in _prompted_tasks(scored):
        if task.setup.shots.count == 0:
            continue
        if task.items:
            yield from _leaks(task)
        else:
            yield no_items(task)


def _leaks(task: TaskRun) -> Iterator[Seen | Skipped]:
    reader, leaks = PromptReader(task), Cases(task)
    unclear = 0
    for item in task.items:
        examples = reader.examples(item) if item.prompt else None
        question = reader.own_text(item, examples) if examples else None
        if item.id in (item.shots or ()):
            leaks.add(item, f"its demonstrations are {listed(item.shots or ())}")
        elif not (examples and question):
            unclear += item.shots is None
        elif answer := reader.shown_answer(item, examples, question) or shown_reordered(item, examples, question):
            leaks.add(item, f"{quoted(question)} is shown with its answer {quoted(answer, 40)}")
    if leaks:
        message = f"{title(task)}: {leaks} are among their own demonstrations, with the answer"
        yield leaks.seen(message, "draw demonstrations from rows that the test set does not hold")
    elif unclear * 2 > len(task.items):
        yield Skipped("the stored prompts do not show where an item's own question begins")
