import pytest

from tests.support.runs import build_run, choice_item, findings, is_clean, item, skip_reason, task

PROMPT, OUTPUT, STOP, DEGENERATE = "prompt-truncated", "output-truncated", "stop-cuts-answer", "degenerate-outputs"


def windowed(window=100, **fields):
    return build_run(task([item(1, "4", "4", **fields)], model__context_window=window, decoding__max_tokens=20))


def test_a_token_count_is_held_against_the_window_less_the_budget():
    assert "81 tokens" in findings(windowed(prompt_tokens=81), PROMPT)[0].evidence[0]
    assert is_clean(windowed(prompt_tokens=80), PROMPT)


def test_without_a_token_count_only_a_plain_overflow_fires():
    assert "about 81 tokens or more" in findings(windowed(prompt="Add it.\n" * 20 + "Go"), PROMPT)[0].evidence[0]
    assert "close to the context window" in skip_reason(windowed(prompt="number " * 60), PROMPT)
    assert is_clean(windowed(prompt="number " * 20), PROMPT)


def test_a_recorded_cut_needs_no_window():
    assert findings(windowed(None, truncated_tokens=3), PROMPT)
    assert skip_reason(windowed(None, prompt="Go"), PROMPT) == "the files do not give the context window"


def hundred_and(*items, **setup):
    return build_run(
        task([*items, *(item(f"ok{n}", "4", "4", reply={"finish_reason": "stop"}) for n in range(100))], **setup)
    )


def test_truncated_outputs_give_the_most_that_they_cost():
    cut, lucky = (item(text, text, "4", reply={"finish_reason": "length"}) for text in ("so we", "4"))
    [finding] = findings(hundred_and(cut, lucky, item("e", " ", "4")), OUTPUT)
    assert finding.items == ["so we", "4", "e"]
    assert finding.evidence[1] == f"sums exact_match could be up to {2 / 103:.4f} higher"
    assert is_clean(hundred_and(cut), OUTPUT)
    assert findings(hundred_and(cut), OUTPUT, share=0.005)


def test_a_full_token_count_shows_the_limit():
    assert findings(build_run(task([item(1, "so", "4", reply={"output_tokens": 9})], decoding__max_tokens=9)), OUTPUT)


def test_a_limit_after_a_stop_string_or_on_one_label_cuts_nothing():
    stopped = item(1, "4", "4", reply={"finish_reason": "length", "uncut": "4\nQuestion"})
    label = item(2, "A", "A", choices=("x", "y"), reply={"finish_reason": "length"})
    assert is_clean(build_run(task([stopped, label], decoding__max_tokens=1)), OUTPUT)


def test_without_finish_reasons_only_empty_outputs_show():
    assert skip_reason(build_run(task([item(1, "4", "4")])), OUTPUT) == "the log has no finish reasons"
    assert findings(build_run(task([item(1, "", "4")])), OUTPUT)


def stopped(*references, stops=(".",)):
    return build_run(task([item(1, "6", references)], decoding__stops=stops))


def test_a_stop_inside_every_reference_fires():
    assert findings(stopped("6.75"), STOP)[0].evidence == ['item 1: the stop "." cuts "6.75" to "6"']
    assert is_clean(stopped("Oslo."), STOP)
    assert is_clean(stopped("U.S.", "USA"), STOP)
    assert skip_reason(stopped("6.75", stops=None), STOP)


@pytest.mark.parametrize(
    ("output", "fires"),
    [
        ("Well. " + "I think that it is so. " * 8 + "I thi", True),
        ("!" * 200, True),
        ("".join(f"{n}. This line ends as all the others do, word for word.\n" for n in range(8)), False),
        ("no no no", False),
    ],
    ids=["sentence", "character", "list", "short"],
)
def test_loops(output, fires):
    assert bool(findings(build_run(task([item(1, output, "4")])), DEGENERATE)) is fires


def test_sampled_repeats_that_are_all_alike():
    def run(outputs, temperature=0.7):
        return build_run(task([item(1, outputs, "4")], decoding__temperature=temperature, decoding__repeats=2))

    long = "Two and two, taken together, come to exactly 4"
    assert "all alike" in findings(run([long, long]), DEGENERATE)[0].message
    for quiet in (run([long, long + "."]), run(["4", "4"]), run([long, long], temperature=0)):
        assert is_clean(quiet, DEGENERATE)


def test_log_likelihoods_far_below_guessing():
    def run(logprobs, **reply):
        return build_run(task([choice_item(1, logprobs, 0, ["water", "stone"], reply=reply)]), metric="acc")

    assert "far below" in findings(run([-900.0, -800.0]), DEGENERATE)[0].message
    assert findings(run([-50.0, -60.0], token_counts=(1, 1)), DEGENERATE)
    assert is_clean(run([-50.0, -60.0]), DEGENERATE)
    assert is_clean(run([-1.0, -900.0]), DEGENERATE)
