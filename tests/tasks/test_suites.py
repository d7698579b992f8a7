import pytest

from evalrepro.errors import InputError
from tests.support.tasks import members, numbered


@pytest.fixture
def parts(space):
    for name in "abc":
        space.task(name, rows=numbered(3), parsers=["strict", "flexible"], limit=1)
    return space


def test_a_tree_of_averages_is_taken_under_each_parser(parts):
    parts.task(tasks=list("abc"), averages=[{"name": "all", "of": [{"name": "ab", "of": ["a", "b"]}, "c"]}])
    averages = parts.resolve().averages
    assert [(one.name, one.parser) for one in averages] == [
        (name, parser) for name in ("ab", "all") for parser in ("flexible", "strict")
    ]
    assert [tuple(member.key) for member in averages[3].average.members] == [
        ("ab", "exact_match", "strict", None),
        ("c", "exact_match", "strict", None),
    ]


def test_the_order_of_writing_changes_no_id(parts):
    first, second = {"name": "x", "of": ["a", "b"]}, {"name": "y", "of": ["b", "c"]}
    parts.task(tasks=list("abc"), averages=[first, second])
    before = parts.ids()
    parts.task(tasks=list("cba"), averages=[second, first | {"of": ["b", "a"]}])
    assert parts.ids() == before


def test_the_suite_overrides_its_members_and_the_experiment_both(parts):
    parts.task(tasks=["a", {"task": "a", "name": "again", "num_fewshot": 2}], limit=2)
    tasks = parts.resolve().generation
    assert {name: (task.limit, task.shots.count) for name, task in tasks.items()} == {"a": (2, 0), "again": (2, 2)}
    assert {(task.limit, task.shots.count) for task in parts.resolve("limit=3", "shots=1").generation.values()} == {
        (3, 1)
    }


def test_members_with_no_metric_in_common_give_their_first(space):
    assert members(space.resolve("task=mixed", may_fetch=True)) == {("overall", "mean"): ["sums", "titles"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tasks:\n  - a\n  - aa\n", "t.yaml:3: .*no task `aa`"),
        ("tasks:\n  - t\n", "t.yaml:2: .*circular"),
        ("tasks: []\n", "nothing to run"),
        ("tasks:\n  - a\n  - {task: a, limit: 2}\n", "twice"),
        ("tasks: [a]\nlimmit: 2\n", "t.yaml:2: .*did you mean `limit`"),
        ("tasks: [a]\naverages:\n  - name: m\n    of: [b]\n", "t.yaml:4: .*which the suite lacks"),
        ("tasks: [a]\naverages:\n  - {name: m, of: [a, a]}\n", "t.yaml:3: .*a member twice"),
        ("tasks: [a]\naverages:\n  - {name: m, of: [a, {task: a, metric: exact_match}]}\n", "a member twice"),
        ("tasks: [a]\naverages:\n  - {name: a, of: [a]}\n", "names two"),
        ("tasks: [a]\naverages:\n  - {name: m, of: [a], metric: acc}\n", "no such score"),
        ("protocol: gantlet\n", "t.yaml:1: .*did you mean `gauntlet`"),
    ],
)
def test_mistakes(parts, text, message):
    parts.write("conf/task/t.yaml", text)
    with pytest.raises(InputError, match=message):
        parts.resolve()


def test_a_members_mistake_is_shown_in_its_own_file(parts):
    parts.task("b", rows=numbered(1), doc_to_text="question")
    parts.task(tasks=["a", "b"], limit=1)
    with pytest.raises(InputError, match=r"b.yaml:3: "):
        parts.resolve()


def test_a_suites_misspelt_key_is_not_blamed_on_a_member(parts):
    parts.task(tasks=["a"], average=[])
    with pytest.raises(InputError, match=r"the task `t` has an unknown key `average`.*`averages`"):
        parts.resolve()
