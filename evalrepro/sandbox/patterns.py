"""Regexes from configs and logs, under a time limit."""

from __future__ import annotations

from functools import lru_cache

import regex

from evalrepro.errors import InputError

MAX_REGEX_SECONDS = 2.0
"""For one pattern on one text."""

Match = regex.Match[str]


class Pattern:
    """A pattern in the syntax of Python's `re`, whose searches end in an `InputError` if they run too long."""

    def __init__(self, source: str, ignore_case: bool = False) -> None:
        self.source = source
        try:
            self._compiled = regex.compile(source, regex.IGNORECASE if ignore_case else 0)
        except (regex.error, RecursionError, OverflowError) as error:
            raise InputError(
                f"the regex {source!r} does not compile: {error}",
                fix="correct it, and write it in single quotes in YAML",
            ) from None

    def _too_slow(self) -> InputError:
        return InputError(
            f"the regex {self.source!r} ran over the limit of {MAX_REGEX_SECONDS:g} s on one text",
            fix="remove nested repetition such as (a+)+",
        )

    def search(self, text: str) -> Match | None:
        try:
            return self._compiled.search(text, timeout=MAX_REGEX_SECONDS)
        except TimeoutError:
            raise self._too_slow() from None

    def matches(self, text: str) -> list[Match]:
        try:
            return list(self._compiled.finditer(text, timeout=MAX_REGEX_SECONDS))
        except TimeoutError:
            raise self._too_slow() from None

    def delete(self, text: str) -> str:
        try:
            return self._compiled.sub("", text, timeout=MAX_REGEX_SECONDS)
        except TimeoutError:
            raise self._too_slow() from None


@lru_cache(maxsize=1024)
def compile_pattern(source: str, ignore_case: bool = False) -> Pattern:
    return Pattern(source, ignore_case)
