"""Parquet files, streamed under a limit on what they unpack to."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from evalrepro.errors import InputError, at
from evalrepro.files.limits import expansion_limit
from evalrepro.files.parquet_footer import declared_sizes
from evalrepro.files.text import open_binary

PARQUET_MARK = b"PAR1"
_BATCH_ROWS = 64
_BYTES_PER_VALUE = 8


def iter_parquet(path: Path) -> Iterator[dict[str, Any]]:
    import pyarrow
    import pyarrow.parquet

    with open_binary(path) as file:
        limit = expansion_limit(path.stat().st_size)
        try:
            table = pyarrow.parquet.ParquetFile(file)
            declared = sum(max(size, values * _BYTES_PER_VALUE) for values, size in declared_sizes(file))
            _check_size(declared, limit, path)
            unpacked = 0
            for batch in table.iter_batches(batch_size=_BATCH_ROWS, use_threads=False):
                unpacked += batch.nbytes  # a repeated value is declared only once
                _check_size(unpacked, limit, path)
                yield from batch.to_pylist()
        except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
            problem = f"the Parquet file is truncated or damaged: {str(error).strip()}"
            raise InputError(problem, at(path), "copy the file again") from None


def _check_size(size: int, limit: int, path: Path) -> None:
    if size > limit:
        problem = f"the Parquet file unpacks to more than its limit of {limit // 2**20} MiB"
        raise InputError(problem, at(path), "save its rows as JSON Lines")
