"""Texts, marks and counts, in the many ways in which people's scripts write them."""

from __future__ import annotations

import json
import math
from typing import Any

_RIGHT = """true t yes y correct right pass passed success ok c ✓ ✔ ✅ 正确 正確 对 對 是 正解 ○ 정답 맞음 richtig
    wahr ja
    korrekt correcto correcta correto certo sí si sim verdadero verdadeiro vero corretto vrai oui juste верно правильно
    да истина doğru benar đúng"""
_WRONG = """false f no n incorrect wrong fail failed failure timeout i ✗ ✘ ❌ × 错误 錯誤 错 錯 否 不正确 不正解
    오답 틀림 falsch nein
    incorrecto incorrecta incorreto errado não falso errato sbagliato faux non неверно неправильно нет ложь yanlış salah
    sai"""
_MARKS = dict.fromkeys(_RIGHT.split(), 1.0) | dict.fromkeys(_WRONG.split(), 0.0)


def is_null(value: Any) -> bool:
    """pandas holds a missing text as NaN."""
    return value is None or (isinstance(value, float) and math.isnan(value))


def as_text(value: Any) -> str:
    if type(value) in (str, int):
        return str(value)
    if isinstance(value, bool | dict | list):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def as_label(value: Any) -> str | None:
    """A name for a run, a task, a subset or an item. A list is named by its entries."""
    if is_null(value) or value in ("", []):
        return None
    if isinstance(value, list):
        return "+".join(as_label(entry) or "" for entry in value)
    return as_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def as_mark(value: Any) -> float | None:
    """A score from a number, a truth value, or a word for right or wrong. None for anything else."""
    if isinstance(value, str):
        value = _MARKS.get(value.strip().lower(), value)
    return as_number(value)


def as_number(value: Any) -> float | None:
    if value is None:  # common, and raising is slow
        return None
    try:
        number = float(value)
    except (TypeError, ValueError, OverflowError):
        return None
    return None if math.isnan(number) else number


def as_count(value: Any) -> int | None:
    number = as_number(value)
    return int(number) if number is not None and number.is_integer() and 0 <= number < 2**53 else None
