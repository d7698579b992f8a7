"""Digests of values and files. Those that get stored are SHA-256, written as `sha256:HEX`."""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable
from pathlib import Path

import msgspec
import xxhash

from evalrepro.files.text import iter_lines, open_raw

_NOT_WEIGHTS = re.compile(
    r"""(^|/) ( \. | checkpoint-\d+/ | runs/ | onnx/ | licen[cs]e | notice
              | optimizer\. | scheduler\. | rng_state | trainer_state\. | training_args\. )
        | \.(md|png|jpg|pdf|log)$""",
    re.VERBOSE | re.IGNORECASE,
)

canonical_json = msgspec.json.Encoder(order="sorted").encode
"""Compact JSON with sorted keys."""


def short_digest(value: object) -> int:
    """For telling values apart quickly. Unlike `hash`, it is the same in every process."""
    try:
        return xxhash.xxh3_64_intdigest(canonical_json(value))
    except (TypeError, ValueError, OverflowError):  # a lone surrogate, or a key that is no text
        return xxhash.xxh3_64_intdigest(ascii(value).encode())


def digest_of_lines(lines: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for line in lines:
        digest.update(line)
        digest.update(b"\n")
    return f"sha256:{digest.hexdigest()}"


def digest_of_values(values: Iterable[object]) -> str:
    """A digest of content: key order, spacing and encoding play no part."""
    return digest_of_lines(map(canonical_json, values))


def digest_of_text_file(path: Path) -> str:
    """The same for LF and CRLF line ends, so that a Windows checkout still verifies."""
    return digest_of_lines(line for _, line in iter_lines(path))


def digest_of_bytes(path: Path) -> str:
    with open_raw(path) as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}"  # type: ignore[call-overload]


def digest_of_weights(folder: Path) -> str:
    """A digest of a model folder's file names and bytes, without documentation and training state."""
    names = sorted(file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())
    return digest_of_values([name, digest_of_bytes(folder / name)] for name in names if not _NOT_WEIGHTS.search(name))
