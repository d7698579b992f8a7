import pytest

from evalrepro.names import fold_name, numbered, short_names


def test_folding():
    assert fold_name("Win Rate") == fold_name("win_rate")
    assert fold_name("HumanEval+") != fold_name("HumanEval")
    assert fold_name("ARC (easy)", punctuation=True) == fold_name("arc_easy", punctuation=True)
    assert fold_name("step-1-10") == fold_name("Step 1 10") != fold_name("step-11-0")


def test_only_repeated_names_are_numbered():
    assert numbered(["a", "b", "a"]) == ["a #1", "b", "a #2"]


@pytest.mark.parametrize(
    ("names", "short"),
    [
        (["/logs/a/out/results.json", "/logs/b/out/results.json"], ["a", "b"]),
        (["logs/a/1.json", "logs/a/2.json", "logs/b/1.json"], ["a/1.json", "a/2.json", "b"]),
        (["sums", "/logs/a.json"], ["sums", "/logs/a.json"]),
        (["logs/a.json"], ["logs/a.json"]),
    ],
)
def test_short_names(names, short):
    assert list(short_names(names).values()) == short
