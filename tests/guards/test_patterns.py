import re
import warnings

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from evalrepro.errors import InputError
from evalrepro.guards import patterns
from evalrepro.guards.patterns import Pattern

# Marks, numbers that are no digits, odd spaces, letters with odd cases, and a letter newer than Python 3.11.
CHARACTERS = "abAB kK1.\n_{}:]é\u0301कि्²½٣\x1c\x85\u200d\u200bſıİiIßẞςσΣ\u212a中\U00011f04"
ATOMS = [
    *["a", "b", "k", "s", "i", "ß", "σ", "İ", ".", r"\w", r"\W", r"\d", r"\D", r"\s", r"\S", "[a-k]", "[^a-k]"],
    *[r"[\w.]", r"[^\W\d]", "[[:alpha:]]", "[a&&b]", r"\{", "a{e<=1}", "a{,}", "{", r"\N{SPACE}", r"\u212a", "[]a]"],
]
POSITIONS = [r"\b", r"\B", "^", "$", r"\A", r"\Z", "(?<=a)", r"(?<!\w)", r"(?=\s)", "(?!b)"]
QUANTIFIERS = ["", "", "*", "+", "?", "{2}", "{1,2}", "{,2}", "*?", "+?", "??"]
OPENINGS = ["(", "(?:", "(?i:", "(?a:", "(?s:", "(?m:", "(?-i:", "(?>", "(?="]

pieces = st.builds("{}{}".format, st.sampled_from(ATOMS), st.sampled_from(QUANTIFIERS)) | st.sampled_from(POSITIONS)
sequences = st.lists(pieces, min_size=1, max_size=3).map("".join)
groups = st.one_of(
    st.builds("{}{}|{})".format, st.sampled_from(OPENINGS), sequences, sequences),
    st.builds("({}{}){}".format, st.sampled_from(ATOMS), sequences, st.sampled_from(QUANTIFIERS)),
)
sources = st.builds(
    "{}{}".format,
    st.sampled_from(["", "", "(?i)", "(?s)", "(?m)", "(?x)", "(?ai)"]),
    st.lists(sequences | groups, min_size=1, max_size=2).map("".join),
)


def timed(source, ignore_case=False):
    """The pattern as it runs on texts that are too long to trust to `re`."""
    pattern = Pattern(source, ignore_case)
    pattern._safe_length = -1
    return pattern


def described(matches):
    return [(match.span(), match.groups(), match.groupdict()) for match in matches if match]


def assert_same_as_re(source, texts, ignore_case=False):
    with warnings.catch_warnings(action="ignore"):
        peer = re.compile(source, re.IGNORECASE if ignore_case else 0)
    for pattern in (Pattern(source, ignore_case), timed(source, ignore_case)):
        for text in texts:
            assert described(pattern.matches(text)) == described(peer.finditer(text))
            assert described([pattern.search(text)]) == described([peer.search(text)])
            assert described([pattern.last(text)]) == described(peer.finditer(text))[-1:]
            assert pattern.delete(text) == peer.sub("", text)


@settings(max_examples=150)
@given(sources, st.lists(st.text(CHARACTERS, max_size=8), min_size=2, max_size=4), st.booleans())
def test_gives_the_results_of_re(source, texts, ignore_case):
    try:
        Pattern(source)
    except InputError:
        assume(False)
    assert_same_as_re(source, [CHARACTERS, " ".join(texts), *texts], ignore_case)


@pytest.mark.parametrize("ignore_case", [False, True])
def test_each_kind_of_character_and_position_is_as_in_re(ignore_case):
    for source in ATOMS + POSITIONS:
        assert_same_as_re(source, [CHARACTERS, "", "a{e<=1} a] a\n"], ignore_case)


@pytest.mark.parametrize(
    "source", [r"(?P<mark>['\"])(.*?)(?P=mark)", r"(<)?\w+(?(1)>|!)", r"(?i)(a)\1", r"\d++\.", r"a(?!)|b", r"(\d+,?)+"]
)
def test_references_conditions_and_possessive_repeats(source):
    assert_same_as_re(source, ["say 'aA' or \"b\" <c> d! 1,200."])


@pytest.mark.parametrize(("source", "text"), [("(a|a)+$", "a" * 60 + "!"), (r".*.*.*.*\d\d", "a" * 3000)])
def test_a_slow_search_ends_in_an_error(monkeypatch, source, text):
    monkeypatch.setattr(patterns, "MAX_REGEX_SECONDS", 0.02)
    for run in (Pattern.search, Pattern.matches, Pattern.delete):
        with pytest.raises(InputError, match="ran over the limit"):
            run(Pattern(source), text)


@pytest.mark.parametrize("source", ["(", r"\p{L}", "a(?i)b", "(?<=a+)b", "((a{999}){999}){999}", "(" * 2000])
def test_what_re_refuses_or_would_exhaust_memory_is_refused(source):
    with pytest.raises(InputError, match="does not compile"):
        Pattern(source)
