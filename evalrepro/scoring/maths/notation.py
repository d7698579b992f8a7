"""Brings the many ways to write mathematics to one: plain LaTeX without layout."""

from __future__ import annotations

import re

from evalrepro.scoring.numbers import SCALES, fold

FUNCTIONS = frozenset(
    "sin cos tan cot sec csc arcsin arccos arctan arccot sinh cosh tanh ln log lg exp gcd lcm max min det".split()  # noqa: SIM905
)
GREEK = frozenset(
    """alpha beta gamma delta epsilon varepsilon zeta eta theta iota kappa lambda mu nu xi rho sigma tau phi varphi chi
    psi omega Gamma Delta Theta Lambda Sigma Phi Psi Omega ell""".split()  # noqa: SIM905
)

_UNITS = {
    "mm": "millimet(?:er|re)s?",
    "cm": "centimet(?:er|re)s?",
    "km": "kilomet(?:er|re)s?",
    "m": "met(?:er|re)s?",
    "in": "inch(?:es)?",
    "ft": "f(?:oo|ee)t",
    "yd": "yards?",
    "mi": "miles?",
    "mg": "milligrams?",
    "kg": "kilograms?",
    "g": "grams?",
    "lb": "lbs",
    "ml": "millilit(?:er|re)s?",
    "l": "lit(?:er|re)s?",
    "s": "secs?|seconds?",
    "min": "mins|minutes?",
    "h": "hrs?|hours?",
    "day": "days",
    "week": "weeks",
    "month": "months",
    "year": "years|yrs?",
    "cent": "cents",
    "dollar": "dollars",
    "mph": "mph",
    "am": r"a\.m\.?",
    "pm": r"p\.m\.?",
}
_UNIT = re.compile("|".join(f"(?P<_{unit}>{unit}|{names})" for unit, names in _UNITS.items()), re.IGNORECASE)

_SIGNS = {
    **{"π": "pi", "∞": "infty", "≤": "le", "⩽": "le", "≥": "ge", "⩾": "ge", "≠": "ne", "≈": "approx", "±": "pm"},
    **{"∓": "mp", "×": "times", "·": "cdot", "⋅": "cdot", "÷": "div", "∪": "cup", "∩": "cap", "∈": "in", "√": "sqrt"},
    **{"∅": "emptyset", "ℝ": "mathbb{R}", "α": "alpha", "β": "beta", "γ": "gamma", "θ": "theta", "λ": "lambda"},
    **{"μ": "mu", "φ": "phi", "ω": "omega", "⌊": "lfloor", "⌋": "rfloor", "⌈": "lceil", "⌉": "rceil"},
    **{"½": "frac{1}{2}", "⅓": "frac{1}{3}", "⅔": "frac{2}{3}", "¼": "frac{1}{4}", "¾": "frac{3}{4}"},
    **{"⟨": "langle", "⟩": "rangle"},
}
_PLAIN = str.maketrans(
    {sign: f"\\{name} " for sign, name in _SIGNS.items()}
    | dict.fromkeys('€£¥₹"“”`', "")
    | {"（": "(", "）": ")", "，": ",", "；": ";", "＝": "=", "。": ".", "∛": r"\sqrt[3]", "~": " ", "º": "°"}
)
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_SYNONYMS = {
    **dict.fromkeys(("dfrac", "tfrac", "cfrac", "nicefrac"), r"\frac"),
    **dict.fromkeys(("dbinom", "tbinom"), r"\binom"),
    **dict.fromkeys(("leq", "leqslant", "leqq"), r"\le"),
    **dict.fromkeys(("geq", "geqslant", "geqq"), r"\ge"),
    **dict.fromkeys(("textbf", "textit", "textrm", "textnormal", "textsf", "texttt", "mbox", "hbox"), r"\text"),
    **dict.fromkeys(("mathrm", "operatorname"), r"\text"),
    **dict.fromkeys(("vert", "lvert", "rvert", "mid"), "|"),
    **dict.fromkeys(("left", "right", "displaystyle", "textstyle", "limits", "rm", "bf", "boxed", "fbox"), ""),
    **dict.fromkeys(("mathbf", "mathit", "boldsymbol", "bm", "mathsf", "underline"), ""),
    **{f"{size}{side}": "" for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r")},
    **{"neq": r"\ne", "lt": "<", "gt": ">", "varnothing": r"\emptyset", "backslash": r"\setminus", "ast": "*"},
    **{"lbrace": r"\{", "rbrace": r"\}", "lbrack": "[", "rbrack": "]", "langle": "(", "rangle": ")", "colon": ":"},
    **{"degree": "°", "lor": " or ", "vee": " or ", "land": " and ", "wedge": " and ", "equiv": "="},
}
_COMMAND = re.compile(r"\\\\|\\([A-Za-z]+)")
_WORDS = "|".join(sorted({*FUNCTIONS, "sqrt", "pi"} - {"sec", "min"}, key=len, reverse=True))
_LAYOUT = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\d)(?:\{,\}|,\\! ?|\\[,;! ])(?=\d{3}(?!\d))", ""),
        (r"(?<=\d)\{,\}(?=\d)", "."),
        (r"\\(?:left|right)\.|\\?\$|(?<!\\)\\[()\[\]]|\A\*\*|\*\*(?=\.?\Z)", ""),
        (r"(?<!\\)\\(?:q?quad|[,;:! ])|\s", " "),
        (r"\\(?:begin|end)\{(?:align|aligned|equation|gather)\*?\}", ""),
    ]
)
_SPELLINGS = tuple(
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\^ ?(?:\{ ?\\circ ?\}|\\circ)|\\text\{ ?deg(?:rees?)? ?\}|(?<![A-Za-z{])deg(?:rees?)?\b", "°"),
        (r"\\%|\\text\{ ?(?:%|percent) ?\}|(?<![A-Za-z])(?:percent(?:age)?|pct)\b", "%"),
        (r"\\text ?\{ ?(,? ?(?:and|or)|,|[ei]) ?\}", r" \1 "),
        (rf"\\text\{{({_WORDS})\}}|(?<![A-Za-z\\])({_WORDS})(?![A-Za-z])", r"\\\1\2 "),
        (r"(?<![A-Za-z\\])(?:infinity|inf|oo)\b", r"\\infty "),
        (r"\^\{?\\text\{(?:st|nd|rd|th)\}\}?|(?<=\d)(?:st|nd|rd|th)\b|\\text\{ *\}", ""),
        (r"\( ?\\text\{ ?mod ?\} ?\d+ ?\) *$|\\pmod ?\{?\d+\}? *$", ""),
        (r"<=", r"\\le "),
        (r">=", r"\\ge "),
        (r"(?<![\d)])!=|\\not ?=", r"\\ne "),
        (r"\*\*", "^"),
    ]
)


def plain_latex(written: str) -> str:
    """Without delimiters, spacing and sizing commands, and with one spelling for each sign."""
    text = written.strip()
    if not text.isascii():
        text = re.sub("⁻?[⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda power: f"^{{{power[0].translate(_RAISED)}}}", fold(text))
        text = re.sub(r"√(\d+(?:\.\d+)?)", r"√{\1}", text)
    text = text.translate(_PLAIN)
    if "\\\\" in text and "begin{" not in text:  # escaped once too often
        text = text.replace("\\\\", "\\")
    for pattern, replacement in _LAYOUT:
        text = pattern.sub(replacement, text)
    text = " ".join(_COMMAND.sub(lambda found: _SYNONYMS.get(found[1], found[0]), text).split())
    for pattern, replacement in _SPELLINGS:
        text = pattern.sub(replacement, text)
    return text.strip().rstrip(".,; ")


def known_unit(words: str) -> str | None:
    """One name for each common unit: `cm` for `centimetres`."""
    found = _UNIT.fullmatch(words.strip())
    return found.lastgroup[1:] if found and found.lastgroup else None


def scale_of(words: str) -> int:
    """1,000,000 for `million dollars`."""
    return SCALES.get(next(iter(words.lower().split()), ""), 1)
