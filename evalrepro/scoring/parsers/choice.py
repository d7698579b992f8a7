"""The careful parser of multiple-choice answers given as text."""

from __future__ import annotations

import re
import string
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from evalrepro.scoring.items import Item
from evalrepro.scoring.parser import PARSERS, Answer, NoAnswer, Parsed, Parser
from evalrepro.scoring.reasoning import own_turns, visible_part
from evalrepro.scoring.scanning import beyond_ascii, matches_from_end, put_off

_LETTERS = string.ascii_uppercase
_USUAL_OPTIONS = 10
_FULL_WIDTH = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}

_MARKER = re.compile(
    r"""\\boxed\b | <answer> | \#{4}(?=[ ]\(?\w\)?\.?$) | 答案[是为]? | \bfinal[ ]answer\b (?:[ ]is\b)?
      | \b(?: answer | (?:correct|best|right|my|final)[ ](?:option|choice|pick) )
        (?: [*"']{0,2}[ ]?[:=-] | (?:[ ](?:to|for)[ ][\w ]{1,30}?|[ ]here)?[ ](?:is|(?:would|should|must)[ ]be)\b )
      | \b(?:I|we) (?:'ll|'d|'m|[ ]am|[ ]will|[ ]would)? [ ] (?:choose|pick|select|prefer|go(?:ing)?[ ]with)\b
      | \b(?:no|wait|actually),?[ ]it(?:'s|[ ]is|[ ](?:should|must)[ ]be)\b""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_SUPPOSED = re.compile(r"(?:\A|[.!?;] |\n)(?:but |and )?(?:if|had|were|otherwise)\b[^.!?;\n]*\Z", re.IGNORECASE)
_CONCLUSION = re.compile(
    r"""(?: \b(?i:so|hence|therefore|thus|leaves),? | [=-]>|[→⇒] | ^(?:[-•] | \**[^\W\d]{2,20}\**:\**) )
        [ ] (?!I\Z) [(*]{0,3} ([A-Z]) [)*.!]{0,4} \s*\Z""",
    re.VERBOSE | re.MULTILINE,
)
_LEAD_IN = re.compile(
    r"""(?: [\s:*_`"'$(\[{,] | \\[(\[] | \\(?:text|math|boxed)[a-z]{0,2}
          | (?:option|choice|letter|therefore|thus|clearly|probably|definitely|most|likely|actually)\b ){0,40}+""",
    re.VERBOSE | re.IGNORECASE,
)
_ALONE = r"(?![A-Za-z0-9]|['’.-][A-Za-z]|[+#])"
_NO_NOUN = r"(?:because|since|as|and|or|is|which|due|given|based|for|with|in|but|so|here|the|(?:al)?though)\b"
_NO_ARTICLE_OR_PRONOUN = rf"(?![AI][ ](?!{_NO_NOUN})[a-z])"
_LETTER = re.compile(
    rf"""(?: {_NO_ARTICLE_OR_PRONOUN} [A-Z]
           | [a-z] (?=[ ]*(?:[).*}}\]<"]|$)) ) {_ALONE}""",
    re.VERBOSE | re.MULTILINE,
)
_ANOTHER = re.compile(rf"[)*]{{0,3}}(?: or | and |/|, ?)[(*]{{0,3}}[A-H]{_ALONE}(?![)*]{{0,3}} (?!or |and )[a-z])")
_MENTION = re.compile(
    rf"""(?: (?i:option|choice|answer)[ ]\(? | (?<![\w)])\( (?=.\)) | \*\* (?=.[.)*]) | ^[ ]{{0,4}} (?=.[.):])
           | \b(?:is|it's|be|so|not)[ ] {_NO_ARTICLE_OR_PRONOUN}
           | (?:^|[.,:;][ ]) (?=.[ ]is[ ](?:the[ ])?(?:correct|right|answer)) | [选是] ) ([A-Z]) {_ALONE}
           (?<![ ]I)""",
    re.VERBOSE | re.MULTILINE,
)
_DENIED_BEFORE = re.compile(
    r"""(?: (?: n't | \b(?:not|nor|rather[ ]than|instead[ ]of|unlike|whereas|(?:al)?though|because|since
                          |eliminate|rules?[ ]out) ) (?:[ ]be|[ ]option)?
          | \b(?:wrong|incorrect|false|tempting|another(?:[ ]possible)?)
            [ ](?:answer|option|choice) (?: \**: | [ ]is | [ ]would[ ]be )
          | (?<![^\n]) \**(?:wrong|incorrect)\**:
        ) [ (*]{1,4} \Z""",
    re.VERBOSE | re.IGNORECASE,
)
_DENIED_AFTER = re.compile(r"[)*]{0,3} (?:is(?: not|n't| wrong| incorrect| false)|can(?:not|'t))")
_AFFIRMED = re.compile(r"[)*]{0,3} is (?:the )?(?:correct|right|best|answer)\b")
_RUNS_ON = re.compile(" (?!because|since)[a-z]")
_LISTED = re.compile(r"^[ ]{0,4}\(?([A-Z])[.):] +(\S.*)$", re.MULTILINE)
_BARE_LETTER = re.compile(r"[(\[*]{0,3}([A-Za-z])[)\].*]{0,3}")


class _Pick(NamedTuple):
    letter: str
    start: int
    end: int


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).strip("*`\"' .!")


def _options(item: Item) -> Sequence[str]:
    """The item's choices; or else those of its source row; or else the last lettered list in its prompt."""
    listed = item.choices or (item.row or {}).get("choices") or (item.row or {}).get("options")
    listed = listed.get("text") if isinstance(listed, dict) else listed
    if isinstance(listed, list | tuple):
        return [str(option) for option in listed[: len(_LETTERS)]]
    lists: list[list[str]] = [[]]
    for letter, text in _LISTED.findall(item.question or item.prompt or ""):
        if letter == "A":
            lists.append([])
        if _LETTERS.index(letter) == len(lists[-1]):
            lists[-1].append(text)
    return next((options for options in reversed(lists) if len(options) > 1), [])


def _ends_a_list(text: str, last_line: int) -> bool:
    """Whether the line before the last ends in a lone letter too, as in `- A`, `- B`."""
    return bool(_CONCLUSION.search(text[:last_line].rstrip().rpartition("\n")[2]))


class _Finder:
    """Finds the options that one reply names."""

    def __init__(self, text: str, options: Sequence[str]) -> None:
        self.text = text
        self.letters = _LETTERS[: len(options) or _USUAL_OPTIONS]
        named = [(_plain(option), letter) for option, letter in zip(options, _LETTERS, strict=False)]
        named = [pair for pair in named if pair[0] and not re.fullmatch(r"\(?[a-z]\)?", pair[0])]
        self.named = sorted(named, key=lambda pair: -len(pair[0]))

    @cached_property
    def names(self) -> re.Pattern[str]:
        groups = "|".join(f"({re.escape(name)})" for name, _ in self.named) or "(?!)"
        return re.compile(rf"(?<![a-z\d-])(?<!\d[.,])(?:{groups})(?![a-z\d]|[.,]\d)", re.IGNORECASE)

    def _may_name(self, first: int, last: int) -> bool:
        """Whether an option's text may start there. Compiling `names` takes far longer than all the rest."""
        near = self.text[first : last + len(self.named[0][0])] if self.named else ""
        lowered, is_plain = near.lower(), near.isascii()
        return any(
            not (is_plain and name[:3].isascii()) or name[:3] in lowered[: last - first + 3] for name, _ in self.named
        )

    def _by_name(self, found: re.Match[str]) -> _Pick:
        return _Pick(self.named[(found.lastindex or 1) - 1][1], *found.span())

    def stated_at(self, position: int) -> list[_Pick]:
        """The option whose text or letter follows directly; two where the reply hedges."""
        lead_in = _LEAD_IN.match(self.text, position)
        start = lead_in.end() if lead_in else position
        for candidate in range(position, start + 1) if self._may_name(position, start) else ():
            if name := self.names.match(self.text, candidate):
                hedge = self.text.startswith(" or ", name.end()) and self.names.match(self.text, name.end() + 4)
                return [self._by_name(found) for found in (name, hedge) if found]
        letter = _LETTER.match(self.text, start)
        if not letter or letter[0].upper() not in self.letters:
            return []
        pick = _Pick(letter[0].upper(), *letter.span())
        other = _ANOTHER.match(self.text, pick.end)
        return [pick, _Pick(other[0][-1], other.end() - 1, other.end())] if other else [pick]

    def _undenied(self, picks: Iterable[_Pick]) -> list[_Pick]:
        return [
            pick
            for pick in picks
            if pick.letter in self.letters
            and not _DENIED_BEFORE.search(self.text[max(pick.start - 50, 0) : pick.start])
            and not _DENIED_AFTER.match(self.text, pick.end)
        ]

    def _is_supposed(self, marker: re.Match[str]) -> bool:
        """`If it were a gas, the answer would be A` gives way to any answer that is plainly stated."""
        return "would" in marker[0] and bool(_SUPPOSED.search(self.text[max(marker.start() - 200, 0) : marker.start()]))

    def candidates(self) -> Iterator[list[_Pick]]:
        """What each kind of evidence points to, from the strongest to the weakest."""
        text = self.text
        for marker in put_off(matches_from_end(_MARKER, text), self._is_supposed):
            yield self._undenied(self.stated_at(marker.end()))
        mentions = self._undenied(_Pick(found[1], *found.span(1)) for found in _MENTION.finditer(text))
        names = self._undenied(map(self._by_name, self.names.finditer(text)))
        yield [pick for pick in mentions + names if _AFFIRMED.match(text, pick.end)][-1:]
        last_line = text.rstrip().rfind("\n") + 1
        if _BARE_LETTER.fullmatch(text[last_line:].strip()):
            yield self.stated_at(last_line)
        if (ending := _CONCLUSION.search(text, last_line)) and not _ends_a_list(text, last_line):
            yield self._undenied([_Pick(ending[1], *ending.span(1))])
        if len(_LISTED.findall(text)) < 2:
            opening = self._undenied(self.stated_at(len(text) - len(text.lstrip())))
            yield [] if any(_RUNS_ON.match(text, pick.end) for pick in opening) else opening
        yield mentions
        yield names


def _free_text(text: str, skipped: int) -> Parsed:
    """With no options and no letter to look for: what follows the last marker, or else the first line."""
    start = next((marker.end() for marker in matches_from_end(_MARKER, text)), 0)
    found = re.compile(r"[\s:{]*+([^\n}<]+)").match(text, start)
    if not found:
        return NoAnswer("no option is named")
    return Answer(_plain(found[1]), (skipped + found.start(1), skipped + found.end(1)), found[1])


@PARSERS.register
@dataclass(frozen=True)
class Choice(Parser):
    """The letter of the option that the reply settles on, by letter or by text, outside reasoning blocks."""

    id = "choice@1"
    canonical = True

    def parse(self, reply: str, item: Item) -> Parsed:
        (skipped, visible), options = visible_part(reply), _options(item)
        for wide in beyond_ascii(visible) & _FULL_WIDTH.keys():
            visible = visible.replace(wide, _FULL_WIDTH[wide])
        if not options and item.targets and not any(self._letter(target) for target in item.targets):
            return _free_text(own_turns(visible)[0], skipped)
        picks = next(filter(None, _Finder(own_turns(visible)[0], options).candidates()), [])
        letters = sorted({pick.letter for pick in picks})
        if len(letters) != 1:
            return NoAnswer(f"several options are named: {', '.join(letters)}" if letters else "no option is named")
        return Answer(letters[0], (skipped + picks[-1].start, skipped + picks[-1].end))

    def _letter(self, reference: str) -> str | None:
        """The letter of `B`, `(B)` or `B. Boron`."""
        found = _BARE_LETTER.fullmatch(reference.strip()) or _LISTED.match(reference)
        return found[1].upper() if found else None

    def target(self, reference: str, item: Item) -> str:
        options = [_plain(option) for option in _options(item)]
        letter = self._letter(reference)
        if _plain(reference) in options and (reference in item.choices or not letter):
            return _LETTERS[options.index(_plain(reference))]
        if reference in map(str, range(len(options))):
            return _LETTERS[int(reference)]
        return letter or _plain(reference)
