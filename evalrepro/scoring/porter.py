"""Porter's stemmer, with the departures that NLTK makes by default.

Importing NLTK costs more than scoring thousands of items, and a metric's version must not move with a library's.
The tests hold this to NLTK.
"""

from __future__ import annotations


def _table(rules: str) -> dict[str, str]:
    return dict(rule.split(">") for rule in rules.split())


_IRREGULAR = _table(
    "sky>sky skies>sky dying>die lying>lie tying>tie news>news innings>inning inning>inning outings>outing "
    "outing>outing cannings>canning canning>canning howe>howe proceed>proceed exceed>exceed succeed>succeed"
)
_PLURALS = _table("sses>ss ies>i ss>ss s>")
_DOUBLE_SUFFIXES = _table(
    "ational>ate tional>tion enci>ence anci>ance izer>ize bli>ble alli>al entli>ent eli>e ousli>ous ization>ize "
    "ation>ate ator>ate alism>al iveness>ive fulness>ful ousness>ous aliti>al iviti>ive biliti>ble fulli>ful"
)
_DERIVATIONS = _table("icate>ic ative> alize>al iciti>ic ical>ic ful> ness>")
_ENDINGS = _table("al> ance> ence> er> ic> able> ible> ant> ement> ment> ent> ou> ism> ate> iti> ous> ive> ize>")


def _shape(word: str) -> str:
    """`v` for each vowel and `c` for each consonant. A `y` after a consonant is a vowel."""
    shape = ""
    for letter in word:
        shape += "v" if letter in "aeiou" or (letter == "y" and shape.endswith("c")) else "c"
    return shape


def _measure(word: str) -> int:
    return _shape(word).count("vc")


def _ends_short(word: str) -> bool:
    shape = _shape(word)
    return shape == "vc" or (shape.endswith("cvc") and word[-1] not in "wxy")


def _replace(word: str, rules: dict[str, str], measure: int) -> str:
    """Applies the first rule whose suffix fits, if what precedes the suffix has at least this measure."""
    for suffix, replacement in rules.items():
        if word.endswith(suffix):
            root = word.removesuffix(suffix)
            return root + replacement if _measure(root) >= measure else word
    return word


def _drop_participle(word: str) -> str:
    if word.endswith("ied"):
        return word[:-1] if len(word) == 4 else word[:-2]
    if word.endswith("eed"):
        return word[:-1] if _measure(word[:-3]) else word
    root = word.removesuffix("ed" if word.endswith("ed") else "ing")
    if root == word or "v" not in _shape(root):
        return word
    if root.endswith(("at", "bl", "iz")):
        return root + "e"
    if root.endswith(root[-1] * 2) and _shape(root).endswith("c"):
        return root if root[-1] in "lsz" else root[:-1]
    return root + "e" if _measure(root) == 1 and _ends_short(root) else root


def _drop_suffixes(word: str) -> str:
    if word.endswith("alli") and _measure(word[:-4]):
        word = word[:-2]
    word = word[:-1] if word.endswith("logi") and _measure(word[:-3]) else _replace(word, _DOUBLE_SUFFIXES, 1)
    word = _replace(word, _DERIVATIONS, 1)
    return _replace(word, {"ion": ""} if word.endswith(("sion", "tion")) else _ENDINGS, 2)


def stem(word: str) -> str:
    """The stem of a lower-case word of three letters or more."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    word = word[:-1] if len(word) == 4 and word.endswith("ies") else _replace(word, _PLURALS, 0)
    word = _drop_participle(word)
    if len(word) > 2 and word.endswith("y") and _shape(word[:-1]).endswith("c"):
        word = word[:-1] + "i"
    word = _drop_suffixes(word)
    if word.endswith("e") and _measure(word[:-1]) > (1 if _ends_short(word[:-1]) else 0):
        word = word[:-1]
    return word[:-1] if word.endswith("ll") and _measure(word[:-1]) > 1 else word
