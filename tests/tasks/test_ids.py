"""Ids change when, and only when, meaning does."""

import pytest

from tests.support.tasks import numbered

CHOOSING = "task.output_type=multiple_choice task.doc_to_choice=[a0,a1,a2,a3]"
SAMPLING = "task.generation_kwargs.do_sample=true"


@pytest.fixture
def ids(space):
    space.task(rows=numbered(4), doc_to_text="{{ q }}?")
    space.write("other.jsonl", numbered(4, start=4))
    space.write("copy.csv", "a,q\r\n" + "".join(f"a{n},q{n}\r\n" for n in range(4)))
    return lambda overrides: space.ids(*overrides.split())


@pytest.mark.parametrize(
    ("base", "change"),
    [
        ("", "shots=0 shots.sampler=first_n shots.seed=1 task.data.shots=other.jsonl"),
        ("parser=none", "task.target_delimiter=x task.overflow=drop_shots"),
        ("", "seed=5 task.generation_kwargs.top_p=0.5 task.generation_kwargs.top_k=3"),
        ("", "task.generation_kwargs.temperature=0.7 task.generation_kwargs.do_sample=false"),
        ("", "task.data.test=copy.csv"),
        ("", "task.doc_to_text='{{q}}?' task.version=1.0"),
        ("parser=none", "task.metrics=[exact_match@1]"),
        ("shots=1", "task.data.shots=copy.csv task.num_fewshot=3"),
        ("shots=1 shots.sampler=first_n", "shots.seed=1"),
        ("task.generation_kwargs.until=[a,b]", "task.generation_kwargs.until=[b,a,b]"),
        (CHOOSING, f"parser=strict seed=3 task.repeats=4 {SAMPLING}"),
    ],
)
def test_no_change_of_meaning(ids, base, change):
    assert ids(f"{base} {change}") == ids(base)


@pytest.mark.parametrize(
    ("base", "change"),
    [
        ("", "shots=1"),
        ("", "limit=2"),
        ("", "task.data.test=other.jsonl"),
        ("", "task.doc_to_text='{{q}}'"),
        ("", "task.repeats=2"),
        ("", "task.generation_kwargs.until=[]"),
        ("", "task.gen_prefix=So"),
        ("task.gen_prefix=So parser=none", "task.target_delimiter=x"),
        ("shots=1 task.fewshot_config.samples=[{q:x,a:1}]", "task.fewshot_config.samples=[{q:x,a:2}]"),
        ("", SAMPLING),
        (SAMPLING, "seed=1"),
        ("shots=1", "shots.seed=1"),
        ("shots=1", "shots.sampler=per_task"),
        ("shots=1", "task.data.shots=other.jsonl"),
        ("shots=1 parser=none", "task.target_delimiter=x"),
    ],
)
def test_a_change_of_generation_alone(ids, base, change):
    before, after = ids(base), ids(f"{base} {change}")
    assert (after[0] != before[0], after[1] != before[1]) == (True, False)


@pytest.mark.parametrize("change", ["parser=strict", "task.metrics=[rouge_l]", "task.version=2", "task.slices=[q]"])
def test_a_change_of_scoring_alone(ids, change):
    before, after = ids(""), ids(change)
    assert (after[0] != before[0], after[1] != before[1]) == (False, True)
