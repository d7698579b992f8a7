"""The quick searches give what reading the whole reply gives, so no parser's answers change under its version."""

import random
import re
import unicodedata

import pytest

from evalrepro.scoring import boxes, numbers, reasoning, scanning
from evalrepro.scoring.maths import finding
from evalrepro.scoring.parser import PARSERS
from evalrepro.scoring.parsers import choice, number
from tests.support.scoring import item

PIECES = [
    *[
        "\n",
        "\n",
        "\n\n",
        " ",
        " ",
        ". ",
        "12",
        "3,400",
        "-7",
        "x = ",
        "$",
        "{",
        "}",
        "B",
        "(C)",
        "A",
        "iron",
        "Éa",
        " or ",
    ],
    *[
        "\\boxed{",
        "\\boxed{5}",
        "\\boxed 4",
        "\\boxed\n {B}",
        "\\fbox{}",
        "#### ",
        "####",
        "#####",
        "<answer>",
        "答案是",
    ],
    *["The answer is ", "Final Answer: ", "final answer", "ANSWER:", "an\u017fwer is ", "If so, the answer would be "],
    *[
        "I pick ",
        "I pic\u212a ",
        "no, it's ",
        "not ",
        "\nQuestion: ",
        "working " * 9,
        "tin",
        "−",
        "１２",
        "٣",
        "，",
        "500",
        "（Ｂ）",
    ],
    *[
        "<think>",
        "</think>",
        "</THINK>",
        "<th\u0131nk>",
        "[THINK]",
        "[/think]",
        "◁think▷",
        "◁/think▷",
        "<\u017fcratchpad>",
    ],
    *["<|channel|>analysis", "<|channel|>final<|message|>", "<reasoning>", "</seed:think>", "<", "[", "\ud83d"],
]
OPENINGS = ["<think>", "<think>It is 5, so B.</think>", " \n<think>\n(A) 7\n</think>\n\n", "If not 3</think> "]
OPENINGS += [f"{before}<think>{'long ' * 300}</think>" for before in ("", "It is 4.\n")]
FOLDED = re.compile(rf"(?![0-9])\d|[{''.join(numbers._LOOK_ALIKES)}]|(?<=\d)，(?=\d{{3}}(?!\d))")


def plain_fold(text):
    return FOLDED.sub(lambda found: numbers._LOOK_ALIKES.get(found[0]) or str(unicodedata.digit(found[0], ",")), text)


def read_plainly(patch):
    """Puts the whole-text definitions back."""
    for module in (boxes, number, choice):
        patch.setattr(
            module, "matches_from_end", lambda p, text, start=0, words=(): list(p.finditer(text, start))[::-1]
        )
    for module in (number, choice):
        patch.setattr(module, "put_off", lambda matches, waits: sorted(matches, key=waits))
        patch.setattr(module, "visible_part", lambda reply: (0, reasoning.without_reasoning(reply)))
    for module in (number, finding):
        patch.setattr(module, "fold", plain_fold)
    patch.setattr(number, "_BLANK_LINES", "never found")
    patch.setattr(choice, "beyond_ascii", set)
    patch.setattr(choice._Finder, "_may_name", lambda *_: True)
    patch.setattr(
        reasoning,
        "_tags",
        lambda text: (
            list(reasoning._TAG.finditer(text)) * any(word in text.lower() for word in reasoning._IN_EVERY_TAG)
        ),
    )


@pytest.mark.parametrize("name", ["boxed", "number", "choice", "math", "math@2"])
@pytest.mark.parametrize("stretch", [3, 40])
def test_answers_are_those_of_reading_the_whole_reply(monkeypatch, name, stretch):
    draw, parser = random.Random(f"{name}{stretch}"), PARSERS.create(name)
    replies = ["".join(draw.choices(draw.sample(PIECES, 14), k=draw.randint(1, 60))) for _ in range(700)]
    replies += [draw.choice(OPENINGS) + reply for reply in replies[:400]]
    asked = item("", ("B",), choices=("tin", "iron", "éa", "12") * (name == "choice"))
    monkeypatch.setattr(scanning, "_FIRST_STRETCH", stretch)
    quick = [parser.parse(reply, asked) for reply in replies]
    read_plainly(monkeypatch)
    assert quick == [parser.parse(reply, asked) for reply in replies]
    assert len(set(map(repr, quick))) > 100
    assert list(map(numbers.fold, replies)) == list(map(plain_fold, replies))
