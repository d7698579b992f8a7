"""Reads the results and samples that lm-eval writes, from 0.4.0 on."""

from evalrepro.runs.readers.lm_eval.reader import LmEvalReader

__all__ = ["LmEvalReader"]
