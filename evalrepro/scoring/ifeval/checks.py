"""The 25 checks. Their parameters are named as the data set's `kwargs` are."""

from __future__ import annotations

import json
import re
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar

from evalrepro.guards.patterns import compile_pattern
from evalrepro.scoring.ifeval import counting

Relation = Literal["less than", "at least"]


class Estimated(NamedTuple):
    """A verdict, and whether lm-eval's tokenizer or its random choices could give the other."""

    followed: bool
    in_doubt: bool


class InLanguage(NamedTuple):
    """The verdict is whether the text is in this language."""

    language: str


Check = Callable[..., bool | Estimated | InLanguage]
C = TypeVar("C", bound=Check)
CHECKS: dict[str, Check] = {}


def _check(name: str) -> Callable[[C], C]:
    def register(check: C) -> C:
        CHECKS[name] = check
        return check

    return register


def _meets(count: int, relation: Relation, limit: int) -> bool:
    return count < limit if relation == "less than" else count >= limit


def _estimated(count: counting.Count, relation: Relation, limit: int) -> Estimated:
    return Estimated(_meets(count.value, relation, limit), count.low < limit <= count.high)


def _occurrences(term: str, text: str, frame: str = "{}", ignore_case: bool = False) -> int:
    """IFEval reads its terms as regexes. One that is more than plain text runs under the time limit."""
    if re.search(r"[\\*+?{()\[]", term):
        return len(compile_pattern(frame.format(term), ignore_case).matches(text))
    return len(re.findall(frame.format(term), text, re.IGNORECASE if ignore_case else 0))


def _parts(pieces: list[str]) -> list[str] | None:
    """The pieces that are not blank, or None if a blank one lies between others."""
    stripped = [piece.strip() for piece in pieces]
    return [piece for piece in stripped if piece] if all(stripped[1:-1]) else None


@_check("keywords:existence")
def _has_keywords(text: str, keywords: tuple[str, ...]) -> bool:
    return all(_occurrences(keyword, text, ignore_case=True) for keyword in keywords)


@_check("keywords:frequency")
def _keyword_frequency(text: str, keyword: str, frequency: int, relation: Relation) -> bool:
    return _meets(_occurrences(keyword.strip(), text, ignore_case=True), relation, frequency)


@_check("keywords:forbidden_words")
def _lacks_words(text: str, forbidden_words: tuple[str, ...]) -> bool:
    return not any(_occurrences(word, text, r"\b{}\b", ignore_case=True) for word in forbidden_words)


@_check("keywords:letter_frequency")
def _letter_frequency(text: str, letter: str, let_frequency: int, let_relation: Relation) -> Estimated:
    drawn_at_random = not re.fullmatch("[A-Za-z]", letter)  # by lm-eval; we count the character that was asked for
    return Estimated(_meets(text.lower().count(letter.lower()), let_relation, let_frequency), drawn_at_random)


@_check("language:response_language")
def _response_language(text: str, language: str) -> InLanguage:
    return InLanguage(language)


@_check("length_constraints:number_sentences")
def _number_of_sentences(text: str, num_sentences: int, relation: Relation) -> Estimated:
    return _estimated(counting.sentences(text), relation, num_sentences)


@_check("length_constraints:number_words")
def _number_of_words(text: str, num_words: int, relation: Relation) -> Estimated:
    return _estimated(counting.words(text), relation, num_words)


@_check("length_constraints:number_paragraphs")
def _number_of_paragraphs(text: str, num_paragraphs: int) -> bool:
    paragraphs = _parts(text.split("***"))
    return paragraphs is not None and len(paragraphs) == num_paragraphs


@_check("length_constraints:nth_paragraph_first_word")
def _first_word(text: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> Estimated:
    paragraphs = [paragraph.split() for paragraph in text.split("\n\n")]
    if not 0 < nth_paragraph <= num_paragraphs:
        return Estimated(False, in_doubt=True)  # lm-eval picks a paragraph at random
    if sum(map(bool, paragraphs)) != num_paragraphs or not paragraphs[nth_paragraph - 1]:
        return Estimated(False, in_doubt=False)
    word = re.split("[.,?!'\"]", paragraphs[nth_paragraph - 1][0].lstrip("'").lstrip('"'))[0]
    return Estimated("".join(map(str.lower, word)) == first_word.lower(), in_doubt=False)


@_check("detectable_content:number_placeholders")
def _placeholders(text: str, num_placeholders: int) -> bool:
    return len(re.findall(r"\[[^\[\]\n]*\]", text)) >= num_placeholders


@_check("detectable_content:postscript")
def _postscript(text: str, postscript_marker: str) -> bool:
    marker = postscript_marker.strip()
    pattern = {"P.S.": r"p\.\s?s\.", "P.P.S": r"p\.\s?p\.\s?s"}.get(marker, marker.lower())
    return _occurrences(pattern, text.lower()) > 0


@_check("detectable_format:number_bullet_lists")
def _bullets(text: str, num_bullets: int) -> bool:
    bullets = (r"(?m)^[^\S\n]*\*[^*].*", r"(?m)^[^\S\n]*-")
    return sum(len(re.findall(bullet, text)) for bullet in bullets) == num_bullets


@_check("detectable_format:constrained_response")
def _constrained_response(text: str) -> bool:
    return any(f"My answer is {word}." in text for word in ("yes", "no", "maybe"))


@_check("detectable_format:number_highlighted_sections")
def _highlights(text: str, num_highlights: int) -> bool:
    highlighted = re.findall(r"\*([^\n*]*)\*", text) + re.findall(r"\*\*([^\n*]*)\*\*", text)
    return sum(bool(part.strip()) for part in highlighted) >= num_highlights


@_check("detectable_format:multiple_sections")
def _sections(text: str, section_spliter: str, num_sections: int) -> bool:
    return _occurrences(section_spliter.strip(), text, r"\s?{}\s?\d+\s?") >= num_sections


@_check("detectable_format:json_format")
def _is_json(text: str) -> bool:
    text = text.strip()
    for fence in ("```json", "```Json", "```JSON", "```"):
        text = text.removeprefix(fence)
    try:
        json.loads(text.removesuffix("```").strip())
    except (ValueError, RecursionError):
        return False
    return True


@_check("detectable_format:title")
def _has_title(text: str) -> bool:
    titles = (line.partition("<<")[2].rpartition(">>")[0] for line in text.split("\n"))
    return any(title.lstrip("<").rstrip(">").strip() for title in titles)


@_check("combination:two_responses")
def _two_responses(text: str) -> bool:
    responses = _parts(text.split("******")) or []
    return len(responses) == len(set(responses)) == 2


@_check("combination:repeat_prompt")
def _repeats_prompt(text: str, prompt_to_repeat: str) -> bool:
    return text.strip().lower().startswith(prompt_to_repeat.strip().lower())


@_check("startend:end_checker")
def _ends_with(text: str, end_phrase: str) -> bool:
    return text.strip().strip('"').lower().endswith(end_phrase.strip().lower())


@_check("startend:quotation")
def _is_quoted(text: str) -> bool:
    text = text.strip()
    return len(text) > 1 and text[0] == text[-1] == '"'


@_check("change_case:capital_word_frequency")
def _capital_words(text: str, capital_frequency: int, capital_relation: Relation) -> Estimated:
    return _estimated(counting.capital_words(text), capital_relation, capital_frequency)


@_check("change_case:english_capital")
def _english_capitals(text: str) -> bool | InLanguage:
    return text.isupper() and InLanguage("en")


@_check("change_case:english_lowercase")
def _english_lowercase(text: str) -> bool | InLanguage:
    return text.islower() and InLanguage("en")


@_check("punctuation:no_comma")
def _no_comma(text: str) -> bool:
    return "," not in text
