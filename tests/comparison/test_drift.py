"""Each rule about two runs: a case that fires it and nothing else, and near misses that stay quiet."""

import pytest
from msgspec.structs import replace

from evalrepro.errors import InputError
from evalrepro.findings.settings import Settings, SettingsFile, Waiver
from evalrepro.runs.setup import JudgeSetup
from evalrepro.scoring.parser import PARSERS
from tests.support.pairs import compared, fields, fired, graded, sum_items, sums_run, sums_task
from tests.support.runs import build_run, choice_item, claim, item, task

TWO, OTHER_TWO, THREE = (90, 91), (95, 96), (90, 91, 92)
CHAT = {"wrap": "<user>{}</user><bot>", "chat__used": True, "chat__template": "t1"}
JUDGE = JudgeSetup("gpt-4", "Which is better?", "davinci", "half")
OTHER_MODEL = {"model__name": "org/large", "model__revision": "b" * 40}
RENAMED_STRICT = PARSERS.create(
    "regex",
    {
        "regex_pattern": r"#### (\-?[0-9\.\,]+)",
        "regexes_to_ignore": [",", r"\$", "(?s).*#### ", r"\.$"],
        "ignore_case": True,
    },
)

FIRING = {
    "shots": ({"shots": TWO}, {"shots": THREE}, "shot-count-drift", "shots.count"),
    "no shots": ({}, {"shots": TWO, "shots__seed": 7}, "shot-count-drift", "shots.count"),
    "parser": ({}, {"parser": "flexible"}, "parser-drift", "parser"),
    "template": ({"shots": TWO}, {"shots": TWO, "template": "Question: {}\nA:"}, "prompt-drift", "prompt.template"),
    "trailing space": ({}, {"template": "Q: {}\nA: "}, "prompt-drift", "prompt.template"),
    "silent instruction": ({"shots": TWO}, {"shots": TWO, "header": "Add.\n"}, "prompt-drift", "prompt.text"),
    "silent delimiter": ({"shots": TWO}, {"shots": TWO, "gap": "\n"}, "prompt-drift", "prompt.text"),
    "other tool's wording": ({}, {"tool": "other", "template": "{} Answer:"}, "prompt-drift", "prompt.text"),
    "chat": ({"shots": TWO}, {"shots": TWO, **CHAT}, "chat-format-drift", "chat.used"),
    "system prompt": (CHAT, {**CHAT, "chat__system_prompt": "Be brief."}, "chat-format-drift", "chat.system_prompt"),
    "limit": ({}, {"outputs": graded(10, 2)}, "subset-drift", "data.items"),
    "temperature": ({}, {"decoding__temperature": 0.7}, "decoding-drift", "decoding.temperature"),
    "budget": ({}, {"decoding__max_tokens": 32}, "decoding-drift", "decoding.max_tokens"),
    "stops": ({}, {"decoding__stops": ("Q:",)}, "decoding-drift", "decoding.stops"),
    "metric": ({}, {"metric": "normalized_match"}, "metric-drift", "metric"),
    "judge": ({"judge": JUDGE}, {"judge": replace(JUDGE, model="gpt-5")}, "judge-drift", "judge.model"),
    "baseline": ({"judge": JUDGE}, {"judge": replace(JUDGE, baseline="gpt-3")}, "judge-drift", "judge.baseline"),
}
QUIET = {
    "the same run": ({"shots": TWO}, {"shots": TWO}),
    "another model": ({}, {**OTHER_MODEL, "outputs": graded(20)}),
    "a parser under another name": ({}, {"parser": RENAMED_STRICT}),
    "the sampler at 0 shots": ({}, {"shots__sampler": "first_n", "shots__seed": 9, "prompt__fewshot_delimiter": "--"}),
    "a seed that drew the same shots": ({"shots": TWO}, {"shots": TWO, "shots__seed": 2}),
    "the order of stops": ({}, {"decoding__stops": ("Q:", "\n\n", "\n\nQ")}),
    "top_p when greedy": ({"decoding__top_p": 1.0}, {"decoding__top_p": 0.9}),
    "another sampling seed": tuple({"decoding__temperature": 1.0, "decoding__seed": seed} for seed in (1, 2)),
    "a template spelt otherwise": ({}, {"prompt__template": "Q: {{question}}\nA:"}),
    "another tool, silent on its prompt": ({}, {"tool": "other", "prompt__template": None, "shots__count": None}),
    "another task name": ({}, {"name": "addition"}),
    "a chat template that renders alike": (CHAT, {**CHAT, "chat__template": "t2"}),
    "one judge": ({"judge": JUDGE}, {"judge": JUDGE}),
    "another batch size": ({"runtime": {"batch_size": 4}}, {"runtime": {"batch_size": 8}}),
}


@pytest.mark.parametrize(("a", "b", "rule", "field"), FIRING.values(), ids=FIRING)
def test_one_cause_gives_one_error_unless_it_is_declared(a, b, rule, field):
    runs = sums_run(**a), sums_run(**b)
    for pair in (runs, runs[::-1]):
        report = compared(*pair)
        assert (fired(report), report.comparable) == ([rule], False)
        assert field in fields(report)
    for name in (field, field.partition(".")[0]):
        declared = compared(*runs, name)
        assert (fired(declared), declared.comparable) == ([], True)
        assert field in fields(declared)


@pytest.mark.parametrize(("a", "b"), QUIET.values(), ids=QUIET)
def test_what_cannot_matter_is_no_drift(a, b):
    report = compared(sums_run(**a), sums_run(**b))
    assert (fired(report), report.comparable) == ([], True)


@pytest.mark.parametrize(
    "change", [{"template": "Problem: {}\nA:"}, {"header": "Add.\n", "prompt__description": "Add.\n"}]
)
@pytest.mark.parametrize("tool", ["test", "other"])
def test_declaring_the_shots_does_not_excuse_the_wording(change, tool):
    report = compared(sums_run(shots=TWO), sums_run(shots=THREE, tool=tool, **change), "shots")
    assert (fired(report), report.comparable) == (["prompt-drift"], False)


def test_wording_that_hides_behind_the_shots_is_unknown():
    hidden = sums_run(shots=THREE, header="Add.\n", tool="other", prompt__description=None)
    assert compared(sums_run(shots=TWO), hidden, "shots").comparable is None


def test_function_addresses_are_no_drift():
    a = sums_run(shots=TWO, prompt__layout={"process": "<function clean at 0x7f01>"})
    b = sums_run(shots=THREE, prompt__layout={"process": "<function clean at 0x7f99>"})
    assert fired(compared(a, b)) == ["shot-count-drift"]


def test_the_first_differing_span_shows_its_whitespace():
    [finding] = compared(sums_run(), sums_run(template="Q: {}\nA: ")).findings
    assert finding.evidence[-2:] == ['A "Q: What is 0 plus 0?\\nA:"', 'B "Q: What is 0 plus 0?\\nA: "']


@pytest.mark.parametrize("b", [{"shots": OTHER_TWO, "shots__seed": 2}, {"shots": OTHER_TWO}, {"shots": TWO[::-1]}])
def test_other_demonstrations_are_a_warning(b):
    report = compared(sums_run(shots=TWO), sums_run(**b))
    assert (fired(report), report.comparable) == (["shot-selection-drift"], True)


def test_demonstrations_dropped_to_fit_are_another_shot_count():
    def run(shots):
        items = [replace(entry, shots=tuple(map(str, shots))) for entry in sum_items(graded(5), shots=shots)]
        return sums_run(items=items, shots__count=3, shots__is_maximum=True)

    assert fired(compared(run(THREE), run(TWO))) == ["shot-count-drift"]


def test_another_chat_format_is_a_warning_between_models():
    report = compared(sums_run(), sums_run(**CHAT, **OTHER_MODEL))
    assert [(finding.rule, finding.severity) for finding in report.findings] == [("chat-format-drift", "warning")]
    assert report.comparable


def _edited(**change):
    items = sum_items(graded(10, 6, 4))
    items[3] = replace(items[3], **change)
    return sums_run(items=items)


def test_an_edited_reference_or_question_is_dataset_drift():
    [other] = sum_items(["#### 6"], first=77)
    for run in (_edited(targets=("7",)), _edited(row=other.row, prompt=other.prompt, question=other.question)):
        report = compared(sums_run(), run)
        assert fired(report) == ["dataset-drift"]
        assert (report.findings[0].items, report.findings[0].location.line) == (["3"], 4)


def test_items_match_whatever_their_ids_order_and_unseen_columns():
    items = sum_items(graded(10, 6, 4))[::-1]
    moved = [replace(entry, id=str(n), row={**entry.row, "source": "web"}) for n, entry in enumerate(items)]
    report = compared(sums_run(), sums_run(items=moved))
    assert (report.findings, report.comparable, report.gaps[0].n) == ([], True, 20)


def test_reordered_options_are_dataset_drift():
    def run(choices, gold):
        return build_run(task([choice_item(0, [-1, -2], gold, choices, prompt="Sky?", question="Sky?")]), metric="acc")

    assert fired(compared(run(["blue", "red"], 0), run(["red", "blue"], 1))) == ["dataset-drift"]


def test_scores_pair_by_meaning_and_never_across():
    def run(*parsers):
        sums = sums_task()
        return build_run(sums, claims=[claim(sums, parser=parser) for parser in parsers])

    report = compared(run("strict", "flexible"), run("flexible", RENAMED_STRICT))
    assert [(gap.parser_a, gap.parser_b) for gap in report.gaps] == [("strict", "regex"), ("flexible", "flexible")]
    assert report.comparable
    partial = compared(run("strict", "flexible"), run("flexible"))
    assert (partial.comparable, partial.unpaired_a) == (True, ["sums exact_match (strict)"])


def test_renamed_tasks_pair_by_content():
    a = build_run(sums_task(graded(5), "low"), sums_task(graded(5), "high", first=50))
    b = build_run(sums_task(graded(5), "x", first=50), sums_task(graded(5), "y"), sums_task(graded(5), "z", first=80))
    report = compared(a, b)
    assert {(gap.task, gap.task_b) for gap in report.gaps} == {("low", "y"), ("high", "x")}
    assert (report.comparable, report.unpaired_b) == (True, ["z exact_match"])


def test_unknown_never_equals_unknown():
    sums = sums_task()
    custom = build_run(sums, claims=[claim(sums, parser="strict", method=None, combiner=claim(sums).method.metric)])
    no_prompts = build_run(task([item(n, "1", "1") for n in range(5)]))
    no_items = build_run(sums_task(items=[], declared=20), claims=sums_run().claims)
    for run in (custom, no_prompts, no_items, sums_run(judge=JudgeSetup())):
        report = compared(run, run)
        assert (report.comparable, report.findings) == (None, [])
        assert report.doubts


def test_custom_code_that_scores_the_same_outputs_differently_is_parser_drift():
    sums = sums_task()
    combiner = claim(sums).method.metric
    a, b = (
        build_run(sums, claims=[claim(sums, parser=p, method=None, combiner=combiner)]) for p in ("strict", "flexible")
    )
    report = compared(a, b)
    assert fired(report) == ["parser-drift"]
    assert report.gaps[0].parts.parser == pytest.approx(0.3)


ESSAYS = [f"Adding {n} to itself doubles it, as anyone can check by counting on their own hands." for n in range(9)]


@pytest.mark.parametrize(
    ("outputs", "model", "severity"),
    [
        (ESSAYS, OTHER_MODEL, "error"),
        (ESSAYS, {**OTHER_MODEL, "model__revision": "main"}, "warning"),
        (ESSAYS, {"model__name": "small", "model__revision": None}, None),
        (graded(9), OTHER_MODEL, None),
    ],
)
def test_stale_outputs(outputs, model, severity):
    report = compared(sums_run(outputs), sums_run(outputs, **model))
    expected = [("stale-outputs", severity)] if severity else []
    assert [(finding.rule, finding.severity) for finding in report.findings] == expected


def test_other_queries_may_retrieve_the_same_soft_prompt():
    def run(library, seed):
        return sums_run(ESSAYS, model__soft_prompts={"prompts": library, "seed": seed})

    assert fired(compared(run("one", 1), run("one", 2))) == []
    assert fired(compared(run("one", 1), run("other", 1))) == ["stale-outputs"]


def test_other_long_outputs_of_another_model_are_not_stale():
    assert fired(compared(sums_run(ESSAYS), sums_run([f"So. {text}" for text in ESSAYS], **OTHER_MODEL))) == []


def test_runtime_drift_names_what_differs_and_counts_the_flips():
    a, b = sums_run(graded(10), runtime={"batch_size": 4}), sums_run(graded(8, 0, 2), runtime={"batch_size": 8})
    [finding] = [finding for finding in compared(a, b).findings if finding.rule == "runtime-drift"]
    assert "2 scores flipped" in finding.message
    assert (finding.items, finding.evidence) == (["8", "9"], ["runtime.batch_size: 4 -> 8"])
    assert compared(a, b).comparable
    assert fired(compared(a, b, "runtime")) == []


@pytest.mark.parametrize(("shift", "expected"), [(2e-5, []), (0.1, ["runtime-drift"])])
def test_float_noise_in_likelihoods_is_no_runtime_drift(shift, expected):
    def run(offset):
        items = [choice_item(n, [-1 + offset, -2], 0, prompt=f"Q{n}") for n in range(5)]
        return build_run(task(items, model__name="gpt2"), metric="acc")

    assert fired(compared(run(0), run(shift))) == expected


@pytest.mark.parametrize(("right", "fires"), [(10, False), (12, True), (20, False)])
def test_gap_within_noise(right, fires):
    report = compared(sums_run(graded(10, 0, 10)), sums_run(graded(right, 0, 20 - right), **OTHER_MODEL))
    assert [finding.rule for finding in report.findings] == ["gap-within-noise"] * fires


def test_a_misspelt_field_is_an_error():
    with pytest.raises(InputError, match="did you mean `shots`"):
        compared(sums_run(), sums_run(), "shotz")


def test_a_waived_drift_leaves_the_runs_comparable():
    settings = Settings(SettingsFile(waivers=(Waiver("parser-drift", "*", "the ablation"),)))
    assert compared(sums_run(), sums_run(parser="flexible"), settings=settings).comparable


def test_a_sweep_is_offered_only_for_several_causes():
    assert compared(sums_run(), sums_run(shots=TWO, parser="flexible")).sweep is None
    sweep = compared(sums_run(), sums_run(shots=TWO, **OTHER_MODEL)).sweep
    assert (sweep.causes, sweep.runs) == (["model", "shots"], 4)


def test_another_split_of_one_task_in_a_suite_is_drift():
    def run(split, first):
        return build_run(sums_task(graded(5), "low"), sums_task(graded(5), "high", first=first, split=split))

    assert fired(compared(run("test", 50), run("validation", 70))) == ["subset-drift"]
