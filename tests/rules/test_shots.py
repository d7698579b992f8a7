import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.errors import Location
from evalrepro.findings.report import Severity
from evalrepro.runs.kit import chat_text
from evalrepro.scoring.items import Message
from tests.support.runs import build_run, choice_item, findings, is_clean, item, skip_reason, task

COUNT, LEAK = "shot-count-not-applied", "fewshot-leak"
TEMPLATE = "Question: {{q}}\nAnswer:"
FUNCTION = "def doc_to_text(doc):\n    return render(doc)\n"


def plain(turns):
    return "\n\n".join(f"{asked} {answer}" if answer else asked for asked, answer in turns)


def messages(turns):
    chat = [Message(role, text) for turn in turns for role, text in zip(("user", "assistant"), turn, strict=True)]
    return (Message("system", "Answer: briefly.\n\nBe kind."), *chat[:-1])


def marked_up(user, assistant, end):
    return lambda turns: "".join(f"{user}{asked}{end}{assistant}" + (a and a + end) for asked, a in turns)


CHATS = {
    "messages": messages,
    "chatml": marked_up("<|im_start|>user\n", "<|im_start|>assistant\n", "<|im_end|>\n"),
    "llama3": marked_up(
        "<|start_header_id|>user<|end_header_id|>\n\n",
        "<|start_header_id|>assistant<|end_header_id|>\n\n",
        "<|eot_id|>",
    ),
    "gemma": marked_up("<start_of_turn>user\n", "<start_of_turn>model\n", "<end_of_turn>\n"),
    "mistral": marked_up("[INST] ", " [/INST]", ""),
}


def shot_run(declared, shots, *, layout=plain, ask="Question: {}\nAnswer:", questions=None, lead="", **setup):
    """`shots` is a count, or the demonstrations as pairs of question and answer."""
    shown = [(f"What is {n} + 100?", str(n + 100)) for n in range(shots)] if isinstance(shots, int) else shots
    items = []
    for n, question in enumerate(questions or [f"What is {n} + 1?" for n in range(4)]):
        turns = [(ask.format(asked), answer) for asked, answer in [*shown, (question, "")]]
        laid = layout(turns)
        asked = {"prompt": lead + laid} if isinstance(laid, str) else {"prompt": chat_text(laid), "messages": laid}
        items.append(item(n, "0", str(n + 1), **asked, row={"q": question, "a": str(n + 1)}))
    defaults = {"prompt__template": TEMPLATE, "prompt__fewshot_delimiter": "\n\n", "chat__used": layout is not plain}
    return build_run(task(items, shots__count=declared, **{**defaults, **setup}))


@pytest.mark.parametrize("layout", [plain, *CHATS.values()], ids=["plain", *CHATS])
@pytest.mark.parametrize("template", [TEMPLATE, FUNCTION, None], ids=["jinja", "function", "unknown"])
def test_counts_demonstrations_in_every_layout(layout, template):
    assert is_clean(shot_run(5, 5, layout=layout, prompt__template=template), COUNT)
    for held in (0, 4, 32):
        [finding] = findings(shot_run(5, held, layout=layout, prompt__template=template), COUNT)
        assert finding.severity is Severity.ERROR
        assert f"declared as 5-shot, but the prompts of 4 of 4 items hold {held} " in finding.message
        assert finding.location == Location("sums.jsonl", 1)


def test_demonstrations_under_a_declared_zero_are_found():
    assert "hold 3 " in findings(shot_run(0, 3), COUNT)[0].message


def test_a_template_without_fixed_text_is_counted_by_delimiters():
    bare = {"ask": "{}", "prompt__template": "{{q}}"}
    assert is_clean(shot_run(2, 2, **bare), COUNT)
    assert findings(shot_run(2, 1, **bare), COUNT)
    assert findings(shot_run(2, 5, **bare), COUNT)
    assert not findings(shot_run(0, 0, questions=["One.\n\nTwo.", "Three.\n\nFour."], **bare), COUNT)


def test_one_short_prompt_among_many_is_named():
    full, short = (list(shot_run(5, held).tasks[0].items) for held in (5, 4))
    mixed = task([*full[:3], short[3]], shots__count=5, prompt__template=TEMPLATE)
    [finding] = findings(build_run(mixed), COUNT)
    assert (finding.items, finding.location.line) == (["3"], 4)


@pytest.mark.parametrize("declared", [0, 2], ids=["declared as none", "declared as the written number"])
@pytest.mark.parametrize("where", ["template", "description", "function"])
def test_examples_that_are_written_out_are_not_demonstrations(declared, where):
    written = "Question: Up?\nAnswer: no\n\nQuestion: Down?\nAnswer: yes\n\n"
    setup = {
        "template": {"prompt__template": written + TEMPLATE},
        "description": {"prompt__description": written},
        "function": {"prompt__template": FUNCTION},
    }[where]
    assert not findings(shot_run(declared, 0, lead=written, **setup), COUNT)


def test_a_description_does_not_hide_missing_demonstrations():
    lead = "Sums, with answers.\n\n"
    assert is_clean(shot_run(1, 1, lead=lead, prompt__description=lead), COUNT)
    assert findings(shot_run(1, 0, lead=lead, prompt__description=lead), COUNT)


def test_demonstrations_with_a_template_of_their_own_pass():
    lead = "Q: 1?\nA: 1\n\nQ: 2?\nA: 2\n\n"
    assert not findings(shot_run(2, 0, lead=lead), COUNT)
    assert "hold 2 " in findings(shot_run(3, 0, lead=lead), COUNT)[0].message


def test_unknown_chat_markup_without_a_template_is_not_checked():
    run = shot_run(2, 2, layout=marked_up("USER>", "BOT>", ";"), prompt__template=FUNCTION)
    assert not findings(run, COUNT)
    assert "cannot be told apart" in skip_reason(run, COUNT)


@pytest.mark.parametrize("template", ["{{context}}\n\nQuestion: {{q}}", "{{context}}\n\n{{q}}"])
def test_turns_that_were_trimmed_pass(template):
    ask = template.replace("{{context}}", "").replace("{{q}}", "{}")
    assert not findings(shot_run(2, 2, layout=CHATS["chatml"], ask=ask, prompt__template=template), COUNT)
    assert findings(shot_run(9, 2, layout=CHATS["chatml"], ask=ask, prompt__template=template), COUNT)


@pytest.mark.parametrize("template", [TEMPLATE, FUNCTION], ids=["jinja", "function"])
@pytest.mark.parametrize("shots", [0, 2])
def test_prompts_in_an_unknown_encoding_are_not_checked(template, shots):
    def parts(turns):
        return json.dumps([{"role": "user", "content": [{"text": plain(turns)}]}])

    run = shot_run(shots, shots, layout=parts, prompt__template=template, chat__multiturn=False)
    assert not findings(run, COUNT)
    assert "cannot be told apart" in skip_reason(run, COUNT)


TRICKY = st.lists(st.sampled_from(["word", "?", " ", "\n", "\n\n", "Question: ", "\nAnswer:"]), max_size=5).map("".join)


@given(st.lists(TRICKY, min_size=1, max_size=3), st.integers(0, 4), st.sampled_from([plain, *CHATS.values()]))
def test_no_data_makes_an_honest_count_fire(texts, count, layout):
    questions = [f"{n}{text}." for n, text in enumerate(texts)]
    shown = [(f"demo {questions[n % len(questions)]}", "x") for n in range(count)]
    for template in (TEMPLATE, FUNCTION):
        run = shot_run(count, shown, layout=layout, questions=questions, prompt__template=template)
        assert not findings(run, COUNT)
    # No data hides a count that is far too high, either.
    assert findings(shot_run(99, shown, layout=layout, questions=questions), COUNT)


def test_below_a_declared_maximum_is_a_warning_and_above_it_an_error():
    [fewer] = findings(shot_run(5, 2, shots__is_maximum=True), COUNT)
    [more] = findings(shot_run(5, 7, shots__is_maximum=True), COUNT)
    assert (fewer.severity, more.severity) == (Severity.WARNING, Severity.ERROR)


def test_recorded_demonstrations_are_counted_by_their_ids():
    def run(**fields):
        return build_run(task([item(1, "2", "2", **fields)], shots__count=2))

    assert is_clean(run(shots=("a", "b")), COUNT)
    assert "hold 1 " in findings(run(shots=("a",)), COUNT)[0].message
    assert "hold 0 " in findings(run(dropped_shots=2), COUNT)[0].message


def test_an_undeclared_count_is_not_checked():
    assert skip_reason(shot_run(None, 2), COUNT) == "the files declare no shot count"


@pytest.mark.parametrize("layout", [plain, *CHATS.values()], ids=["plain", *CHATS])
@pytest.mark.parametrize("template", [TEMPLATE, FUNCTION], ids=["jinja", "function"])
def test_an_item_among_its_own_demonstrations_leaks(layout, template):
    shown = [("What is 7 + 100?", "107"), ("What is 2 + 1?", "3")]
    [finding] = findings(shot_run(2, shown, layout=layout, prompt__template=template), LEAK)
    assert (finding.items, finding.location.line) == (["2"], 3)
    assert "What is 2 + 1?" in finding.evidence[0]


@pytest.mark.parametrize(
    "shown", [("What is 2 + 1?", "4"), ("What is 2 + 1?", "30"), ("So: What is 2 + 1?", "3")], ids=str
)
def test_another_answer_or_a_longer_question_is_no_leak(shown):
    assert is_clean(shot_run(1, [shown], ask="{}", prompt__template="{{q}}"), LEAK)


@pytest.mark.parametrize("template", [TEMPLATE, FUNCTION], ids=["jinja", "function"])
def test_the_same_last_paragraph_is_no_leak(template):
    questions = ["Cats purr.\n\nHow many are named?"]
    shown = [("Dogs bark.\n\nHow many are named?", "1")]
    assert is_clean(shot_run(1, shown, questions=questions, prompt__template=template), LEAK)


def test_a_leaked_choice_is_found_by_its_text():
    prompt = "Sky?\nAnswer: blue\n\nSky?\nAnswer:"
    entry = choice_item(1, [-1, -2], 0, ["blue", "red"], prompt=prompt, question="Sky?\nAnswer:")
    science = task([entry], shots__count=1, prompt__fewshot_delimiter="\n\n", chat__used=False)
    assert findings(build_run(science, metric="acc"), LEAK)


def test_a_leak_is_found_where_only_the_bare_input_and_the_choices_are_stored():
    def run(shown):
        prompt = f"Question: Sky?\n{shown}\nAnswer: A\n\nQuestion: Sky?\nA. blue\nB. red\nAnswer:"
        entry = item(1, "A", "blue", choices=("blue", "red"), gold=(0,), prompt=prompt, question="Sky?")
        return build_run(task([entry], shots__count=1, prompt__fewshot_delimiter="\n\n"))

    assert findings(run("A. blue\nB. red"), LEAK)
    assert is_clean(run("A. high\nB. low"), LEAK)


def test_a_recorded_id_shows_a_leak():
    def run(shot):
        return build_run(task([item(1, "2", "2", shots=(shot,))], shots__count=1))

    assert findings(run("1"), LEAK)
    assert is_clean(run("shots/1"), LEAK)


def test_a_leak_is_not_checked_without_prompts():
    assert skip_reason(build_run(task([item(1, "2", "2")], shots__count=1)), LEAK)


def test_a_list_of_messages_is_a_chat_even_where_no_template_is_recorded():
    assert is_clean(shot_run(5, 5, layout=messages, chat__used=False), COUNT)
