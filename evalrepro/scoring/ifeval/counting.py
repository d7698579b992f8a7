"""Counts sentences and words without NLTK's downloaded models, and bounds what NLTK would have counted."""

from __future__ import annotations

import re
from functools import cache, lru_cache
from importlib import resources
from typing import Any, NamedTuple

# Where a sentence may end: the word that holds the stop, and the token after it. Closing quotes start no sentence.
_STOP = re.compile(r"""(?<!\S)(\S*[.?!])(?!["')\]}]*+\s*+\Z)(?=\s+(\w+|\S)|([(){}\[\]"';:*@]))""")
_ANY_STOP = re.compile(r"[.?!](?!\w|\s*\Z)")
_PLAIN_STOP = re.compile(r"""(?<!\S)([A-Za-z]++)([.?!])["')]?(?=\s+\w)""")
_WORD_START = re.compile(r"""[(){}\[\]"'`*@:;&#,-]""")
_ABBREVIATION = re.compile(
    r"""(?: mrs? | ms | messrs | dr | prof | st | jr | sr | sen | reps? | gen | col | maj | lt | adm | vs | inc | corp
          | cos? | ltd | bros | ave | ft | mg | yr | ok | jan | feb | aug | sept? | oct | nov | dec | tues | wed | fri
          | calif | (?:[a-z]\.)+[a-z] (?<!e\.g) (?<!i\.e) | ph\.d | [c-hj-np-tvw] ) \.""",
    re.VERBOSE,
)
_OPENER = re.compile("The|This|These|There|It|In|If|I|He|They|But|Yet|So|However|When|While|Most|Many|Some")
_NUMERAL = re.compile(r"(?:-?[.,]?\d[\d,.-]*|[a-z])\.")
_WORD_BREAK = re.compile(
    r"""[\s;@#$%&?!*()\[\]{}<>"«»“”‘’„`]+ | [:,](?!\d) | -- | \.{2,}
      | (?=n't\b) | (?<=\w)(?='(?:s|m|d|ll|re|ve)\b) | (?<=\bcan)(?=not\b)""",
    re.VERBOSE | re.IGNORECASE,
)
_FUSED_WORD = re.compile("CANNOT|GIMME|GONNA|GOTTA|LEMME|WANNA|N'T")


class Count(NamedTuple):
    """Our count, and the least and the most that lm-eval's tokenizer could give."""

    value: int
    low: int
    high: int


def _ends_sentence(word: str, following: str) -> bool:
    word = _WORD_START.split(word.lower())[-1]
    if word.endswith("..") or _ABBREVIATION.fullmatch(word):
        return bool(_OPENER.fullmatch(following))
    return not (_NUMERAL.fullmatch(word) and (following[0].islower() or following in ";:,.!?"))


def sentences(text: str) -> Count:
    value = 1 + sum(_ends_sentence(stop[1], stop[2] or stop[3]) for stop in _STOP.finditer(text))
    # Punkt's abbreviations are short, so a long word before a full stop always ends a sentence.
    certain = sum(
        stop != "." or (len(word) > 4 and _ends_sentence(f"{word}.", "A")) for word, stop in _PLAIN_STOP.findall(text)
    )
    return Count(value, 1 + certain, 1 + len(_ANY_STOP.findall(text)))


def words(text: str) -> Count:
    """NLTK has matched `\\w+` with either engine, and they disagree on combining marks."""
    import regex

    value, other = len(re.findall(r"\w+", text)), len(regex.findall(r"\w+", text))
    return Count(value, min(value, other), max(value, other))


def capital_words(text: str) -> Count:
    value = sum(word.isupper() for word in _WORD_BREAK.split(text))
    most = sum(run.isupper() for run in re.findall(r"[^\W\d_]+", text)) + len(_FUSED_WORD.findall(text))
    return Count(value, sum(word.isupper() for word in text.split()), max(value, most))


_TRIES = 30


@cache
def _factory() -> Any:
    from langdetect import DetectorFactory

    # langdetect would load its profiles in the order of the file system, which decides ties.
    profiles = sorted(resources.files("langdetect").joinpath("profiles").iterdir(), key=lambda path: path.name)
    factory = DetectorFactory()
    factory.load_json_profile([path.read_text(encoding="utf-8") for path in profiles if path.name[0] != "."])
    return factory


@lru_cache(maxsize=256)
def _probabilities(text: str, seed: int) -> dict[str, float] | None:
    from langdetect import LangDetectException

    detector = _factory().create()
    detector.seed = seed
    detector.append(text)
    try:
        return {guess.lang: guess.prob for guess in detector.get_probabilities()}
    except LangDetectException:
        return None


def is_written_in(text: str, language: str) -> bool:
    """A text with nothing to detect passes, as in IFEval."""
    guesses = _probabilities(text, 0)
    return guesses is None or next(iter(guesses), None) == language


def depends_on_seed(text: str, language: str) -> bool:
    """Whether langdetect's random trials, seven to a seed, are of two minds."""
    shares = ((_probabilities(text, seed) or {}).get(language, 0.0) for seed in range(_TRIES))
    first = round(next(shares), 1)
    return first not in (0, 1) or any(round(share, 1) != first for share in shares)
