import pytest

from evalrepro.errors import InputError
from tests.support.tasks import members

TEMPLATES = """
dataset: super_glue
subset: copa
templates:
  aaaa: !Template
    name: Why?
    answer_choices: '{{choice1}} ||| {{choice2}}'
    jinja: '{% if question == "cause" %} {{ premise }} Why? ||| {{ answer_choices[label] }} {% endif %}'
    metadata: !TemplateMetadata {original_task: true}
  bbbb: !Template
    name: first or second
    answer_choices: First ||| Second
    jinja: '{{ ["Pick", "Choose"] | choice }}: {{ premise }} {{choice1}} or {{choice2}} ||| {{ answer_choices[label] }}'
    metadata: !TemplateMetadata {original_task: true}
  cccc: !Template
    name: write
    answer_choices: null
    jinja: '{{ choice1 }} ||| {{ premise }}'
    metadata: !TemplateMetadata {original_task: false}
"""
ROWS = [
    {"premise": f"P{n}.", "choice1": "x", "choice2": "y ||| z", "question": ["cause", "effect"][n % 2], "label": 1}
    for n in range(12)
]


@pytest.fixture
def copa(space):
    space.write("templates.yaml", TEMPLATES)
    space.write("rows.jsonl", ROWS)
    space.task(protocol="promptsource", templates="templates.yaml", data={"test": "rows.jsonl"})
    return space


def test_original_templates_are_tasks_under_one_mean(copa):
    assert members(copa.resolve()) == {("t", "acc"): ["t/first_or_second", "t/why"]}


def test_a_template_passes_over_rows_and_keeps_separators_in_the_data(copa):
    requests = copa.requests(name="t/why")
    assert [request.item.id for request in requests] == ["0", "2", "4", "6", "8", "10"]
    first = requests[0]
    assert (first.item.prompt, first.item.choices, first.item.gold) == ("P0. Why?", ("x", "y ||| z"), (1,))
    assert (first.tokenization, first.bare_prompt) == ("t0", "Why?")


def test_choice_follows_from_the_seed_and_the_row_alone(copa):
    def prompts(*overrides):
        return [item.prompt for item in copa.items(*overrides, name="t/first_or_second")]

    before = prompts()
    assert {prompt.split(":")[0] for prompt in before} == {"Pick", "Choose"}
    assert prompts("task.prompt_seed=1") != before
    copa.write("rows.jsonl", ROWS[::-1])
    assert prompts() == before[::-1]


def test_long_values_are_clipped(copa):
    copa.write("rows.jsonl", [ROWS[0] | {"premise": "word " * 1000}])
    assert copa.items(name="t/why")[0].prompt == "word " * 408 + "word... Why?"


def test_templates_without_choices_generate_and_are_averaged_apart(copa):
    assert members(copa.resolve("task.all_templates=true"))["t", "rouge_l"] == ["t/write"]


def test_choices_can_be_generated_instead_of_ranked(copa):
    assert list(copa.resolve("task.output_type=generate_until").scoring["t/why"].measures) == ["normalized_match"]


def test_hidden_labels_are_refused(copa):
    copa.write("rows.jsonl", [ROWS[0], ROWS[1] | {"label": -1}])
    with pytest.raises(InputError, match=r"rows.jsonl:2.*label is hidden"):
        copa.items()


def test_a_bad_template_is_shown_in_its_own_file(copa):
    copa.write("templates.yaml", TEMPLATES.replace("{{ premise }} Why", "{{ premis }} Why"))
    with pytest.raises(InputError, match=r"templates.yaml:8: .*no column `premis`.*did you mean `premise`"):
        copa.resolve()


def test_templates_are_averaged_before_data_sets(copa):
    copa.task(
        "all", tasks=["t", {"task": "t", "name": "u", "only": ["why"]}], averages=[{"name": "m", "of": ["t", "u"]}]
    )
    assert members(copa.resolve("task=all")) == {
        ("t", "acc"): ["t/first_or_second", "t/why"],
        ("u", "acc"): ["u/why"],
        ("m", "acc"): ["t", "u"],
    }


@pytest.mark.parametrize(
    ("templates", "rows", "count"),
    [("rte", "RTE", 10), ("cb", "CB", 15), ("copa", "COPA", 12), ("wic", "WiC", 10), ("wsc.fixed", "WSC", 10)],
)
def test_published_superglue_templates(space, shared, templates, rows, count):
    folder, data = shared / "promptsource/super_glue" / templates, shared / "fewglue" / rows / "train.jsonl"
    space.task(protocol="promptsource", templates=str(folder), data={"test": str(data)})
    tasks = space.resolve().generation
    assert len(tasks) == count
    for requests in space.requests_of(tasks).values():
        assert requests[0].bare_prompt not in ("", requests[0].item.prompt)
        assert all(request.item.gold == (request.item.row["label"],) for request in requests)


def test_published_hellaswag_templates(space, shared):
    row = {"activity_label": "Tea", "ctx_a": "It boils.", "ctx_b": "she", "ctx": "It boils. she", "label": 2}
    space.write("rows.jsonl", [row | {"endings": ["flies.", "sings.", "pours.", "melts."]}])
    space.task(protocol="promptsource", templates=str(shared / "promptsource/hellaswag"), data={"test": "rows.jsonl"})
    made = space.requests_of(space.resolve().generation)
    assert [requests[0].item.gold for requests in made.values()] == [(2,)] * 4
    assert len(space.requests_of(space.resolve("task.all_templates=true").generation)) == 11


def test_published_story_cloze_templates(space, shared):
    sentences = ",".join(f"InputSentence{n}" for n in range(1, 5))
    quizzes = "RandomFifthSentenceQuiz1,RandomFifthSentenceQuiz2"
    space.write("rows.csv", f"InputStoryid,{sentences},{quizzes},AnswerRightEnding\n7,A.,B.,C.,D.,Bad.,Good.,2\n")
    folder = shared / "promptsource/story_cloze/2016"
    space.task(protocol="promptsource", templates=str(folder), data={"test": "rows.csv"})
    made = space.requests_of(space.resolve().generation)
    assert [requests[0].item.targets for requests in made.values()] == [("Good.",)] * 5
