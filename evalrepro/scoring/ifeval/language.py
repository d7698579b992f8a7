"""Language detection with a seed of its own, which leaves langdetect's global state alone."""

from __future__ import annotations

from functools import cache, lru_cache
from importlib import resources
from typing import Any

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
