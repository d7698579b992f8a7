"""Finds why two runs' prompts differ: the shot count, the chat format, the demonstrations or the wording.

The stored prompts decide. Configs explain a difference, and stand in where no prompts are stored.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from evalrepro.comparison.changes import FieldChange, Observation, Unknown, change, declared, declared_changes, is_known
from evalrepro.comparison.fingerprints import core_text
from evalrepro.comparison.matching import TaskPair, repeats_side_by_side
from evalrepro.findings.report import Severity
from evalrepro.findings.wording import quoted
from evalrepro.scoring.items import Item

_CONTEXT = 24
_SPAN = 40


def _common_start(a: str, b: str) -> int:
    from rapidfuzz.distance import Prefix

    return Prefix.similarity(a, b)


@dataclass
class _Cases:
    """Items that differ in one way, and the two texts of the first."""

    ids: list[str] = field(default_factory=list)
    texts: tuple[str, str] = ("", "")

    def add(self, item: Item, a: str, b: str) -> None:
        if not self.ids:
            self.texts = (a, b)
        self.ids.append(item.id)

    def __bool__(self) -> bool:
        return bool(self.ids)

    def spans(self) -> tuple[str, str]:
        start = _common_start(*self.texts)
        a, b = (text[max(start - _CONTEXT, 0) : start + _SPAN] for text in self.texts)
        return a, b

    def explain(self, found: FieldChange) -> FieldChange:
        a, b = self.spans()
        evidence = [f"item {self.ids[0]} first differs at:", f"A {quoted(a)}", f"B {quoted(b)}"]
        return replace(found, items=self.ids, evidence=evidence)


@dataclass
class _Survey:
    """What the shared items' prompts show."""

    compared: int = 0
    differing: _Cases = field(default_factory=_Cases)
    reworded: _Cases = field(default_factory=_Cases)
    """The item's own part differs."""
    reframed: _Cases = field(default_factory=_Cases)
    """The difference lies neither in the item's own part nor in the choice of demonstrations."""
    reshown: _Cases = field(default_factory=_Cases)
    """The same demonstrations are answered in another form."""
    other_counts: _Cases = field(default_factory=_Cases)
    other_shots: bool = False
    own_part_unknown: bool = False
    header_unknown: bool = False
    questions_equal: bool = True


def _request_texts(x: Item, y: Item) -> tuple[str, str] | None:
    """The first texts that the model was given differently. A space may count as prompt or as continuation."""
    if x.prompt is None or y.prompt is None:
        return None
    if not (x.continuations and y.continuations):
        return None if x.prompt == y.prompt else (x.prompt, y.prompt)
    a, b = (
        [(item.contexts[i] if i < len(item.contexts) else prompt) + end for i, end in enumerate(item.continuations)]
        for item, prompt in ((x, x.prompt), (y, y.prompt))
    )
    return next((texts for texts in zip(a, b, strict=False) if texts[0] != texts[1]), None)


def _own_part(item: Item, text: str) -> tuple[str, str, str] | None:
    """The item's core text in the prompt, with what leads it on its line and all that follows it."""
    core = core_text(item)
    start = (item.prompt or "").rfind(core) if core else -1
    if not core or start < 0 or not text.startswith(core, start):
        return None
    return text[text.rfind("\n", 0, start) + 1 : start], core, text[start + len(core) :]


def _same_own_part(x: Item, y: Item, texts: tuple[str, str], *, same_tool: bool, reformatted: bool) -> bool | None:
    a, b = x.question, y.question
    if a and b and reformatted:
        a, b = a.strip(), b.strip()
    if a and b and a != b and (same_tool or a not in texts[1] or b not in texts[0]):
        return False
    own_x, own_y = _own_part(x, texts[0]), _own_part(y, texts[1])
    if own_x and own_y and not reformatted:
        return "".join(own_x).endswith("".join(own_y)) or "".join(own_y).endswith("".join(own_x))
    return True if a and b else None


def _lies_in_demonstrations(x: Item, a: str, b: str) -> bool:
    """Whether the differing stretch starts within a demonstration, or takes one's answer in."""
    own = _own_part(x, a)
    if own is None or "".join(a.split()) == "".join(b.split()):
        return False
    start = _common_start(a, b)
    end = _common_start(a[start:][::-1], b[start:][::-1])
    stretches = (a[start : len(a) - end], b[start : len(b) - end])
    lead, cue = own[0].strip(), (x.prompt or "").rpartition(own[1])[2].strip().rpartition("\n")[2]
    in_both = bool(cue) and all(cue in stretch for stretch in stretches)
    return in_both or (bool(lead) and lead in a[:start] and all(stretches))


def _answered_otherwise(x: Item, a: str, b: str) -> bool:
    """Whether both show the same questions in the same order, and most of them with another text for an answer."""
    own = _own_part(x, a)
    if own is None or not (lead := own[0].strip()):
        return False
    cue = (x.prompt or "").rpartition(own[1])[2].strip().rpartition("\n")[2] or "\n"
    first, second = ([shown.partition(cue) for shown in text.split(lead)[1:-1]] for text in (a, b))
    if [each[0] for each in first] != [each[0] for each in second]:
        return False
    return sum(p[2].split() != q[2].split() for p, q in zip(first, second, strict=True)) > len(first) / 2


def _same_header(x: Item, a: str, b: str) -> bool:
    own = _own_part(x, a)
    return bool(own and own[0].strip() and a.partition(own[0])[0] == b.partition(own[0])[0])


def _survey(pair: TaskPair, *, reformatted: bool) -> _Survey:
    seen = _Survey()
    if pair.same_requests:
        return _Survey(compared=len(pair.matching.shared))
    for first, other in pair.shared_items():
        seen.compared += first.prompt is not None and other.prompt is not None
        repeats = ((x, y, _request_texts(x, y)) for x, y in repeats_side_by_side(first, other))
        x, y, texts = next((each for each in repeats if each[2]), (first, other, None))
        if texts is None:
            continue
        seen.differing.add(x, *texts)
        if x.shots is not None and y.shots is not None:
            seen.other_shots |= pair.same_tool and x.shots != y.shots
            if len(x.shots) != len(y.shots):
                seen.other_counts.add(x, str(len(x.shots)), str(len(y.shots)))
        same = _same_own_part(x, y, texts, same_tool=pair.same_tool, reformatted=reformatted)
        seen.own_part_unknown |= same is None
        seen.questions_equal &= bool(same and x.question and x.question == y.question)
        seen.header_unknown = seen.header_unknown or not _same_header(x, *texts)
        if same is False:
            seen.reworded.add(x, *_ends(x, y, texts))
        elif not reformatted and _answered_otherwise(x, *texts):
            seen.reshown.add(x, *texts)
        elif not seen.reframed and not _lies_in_demonstrations(x, *texts):
            seen.reframed.add(x, *texts)
    return seen


def _ends(x: Item, y: Item, texts: tuple[str, str]) -> tuple[str, str]:
    """The items' own parts, so that other demonstrations do not hide where the wording differs."""
    if x.question and y.question and x.question != y.question:
        return x.question, y.question
    own_x, own_y = _own_part(x, texts[0]), _own_part(y, texts[1])
    return ("".join(own_x), "".join(own_y)) if own_x and own_y else texts


def _has_shots(pair: TaskPair) -> bool:
    return all(declared(pair, "shots.count"))


def _chat_changes(pair: TaskPair) -> list[FieldChange]:
    names = ["chat.used", "chat.system_prompt"]
    if all(declared(pair, "chat.used")):
        names += ["chat.template", *(["chat.multiturn"] if _has_shots(pair) else [])]
    return declared_changes(pair, "chat-format-drift", names)


def _wording_changes(pair: TaskPair, *, reformatted: bool, template: bool = True) -> list[FieldChange]:
    """The declared differences that can reach a prompt."""
    names = ["output_type", "prompt.description"]
    if pair.same_tool:
        names += ["prompt.template"] if template else []
        names += ["prompt.choices", "prompt.layout"]
        names += ["prompt.target"] if _has_shots(pair) and not pair.matching.changed else []
    if not reformatted:
        names += ["prompt.fewshot_delimiter"] if _has_shots(pair) else []
        if _has_shots(pair) or "generate_until" not in declared(pair, "output_type"):
            names.append("prompt.target_delimiter")
    return declared_changes(pair, "prompt-drift", names)


def _selection_changes(pair: TaskPair) -> list[FieldChange]:
    names = ["shots.sampler", "shots.pool"] if pair.same_tool else []
    names += [] if "first_n" in declared(pair, "shots.sampler") else ["shots.seed"]
    return declared_changes(pair, "shot-selection-drift", names) if _has_shots(pair) else []


def compare_prompts(pair: TaskPair) -> Iterator[Observation]:
    for seen in _differences(pair):
        yield (
            replace(seen, severity=Severity.WARNING) if isinstance(seen, FieldChange) and _is_mild(seen, pair) else seen
        )


def _is_mild(found: FieldChange, pair: TaskPair) -> bool:
    """Each model is usually run in its own chat markup, and another seed over one pool is another draw."""
    if found.field == "shots.pool":
        return _draws_from_items(pair)
    if found.field == "chat.system_prompt":
        return False
    return found.rule == "shot-selection-drift" or (found.rule == "chat-format-drift" and pair.same_model is False)


def _draws_from_items(pair: TaskPair) -> bool:
    """Then another pool is other data, which has its own rule."""
    return declared(pair, "shots.pool") == declared(pair, "data.revision")


def _differences(pair: TaskPair) -> Iterator[Observation]:
    counts = declared_changes(pair, "shot-count-drift", ["shots.count"])
    chat = _chat_changes(pair)
    if (
        all(found.field == "chat.system_prompt" for found in chat)
        and pair.same_model is False
        and all(declared(pair, "chat.used"))
        and not is_known(pair, "chat.template")
    ):
        chat += [change(pair, "chat.template", *declared(pair, "model.name"), "chat-format-drift")]
    seen = _survey(pair, reformatted=bool(chat))
    yield from counts
    if not seen.compared or seen.compared < len(pair.matching.shared):
        yield from _without_prompts(pair)
    if not seen.compared:
        chat = _chat_changes(pair)
        yield from chat + _wording_changes(pair, reformatted=bool(chat))
        yield from [] if counts else _selection_changes(pair)
    elif seen.differing:
        yield from (seen.differing.explain(found) if not counts else found for found in chat)
        yield from _explain(pair, seen, recounted=bool(counts), reformatted=bool(chat))
    else:
        yield from (found for found in chat if found.field in ("chat.used", "chat.system_prompt"))
        yield from declared_changes(pair, "prompt-drift", ["output_type"])


def _without_prompts(pair: TaskPair) -> Iterator[Unknown]:
    reason = "a run does not store its prompts" if pair.matching.shared else "the runs share no stored items"
    yield Unknown("prompt", "prompt-drift", reason)
    for name, rule in (("shots.count", "shot-count-drift"), ("chat.used", "chat-format-drift")):
        if not is_known(pair, name):
            yield Unknown(name, rule, f"a run records neither `{name}` nor prompts to compare", decisive=False)


def _explain(pair: TaskPair, seen: _Survey, *, recounted: bool, reformatted: bool) -> Iterator[Observation]:
    """Give differing prompts their causes, each once."""
    if seen.other_counts and not recounted:
        a, b = seen.other_counts.texts
        found = change(pair, "shots.applied", int(a), int(b), "shot-count-drift")
        yield replace(found, items=seen.other_counts.ids, evidence=["the prompts hold other numbers of shots"])
        recounted = True
    selection = [found for found in _selection_changes(pair) if not recounted or found.field == "shots.pool"]
    redrawn = seen.other_shots or not (reformatted or seen.reworded or seen.reframed or seen.reshown)
    wording = _wording_changes(pair, reformatted=reformatted, template=not seen.questions_equal)
    if _has_shots(pair) and not (recounted or selection) and redrawn and (seen.other_shots or not wording):
        selection = [change(pair, "shots.demonstrations", *seen.differing.spans(), "shot-selection-drift")]
    explained = bool(recounted or reformatted or selection)
    yield from (found if wording or reformatted else seen.differing.explain(found) for found in selection)
    cases = seen.reworded or seen.reshown or (None if explained else seen.reframed or seen.differing)
    if wording:
        yield from ((cases or seen.differing).explain(found) for found in wording)
    elif cases:
        yield cases.explain(change(pair, "prompt.text", *cases.spans(), "prompt-drift"))
    elif _wording_unknown(pair, seen):
        yield Unknown("prompt", "prompt-drift", "the wording cannot be told apart from the shots or the chat format")


def _wording_unknown(pair: TaskPair, seen: _Survey) -> bool:
    template_known = pair.same_tool and is_known(pair, "prompt.template")
    return (seen.own_part_unknown and not template_known) or (
        seen.header_unknown and not is_known(pair, "prompt.description")
    )
