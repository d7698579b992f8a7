"""What a task's file means, and how its mistakes are shown."""

import pytest

from evalrepro.contract.model import Chat
from evalrepro.errors import InputError
from evalrepro.tasks.requests import validate_task
from tests.support.tasks import Words, numbered

CHOOSING = {"output_type": "multiple_choice", "doc_to_choice": "choices"}
FIRST_TWO = {"num_fewshot": 2, "fewshot_config": {"sampler": "first_n"}}


def test_a_prompt_is_description_then_shots_then_item(space):
    space.task(rows=numbered(3), description="About {{ q }}.\n", target_delimiter=" -> ", **FIRST_TWO)
    item = space.items()[1]
    assert item.prompt == "About q1.\nq0 -> a0\n\nq2 -> a2\n\nq1"
    assert (item.id, item.question, item.targets, item.shots, item.line) == ("1", "q1", ("a1",), ("0", "2"), 2)


@pytest.mark.parametrize(
    ("chat", "prompt"),
    [
        (Chat(), "<system>Add.<user>q1<assistant>a1<user>q2<assistant>a2<user>q0<assistant>"),
        (Chat("Be brief.", multiturn=False), "<system>Be brief.\n\nAdd.<user>q1 a1\n\nq2 a2\n\nq0<assistant>"),
    ],
)
def test_chat_turns(space, chat, prompt):
    space.task(rows=numbered(3), description="Add.", **FIRST_TWO)
    assert space.items(chat=chat)[0].prompt == prompt


@pytest.mark.parametrize(
    ("cell", "target", "gold"),
    [(1, "a", (1,)), ("1", "a", (1,)), ("y", "a", (1,)), (True, "a", (1,)), ([0, 1], "a", (0, 1)), (9, 0, (0,))],
)
def test_ways_to_name_the_right_choice(space, cell, target, gold):
    space.task(rows=[{"q": "?", "a": cell, "choices": ["x", "y"]}], doc_to_target=target, **CHOOSING)
    (item,) = space.items()
    assert (item.gold, item.continuations) == (gold, (" x", " y"))


def test_csv_cells_stay_text_and_still_give_choices(space):
    space.write("t.csv", 'id,q,choices,a\n007,NA,"[""7"", ""1"", ""2""]",2\n008,?,"[\'x\', \'y\']",0\n')
    space.task(data={"test": "t.csv"}, doc_to_text="q", doc_to_target="a", **CHOOSING)
    assert [(i.id, i.prompt, i.targets) for i in space.items()] == [("007", "NA", ("2",)), ("008", "?", ("x",))]


def test_digits_are_a_choices_text_where_the_file_shows_it(space):
    rows = [{"q": "?", "choices": ["1", "2", "30"], "a": a} for a in ("2", "30")]
    space.task(rows=rows, **CHOOSING)
    assert [item.gold for item in space.items()] == [(1,), (2,)]
    space.task(rows=rows[:1], **CHOOSING)
    with pytest.raises(InputError, match=r"t.jsonl:1: .*the index of a choice or its text"):
        space.items()
    assert space.items("task.doc_to_target='{{ a }}'")[0].gold == (2,)


def test_choices_can_be_the_contexts(space):
    rows = [{"q": n % 2, "a": f"won {n}.", "choices": [f"Red {n}", f"Blue {n}"]} for n in range(2)]
    space.task(rows=rows, num_fewshot=1, **CHOOSING)
    item = space.items()[0]
    assert item.contexts == ("Blue 1 won 1.\n\nRed 0", "Blue 1 won 1.\n\nBlue 0")
    assert (item.continuations, item.gold) == ((" won 0.", " won 0."), (0,))


@pytest.mark.parametrize(
    ("cell", "targets"), [(["x", "y"], ("x", "y")), (18, ("18",)), ({"k": "é"}, ('{"k": "é"}',)), ("[1]", ("[1]",))]
)
def test_generation_targets(space, cell, targets):
    space.task(rows=[{"q": "?", "a": cell}])
    assert space.items()[0].targets == targets


def test_open_prompts_need_no_target(space):
    space.write("data/lima/test.jsonl", [{"conversations": ["Tell a story."], "source": "authors"}])
    (request,) = space.requests("task=lima")
    assert (request.item.prompt, request.item.targets, request.decoding.stops) == ("Tell a story.", (), ())


def test_seeds_follow_from_seed_task_item_and_repeat_alone(space):
    rows = [row | {"id": row["q"]} for row in numbered(3)]
    sampling = {"repeats": 2, "generation_kwargs": {"do_sample": True}}

    def seeds(*overrides):
        return {(request.item.id, request.repeat): request.seed for request in space.requests(*overrides)}

    space.task(rows=rows, **sampling)
    before = seeds()
    assert list(before) == [(f"q{item}", repeat) for item in range(3) for repeat in range(2)]
    assert len({*before.values(), *seeds("seed=1").values()}) == 12
    space.task(rows=rows[::-1], **sampling)
    assert seeds() == before


def test_overflow_policies(space):
    space.task(rows=numbered(5), num_fewshot=4, fewshot_config={"sampler": "first_n"})
    with pytest.raises(InputError, match=r"t.jsonl:1: .*by 3 tokens.*drop_shots"):
        space.requests(tokenizing=Words(6))
    item = space.items("task.overflow=drop_shots", tokenizing=Words(6))[0]
    assert (item.shots, item.dropped_shots, item.truncated_tokens) == (("1", "2"), 2, 0)
    request = space.requests("task.overflow=truncate", tokenizing=Words(6))[0]
    assert (request.truncate, request.item.truncated_tokens, request.item.dropped_shots) == ("left", 3, 0)
    with pytest.raises(InputError, match="with 0 shots"):
        space.requests("task.overflow=drop_shots", tokenizing=Words(0))
    request = space.requests("task.overflow=drop_shots", "task.truncate=right", tokenizing=Words(0))[0]
    assert (request.truncate, request.item.dropped_shots) == ("right", 4)


def test_parsers_and_measures(space):
    parsers = ["strict", "number", {"name": "last", "regex_pattern": r"\d", "group_select": -1}]
    space.task(
        rows=numbered(1),
        parsers=parsers,
        repeats=5,
        metrics=["pass@2", "maj@5", {"metric": "rouge_l", "reduce": "max"}],
    )
    scoring = space.resolve().scoring["t"]
    assert [spec.use for spec in scoring.parsers.values()] == ["strict@1", "number@1", "regex@1"]
    assert {name: (one.reducer.use, one.reducer.options) for name, one in scoring.measures.items()} == {
        "pass@2": ("pass_at@1", {"k": 2}),
        "maj@5": ("majority@1", {}),
        "rouge_l": ("max@1", {}),
    }
    assert list(space.resolve("parser=flexible").scoring["t"].parsers) == ["flexible"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("num_fewshots: 2", "did you mean `num_fewshot`"),
        ("description: '{{ q'", "is not valid"),
        ("description: '{{ qq }}'", "no column `qq`"),
        ("doc_to_choice: options", "no column `options`"),
        ("parsers: [{regex_pattern: '('}]", "does not compile"),
        ("parsers: [strikt]", "did you mean `strict`"),
        ("metrics: [acc]", "reads likelihoods"),
        ("metrics: [exact_mach]", "did you mean `exact_match`"),
        ("metrics: [pass@3]", "raise `repeats`"),
        ("metric_list: []", "evalrepro convert"),
        ("test_split: test", "`data.test`"),
        ("metrics: [{metric: exact_match, ignore_case: true}]", "give it to the parser"),
        ("gen_prefix: '{{ qq }}'", "no column `qq`"),
        ("output_type: multiple_choice", "add `doc_to_choice`"),
        ("generation_kwargs: {max_gen_toks: 0}", "no tokens"),
        ("slices: [topic]", "no column `topic`"),
    ],
)
def test_a_mistake_names_its_line_and_fix(space, line, message):
    space.write("t.jsonl", numbered(2))
    space.write("conf/task/t.yaml", f"data: {{test: t.jsonl}}\ndoc_to_text: q\n{line}\ndoc_to_target: a\n")
    with pytest.raises(InputError, match=message) as caught:
        space.resolve()
    assert (str(caught.value.location), bool(caught.value.fix)) == ("conf/task/t.yaml:3", True)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"id": 2, "a": 0, "choices": ["x"]}, "no column `q`"),
        ({"id": 2, "q": None, "a": 0, "choices": ["x"]}, "is null"),
        ({"id": 2, "q": "?", "a": 1, "choices": ["x"]}, "none of the 1 choices"),
        ({"id": 2, "q": "?", "a": -1, "choices": ["x"]}, "none of the 1 choices"),
        ({"id": 2, "q": "?", "a": 0, "choices": "x, y"}, "no list of texts"),
        ({"id": 1, "q": "?", "a": 0, "choices": ["x"]}, "also that of line 1"),
    ],
)
def test_a_bad_row_is_refused_with_no_model(space, row, message):
    space.task(rows=[{"id": 1, "q": "?", "a": 0, "choices": ["x"]}, row], **CHOOSING)
    with pytest.raises(InputError, match=f"t.jsonl:2: task `t`: .*{message}"):
        validate_task("t", space.resolve().generation["t"], space.root)


def test_half_a_character_is_refused(space):
    space.task(rows=[*numbered(1), {"q": "cut \ud83d", "a": "x"}])
    with pytest.raises(InputError, match=r"t.jsonl:2: .*half of a character"):
        space.resolve()


@pytest.mark.parametrize("task", ["sums", "science", "titles"])
def test_the_example_tasks_have_no_row_twice(space, task):
    space.resolve(f"task={task}", "shots=1", may_fetch=True)
    rows = [line for file in space.root.glob(f"data/{task}/*") for line in file.read_text().splitlines()]
    assert len(set(rows)) == len(rows) >= 36
    assert all(len(item.shots) == 12 for item in space.items(f"task={task}", "shots=12"))


@pytest.mark.parametrize(
    ("cell", "choices"),
    [
        ("['007' 'NA'\n \"it's\"]", ("007", "NA", "it's")),
        ("['a\\' \\'b', \"c' 'd\"]", ("a' 'b", "c' 'd")),
        ("[1.50, 2]", ("1.50", "2")),
    ],
)
def test_choices_in_a_cell_are_neither_joined_nor_retyped(space, cell, choices):
    space.task(rows=[{"q": "?", "a": 0, "choices": cell}], **CHOOSING)
    assert space.items()[0].choices == choices


def test_each_listed_choice_can_be_a_template(space):
    space.task(rows=[{"q": "?", "a": 1, "x": "007"}], output_type="multiple_choice", doc_to_choice=["{{ x }}", "{x}"])
    assert space.items()[0].choices == ("007", "{x}")


def test_letters_are_positions_unless_the_choices_are_letters(space):
    def golds(*rows):
        space.task(rows=[{"q": "?", "choices": list(choices), "a": a} for choices, a in rows], **CHOOSING)
        return [item.gold[0] for item in space.items()]

    assert golds(("xyz", "C"), ("xyz", "A"), ("CxA", "A")) == [2, 0, 0]
    assert golds(("CBA", "C"), ("CBA", "A")) == [0, 2]
    with pytest.raises(InputError, match=r"t.jsonl:3: .*'B' names none"):
        golds(("CBA", "C"), ("CBA", "A"), ("CxA", "B"))


def test_a_question_that_is_a_digit_is_still_a_question(space):
    space.task(rows=[{"q": "1", "choices": ["even", "odd"], "a": "odd"}], **CHOOSING)
    assert [(item.prompt, item.contexts) for item in space.items()] == [("1", ())]


@pytest.mark.parametrize(
    ("cell", "targets"), [("[1, 2]", ("[1, 2]",)), ([1, 2], ("1", "2")), ('["x", "y"]', ("x", "y"))]
)
def test_a_template_lists_answers_unless_the_list_is_the_answer(space, cell, targets):
    space.task(rows=[{"q": "?", "a": cell}], doc_to_target="{{ a }}")
    assert space.items()[0].targets == targets


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Q: {q}", r"write `\{\{ q \}\}`"),
        ("{{ q.strip }}", r"write `\.strip\(\)`"),
        ("{{ 'Q: ' ~ d.items }}", r"\['items'\]"),
        ("{{ q | map('upper') }}", r"\| list"),
        ("nan", "is null"),
        ("Q: {{ nan }}", "is null"),
    ],
)
def test_a_prompt_that_was_not_meant_is_refused(space, text, message):
    space.task(rows=[{"q": "?", "a": "x", "d": {"items": 1}, "nan": float("nan")}], doc_to_text=text)
    with pytest.raises(InputError, match=f"(?s)conf/task/t.yaml.*{message}"):
        space.resolve()


def test_a_description_may_hold_braces(space):
    space.task(rows=numbered(1), description="Reply as {a}. ")
    assert space.items()[0].prompt == "Reply as {a}. q0"


def test_a_lone_value_stands_for_its_long_form(space):
    space.task(rows=numbered(2), metrics=["rouge_l"], parsers=["trim"], slices=["q"])
    assert space.ids("task.metrics=rouge_l", "task.parsers=trim", "task.slices=q") == (long_form := space.ids())
    space.task(data="t.jsonl", doc_to_text="q", doc_to_target="a")
    assert space.ids()[0] == long_form[0]


def test_rows_are_selected_by_a_flag(space):
    space.task(rows=[row | {"keep": row["q"] == "q1"} for row in numbered(3)], data={"where": {"keep": True}})
    assert [item.prompt for item in space.items()] == ["q1"]


def test_demonstrations_need_no_id_column(space):
    space.write("pool.jsonl", numbered(1, start=5))
    space.task(rows=[{"q": "?", "a": "x", "key": "k"}], data={"shots": "pool.jsonl", "id_column": "key"}, num_fewshot=1)
    assert [(item.id, item.shots) for item in space.items()] == [("k", ("shots/0",))]


def test_a_bad_inline_demonstration_is_shown_at_its_line(space):
    space.write("t.jsonl", numbered(1))
    head = "data: t.jsonl\ndoc_to_text: q\ndoc_to_target: a\nnum_fewshot: 1\n"
    space.write("conf/task/t.yaml", head + "fewshot_config:\n  samples:\n    - {q: x, a: y}\n    - {q: x}\n")
    with pytest.raises(InputError, match=r"t.yaml:8: .*no column `a`"):
        space.resolve()


def test_a_null_is_the_default(space):
    space.task(rows=numbered(2))
    assert space.ids("task.description=null", "task.num_fewshot=null", "task.generation_kwargs=null") == space.ids()
