"""The scorers that behave as other people's do, against those people's installed code and stored runs."""

import ast
import importlib
import importlib.util
import json
import re
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from evalrepro.harnesses.lm_eval.filters import bbh_pipelines
from evalrepro.scoring.metric import METRICS
from evalrepro.scoring.parser import PARSERS
from evalrepro.scoring.tools.minerva import normal_form
from tests.support.scoring import item, parsed, value


def texts(pieces, size=7):
    return st.lists(st.sampled_from(pieces), max_size=size).map("".join)


def task_code(name):
    return importlib.import_module(f"lm_eval.tasks.{name}.utils")


def definitions(task, *names):
    """Part of a task's module, whose imports need a download or another release of ANTLR."""
    path = Path(importlib.util.find_spec("lm_eval").origin).parent / "tasks" / task / "utils.py"
    body = ast.parse(path.read_text()).body
    kept = [node for node in body if getattr(node, "name", None) in names or isinstance(node, ast.Assign)]
    space = {"re": re, "logging": importlib.import_module("logging"), "__name__": task}
    exec(compile(ast.Module(kept, []), path, "exec"), space)
    return space


PIECES = r"1 2 0.5 .5 / x= \frac \dfrac \sqrt { } {2} \% ^\circ \left( ) , 000 \text{cm} \$ ft \left sqrt[3]".split()  # noqa: SIM905
FORMULAS = texts([*PIECES, " ", r"\text{ m}", "a "], 5)


@settings(max_examples=400)
@given(FORMULAS, FORMULAS, st.sampled_from(["{}", "${}$", r"It is $\boxed{{{}}}$.", r"\boxed {}$", "$1$ or ${}$"]))
def test_hendrycks_math_and_aime(answer, other, frame):
    reply = frame.format(answer)
    for target in (answer.replace(" ", "").replace("dfrac", "frac"), other):
        if target.count("{") != target.count("}") or re.search(r"^[^{]*\}", target):
            continue
        theirs = task_code("hendrycks_math").process_results({"solution": rf"\boxed{{{target}}}"}, [reply])
        assert value(reply, target, parser=PARSERS.create("hendrycks", {"take": "dollars"})) == theirs["exact_match"]
        theirs = task_code("aime").process_results({"Answer": target}, [reply])
        ours = value(reply, target, parser=PARSERS.create("hendrycks", {"take": "box_or_dollars"}))
        assert ours == theirs["exact_match"]


@pytest.fixture(scope="module")
def minerva():
    return definitions("minerva_math", "normalize_final_answer")["normalize_final_answer"]


@settings(max_examples=400)
@given(formula=FORMULAS)
def test_minervas_normal_form(minerva, formula):
    assert normal_form(formula, revised=True) == minerva(formula)


@pytest.mark.parametrize(
    ("answer", "target", "before", "revised"),
    [(r"\frac12", "0.5", 1, 1), ("12 feet", "12", 1, 1), ("3", "4", 0, 0), ("(1,2)", "(1,2)", 0, 1)],
)
def test_minervas_verdicts(answer, target, before, revised):
    reply = f"Final Answer: The final answer is ${answer}$. I hope it is correct."
    graders = [PARSERS.create("minerva", {"revised": flag}) for flag in (False, True)]
    assert [value(reply, target, parser=grader) for grader in graders] == [before, revised]
    assert value(rf"\boxed{{{target}}}", target, parser="minerva") == 0


@pytest.mark.parametrize(
    "reply",
    [
        r"We have $3$ parts, so $\boxed{\frac{1}{2}}$. That took 7 steps.",
        "The answer is 0.5, after 3 tries",
        "First 0.5 and then 7",
        r"$\boxed{3}$ and $\boxed{7}$",
        r"The final answer is $7$. I hope it is correct. $\boxed{3}$",
        r"<think>$\boxed{3}$",
        "0.5000001",
        "nothing",
    ],
)
def test_math_verify(reply):
    from math_verify import parse, verify

    for target in (r"\frac{1}{2}", "3", "7"):
        theirs = verify(
            parse(f"${target}$", parsing_timeout=None), parse(reply, parsing_timeout=None), timeout_seconds=None
        )
        assert value(reply, target, parser="math_verify") == theirs


@pytest.mark.parametrize(
    ("reply", "target", "score"),
    [(r"\boxed{50}", "0.5", 1), (r"\boxed{10001}", "10000.5", 1), ("it is 3, or 4", "4", 1), (r"\boxed{5}", "6", 0)],
)
def test_qwens_known_leniency(reply, target, score):
    assert value(reply, target, parser="qwen_math") == score


@pytest.mark.parametrize("name", ["amc23", "math500"])
def test_runs_of_qwens_toolkit(shared, name):
    (path,) = (shared / "wild/qwen-math" / name).glob("*.jsonl")
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    faithful = PARSERS.create("qwen_math", {"normal_references": True})
    assert [row["idx"] for row in rows if value(row["code"], row["gt"], parser=faithful) != row["score"][0]] == []
    # On MATH-500 the toolkit passes two intervals with a wrong bracket, and misses four answers that are right.
    disputed = [
        row["score"][0] for row in rows if value(row["code"], str(row["answer"]), parser="math") != row["score"][0]
    ]
    assert sorted(disputed) == ([False] * 4 + [True] * 2 if name == "math500" else [])


def test_s1_reads_the_last_turn():
    assert value("<|im_start|>think\n\\boxed{9}<|im_start|>answer\nAnswer: 023", "23", parser="s1") == 1
    assert value("Answer: 23.", "23", parser="s1") == 0


SPANS = texts(["the ", "Red", " red", "-", "5", " 5.0", ",", " ", "fox.", "1e3"])


@settings(max_examples=200)
@given(SPANS, st.lists(st.lists(SPANS, min_size=1, max_size=3), max_size=2))
def test_drop(reply, answers):
    theirs = task_code("drop").process_results({"answers": answers}, [reply])
    ours = {name: value(reply, metric=f"drop_{name}", row={"answers": answers}) for name in theirs}
    assert ours == pytest.approx(theirs)


BBH_QUESTION = "Options:\n(A) a red fig\n(B) Plum!\n(C) fig\nSort. List: pear fig plum"
BBH_FILTERS = {
    "MapRegexFilter": {"ignore_case": True, "regex_pattern_to_value": {r"\b(no|lies)\b": "no", r"\b(yes)\b": "yes"}},
    "MultiChoiceRegexFilter": {"regex_pattern": r"(\([A-Z]\))", "ignore_case": True, "ignore_punctuation": True},
    "NumberParseRegexFilter": {"regex_pattern": "([-0-9]+)"},
    "WordSortFilter": {},
}


BBH_NUMBERS = ["12 ", "seven. ", "two. ", "eight. ", "none. "]


@pytest.mark.parametrize("name", BBH_FILTERS)
@example(reply=": Ctwo. ")
@given(reply=texts(["Yes ", "no ", "lies ", "(B)", ": C", " fig ", "a red fig ", "plum ", *BBH_NUMBERS]))
def test_bbhs_filters(name, reply):
    options, row = BBH_FILTERS[name], {"input": BBH_QUESTION}
    [[theirs]] = getattr(task_code("bbh.zeroshot"), name)(**options).apply([[reply]], [row])
    steps = [{"function": f"<class 'utils.{name}'>", **options}, {"function": "take_first"}]
    [ours] = bbh_pipelines(steps, {})[0].answers(item(reply, row=row))
    assert getattr(ours, "text", "[invalid]") == theirs


@given(texts(["```", "python", "\n", "def f():", " return 1", "Here"]))
def test_the_programs_of_humaneval_and_mbpp(reply):
    row = {"prompt": "def f():\n"}
    for task, function, take in [
        ("humaneval", "build_predictions", "completion"),
        ("humaneval", "build_predictions_instruct", "until_fence"),
        ("mbpp", "build_predictions", "block"),
    ]:
        [[theirs]] = definitions(task, function, "extract_code_blocks")[function]([[reply]], [row])
        assert parsed(PARSERS.create("lm_eval_code", {"take": take}), reply, row=row) == theirs


def test_opencoder_keeps_only_what_the_entry_point_needs():
    code = "import os\ndef g():\n    return 1\ndef h():\n    return 2\ndef f():\n    return g()\nprint(f())"
    reply = f"Sure:\n```python\n{code}\n```"
    program = parsed("opencoder", reply, row={"prompt": "", "entry_point": "f"})
    assert program == "import os\ndef g():\n    return 1\ndef f():\n    return g()"


def test_lsum_differs_from_rouge_l_by_the_order_of_lines():
    scores = [value("c d\na b", "a b\nc d", METRICS.create(name)) for name in ("rouge_l", "rouge_lsum")]
    assert scores == [0.5, 1]
