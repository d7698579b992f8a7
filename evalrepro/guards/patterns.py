"""Regexes from configs and logs, with the results of Python's `re` and under a time limit.

`re` cannot be interrupted, so it gets only texts on which the pattern cannot take long. The rest go to the `regex`
module, which has a time limit, as a translation that leaves the two nothing to disagree on.
"""

from __future__ import annotations

import re
import warnings
from functools import lru_cache
from itertools import islice

from evalrepro.errors import InputError
from evalrepro.guards.pattern_tree import MAX_UNROLLED, Translation, may_match_space, parse, safe_length, unrolled_size

MAX_REGEX_SECONDS = 2.0
"""For one pattern on one text."""
_TAIL = 8

Match = re.Match[str]


class Pattern:
    """A pattern in the syntax of Python's `re`, whose searches end in an `InputError` if they run too long."""

    def __init__(self, source: str, ignore_case: bool = False) -> None:
        self.source = source
        flags = re.IGNORECASE if ignore_case else 0
        try:
            with warnings.catch_warnings(action="ignore"):  # about sets whose meaning may change one day
                self._compiled, tree = re.compile(source, flags), parse(source, flags)
            self._safe_length = safe_length(tree, len(source))
            if unrolled_size(tree) > MAX_UNROLLED + len(source):
                raise OverflowError(f"it asks for more than {MAX_UNROLLED:,} repetitions")
        except (re.error, RecursionError, OverflowError, ValueError) as error:
            raise self._compile_error(error) from None
        self._translation = Translation(tree)
        self._never_spans_space = not may_match_space(tree)

    def _compile_error(self, error: Exception) -> InputError:
        return InputError(
            f"the regex {self.source!r} does not compile: {error}",
            fix="correct it, and write it in single quotes in YAML",
        )

    def _matches_with_timeout(self, text: str, most: int | None = None) -> list[Match]:
        try:
            return list(islice(self._translation.compiled_for(text).finditer(text, timeout=MAX_REGEX_SECONDS), most))
        except RecursionError as error:
            raise self._compile_error(error) from None
        except (TimeoutError, MemoryError):
            raise InputError(
                f"the regex {self.source!r} ran over the limit of {MAX_REGEX_SECONDS:g} s on one text",
                fix="remove nested repetition such as (a+)+",
            ) from None

    def search(self, text: str) -> Match | None:
        if len(text) <= self._safe_length:
            return self._compiled.search(text)
        return next(iter(self._matches_with_timeout(text, 1)), None)

    def matches(self, text: str) -> list[Match]:
        if len(text) <= self._safe_length:
            return list(self._compiled.finditer(text))
        return self._matches_with_timeout(text)

    def last(self, text: str) -> Match | None:
        """The last of `matches`. If none can span a space, the text's last words are tried first, which is quicker."""
        if self._never_spans_space and len(text) <= self._safe_length:
            start = text.rfind(" ", 0, -_TAIL) + 1
            if start and (found := list(self._compiled.finditer(text, start))):
                return found[-1]
        found = self.matches(text)
        return found[-1] if found else None

    def delete(self, text: str) -> str:
        if len(text) <= self._safe_length:
            return self._compiled.sub("", text)
        edges = [0, *(edge for match in self._matches_with_timeout(text) for edge in match.span()), len(text)]
        return "".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


@lru_cache(maxsize=1024)
def compile_pattern(source: str, ignore_case: bool = False) -> Pattern:
    return Pattern(source, ignore_case)
