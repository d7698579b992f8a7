import json
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evalrepro.scoring.numbers import canonical, number_value
from evalrepro.scoring.parser import PARSERS
from evalrepro.scoring.reasoning import reasoning_spans, without_reasoning
from tests.support.scoring import item, parsed, value

WRITTEN = {
    "1234567": ["1,234,567", "1 234 567", "1\u202f234\u202f567", "1'234'567", "12,34,567", "1.234.567", "1_234_567"],
    "1250": [
        r"1{,}250",
        r"1\,250",
        r"1,\!250",
        "１，２５０",
        "١٢٥٠",
        "१२५०",
        "1.25e3",
        "1.25E+03",
        "$1.25k",
        "USD1250",
    ],
    "1234.5": ["1,234.50", "1.234,5", "1 234,5", "€1,234.5", r"1.2345 \times 10^{3}", "1.2345×10³", "1.2345 x 10^3"],
    "-30": [
        "-30",
        "−30",
        "–30",
        "-$30",
        "$-30",
        r"-\$30",
        "−€30",
        "-$ 30",
        "－３０",
        "negative 30",
        "-30.0",
        "-30°C",
        "-60/2",
    ],
    "0.75": ["3/4", "3 / 4", "¾", "3⁄4", r"\frac{3}{4}", r"\dfrac34", ".75", "0,75", "0,750", "75e-2", "$.75"],
    "-0.5": [r"-\frac{1}{2}", r"\frac{-1}{2}", "-1/2", "-½", "-.5", "-2^{-1}"],
    "2.5": ["2 1/2", "2½", r"2\frac{1}{2}", "2 and 1/2", "2,5", "+2.5", "2.5%", r"2.5\%"],
    "1/3": ["1/3", "2/6", "⅓", r"0.\overline{3}"],
    "1500000": ["1.5 million", "$1.5M", r"1.5 \text{ million}", "150万", "0.015 亿"],
    "81": ["81 m^2", "81 cm²", r"81\text{ cm}^{2}", "81kg", "81 km/h", "3^4", "081", r"81^\circ", "81 kg of CO2"],
    "0": ["0", "-0", "0.00"],
}
FRAMES = ["%s", "#### %s", "First 7, then 8. So it is %s.", r"$\boxed{%s}$ after 2 tries", "**Answer:** %s\nIt took 2."]


@pytest.mark.parametrize(("expected", "written"), [(key, text) for key, texts in WRITTEN.items() for text in texts])
def test_numbers_are_read_by_value_wherever_they_stand(expected, written):
    frames = [frame for frame in FRAMES if not ("boxed" in frame and "CO2" in written)]
    assert [parsed("number", frame % written) for frame in frames] == [expected] * len(frames)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("The answer is 36", "36"),
        ("The answer is 12 because 3 boxes hold 4.", "12"),
        ("The answer is 9. No, wait: the answer is 12.", "12"),
        ("The answer is not 5, it is 7", "7"),
        ("The answer is 20 - 8 = 12.", "12"),
        ("Answer: 16 - 3 = 13 eggs, and 13 * 2 = 26.", "26"),
        ("Answer: Ann has 16 eggs and sells 9.", "9"),
        ("The final answer is:\n\n$$\nx = 12\n$$\nFound in 3 steps.", "12"),
        ("The answer is forty-two.", "42"),
        ("Two thousand three hundred and five", "2305"),
        ("The answer is one of the primes, namely 7", "7"),
        ("The answer is 0.5 or 50%", "0.5"),
        (r"\boxed{9} was wrong. \boxed{12}", "12"),
        (r"\boxed{9}. On reflection the final answer is 12.", "12"),
        (r"\boxed{12}. Had it rained, the answer would be 9.", "12"),
        (r"\boxed{x = 3 \times 4 = 12}", "12"),
        (r"\boxed{\textbf{12 apples}}", "12"),
        (r"I put 12 in \boxed{}", "12"),
        ("<answer>12</answer> of 30", "12"),
        ('{"answer": 12, "confidence": 0.9}', "12"),
        ("#### 1. Count them\nThere are 12.", "12"),
        ("Answer:\n1. First 5 + 1 = 6\n2. Then 6 * 2 = 12", "12"),
        ("#### Step 2\nThere are 12.", "12"),
        ("#### 12\n\nQuestion: What is 2 + 2?\n#### 4", "12"),
        ("Question: What is 3 * 4?\nIt is 12.", "12"),
        ("She rides 12 km over the 2 days.", "12"),
        ("The answer is 12.00 to 2 decimal places.", "12"),
        ("After **3** days she has 12 eggs.", "12"),
        ("Answer: 12; check: 14 = 12 + 2", "12"),
        ("Result:\n > 12", "12"),
        ("Answer: 12, so 4 are left.", "12"),
        ("It is 12, not 20.", "12"),
        ("She pays $12 rather than $20.", "12"),
        ("It isn't 20 but 12.", "12"),
        ("She can, as 12 is less than 20.", "12"),
        ("She earns **$12** by selling 4 eggs.", "12"),
        ("**Step 3** leaves 12.", "12"),
        ("She has **4** bags, and 4 * 3 = 12 apples.", "12"),
        ("She earns 3 * 4 = $12 for 2 days of work.", "12"),
        ("She earns 2 * 3 = 6 a day, and in all 12.", "12"),
        ("Answer: 16 eggs less the 4 she eats is 16 - 4 = 12.", "12"),
        ("Answer: 16 eggs are laid and 4 are eaten, so 12 are left.", "12"),
        ("Answer: 3 * (2 + 2) = 12", "12"),
        ("Answer: 12 (16 - 4 = 12, from 2 hens)", "12"),
        ("Answer: 12 eggs, because 12 + 4 = 16.", "12"),
        ("She has 12 apples (3 bags of 4).", "12"),
        ("She has 3 * 4 = <<3*4=12>>12 apples", "12"),
        ("Totals:\n- 12", "12"),
        ("It is **12**...", "12"),
        ("It is **-12**", "-12"),
        ("So x=-12", "-12"),
        ("It makes a 12-day trip", "12"),
        ("There were 12 cases of COVID-19", "12"),
        ("In 2020 500 came", "500"),
        ("答案是12个，共3组", "12"),
        (r"x \approx12", "12"),
        ("She starts at 2:00 pm", "2"),
        ("<think>#### 11</think>12", "12"),
        ("#### 11 maybe</think>It is 12", "12"),
        ("12<thinking>or 13", "12"),
        ("123456789012345678901234567891", "123456789012345678901234567891"),
    ],
)
def test_the_final_number_is_chosen(output, expected):
    assert parsed("number", output) == expected


@pytest.mark.parametrize(
    "output",
    [
        *["", "...", "No one knows", "<think>40", "<think>40</think>", "20-8", "20 - 8", "20 -8", "3 * 4", "3x4"],
        *["3:30", "3/4/2020", "1.2.3", "1,2,3", "1/0", "√2", r"2\pi", "x + 1", "±5", "-(3)", "The answer is 5 or 6"],
        *[r"3 and \boxed{7", r"3 and \boxed{x}", r"\boxed{2x}", r"\boxed{\sqrt{2}}", r"\boxed{3, 4}", r"\frac{x}{2}"],
        *["It is not 18.", "3 * 6 = 18.\nBut it can't be 18.", "The answer is between 5 and 7.", "Answer: 5 to 7"],
        *["It is **5** or 6", "(-2)^2", "3万5000"],
        *["1e999999999999", "9^999999999", "2^0.5", pytest.param("7" * 5000, id="5000 digits")],
    ],
)
def test_what_is_not_one_number_is_no_answer(output):
    assert parsed("number", output) is None


def test_the_span_is_in_the_original_reply():
    reply = "<think>é 1</think> It is −４２ m."
    answer = PARSERS.create("number").parse(reply, item())
    assert (answer.text, answer.shown, reply[slice(*answer.span)]) == ("-42", "−４２", "−４２")


def test_a_target_may_be_a_worked_solution():
    assert value("It is $1250.00", "5 * 250 = <<5*250=1250>>1250 in 2 days\n#### 1,250", parser="number") == 1


@given(st.fractions() | st.decimals(allow_nan=False, allow_infinity=False, places=6).map(Fraction))
def test_the_canonical_form_keeps_the_value(number):
    text = canonical(number)
    assert Fraction(text) == number_value(text) == number
    assert parsed("number", f"The answer is {text}.") == text


@pytest.mark.parametrize(("text", "expected"), [(" $18.00. ", 18), ("25%", 25), ("18 eggs", None), ("", None)])
def test_number_value_reads_whole_texts_only(text, expected):
    assert number_value(text) == expected


@pytest.mark.parametrize(
    ("reply", "visible"),
    [
        ("a<think>b</think>c<THINK>d</THINK>e", "ace"),
        ("<think>a<reflection>b</reflection>c</think>d", "d"),
        ("<think>a<think>b</think>c", "c"),
        ("a</think>b", "b"),
        ("a[THINK]b", "a"),
        ("<|channel|>analysis<|message|>a<|end|><|channel|>final<|message|>b", "b"),
    ],
)
def test_reasoning_is_blanked_in_place(reply, visible):
    assert reasoning_spans(reply)
    assert len(without_reasoning(reply)) == len(reply)
    assert without_reasoning(reply).replace("\n", "") == visible


def rows(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.parametrize(("name", "expected"), [("right", 1), ("wrong", 0)])
def test_the_shared_cases(shared, name, expected):
    cases = rows(shared / f"parser-cases/number-{name}.jsonl")
    assert {value(case["output"], case["target"], parser="number") for case in cases} == {expected}


def test_every_one_of_openais_labels(shared):
    solutions = [
        (solution, row["ground_truth"])
        for row in rows(shared / "gsm8k/example_model_solutions.jsonl")
        for solution in row.values()
        if isinstance(solution, dict)
    ]
    assert len(solutions) == 5276
    assert [s for s, gold in solutions if value(s["solution"], gold, parser="number") != s["is_correct"]] == []
