"""The sizes that a Parquet file's footer declares for its column chunks.

pyarrow offers them too, but aborts the whole process when it is asked about a damaged chunk.
"""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Any, BinaryIO

# The types of Thrift's compact protocol, and the fields of parquet.thrift that lead to the sizes.
_TRUE, _FALSE, _BYTE, _DOUBLE, _BINARY, _LIST, _SET, _STRUCT = 1, 2, 3, 7, 8, 9, 10, 12
_INTEGERS = (4, 5, 6)
_ROW_GROUPS, _COLUMNS, _METADATA, _VALUES, _UNCOMPRESSED_BYTES = 4, 1, 3, 5, 6


def _byte(footer: BinaryIO) -> int:
    if not (data := footer.read(1)):
        raise ValueError("its footer ends early")
    return data[0]


def _varint(footer: BinaryIO) -> int:
    value = shift = 0
    while (byte := _byte(footer)) & 0x80:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
    return value | byte << shift


def _integer(footer: BinaryIO) -> int:
    zigzag = _varint(footer)
    return (zigzag >> 1) ^ -(zigzag & 1)


def _value(footer: BinaryIO, kind: int) -> Any:
    if kind in _INTEGERS:
        return _integer(footer)
    if kind in (_TRUE, _FALSE, _BYTE):
        return _byte(footer)
    if kind in (_DOUBLE, _BINARY):
        return footer.read(8 if kind == _DOUBLE else _varint(footer))
    if kind in (_LIST, _SET):
        count, inner = divmod(_byte(footer), 16)
        return [_value(footer, inner) for _ in range(_varint(footer) if count == 15 else count)]
    if kind == _STRUCT:
        return _struct(footer)
    raise ValueError("its footer holds a value of an unknown type")


def _struct(footer: BinaryIO) -> dict[int, Any]:
    fields, number = {}, 0
    while header := _byte(footer):
        step, kind = divmod(header, 16)
        number = number + step if step else _integer(footer)
        fields[number] = kind == _TRUE if kind in (_TRUE, _FALSE) else _value(footer, kind)
    return fields


def declared_sizes(file: BinaryIO) -> Iterator[tuple[int, int]]:
    """Each chunk's number of values and uncompressed bytes. A damaged footer raises `ValueError`."""
    file.seek(-8, io.SEEK_END)
    length = int.from_bytes(file.read(4), "little")
    file.seek(-8 - length, io.SEEK_END)
    try:
        for group in _struct(io.BytesIO(file.read(length)))[_ROW_GROUPS]:
            for chunk in group[_COLUMNS]:
                yield int(chunk[_METADATA][_VALUES]), int(chunk[_METADATA][_UNCOMPRESSED_BYTES])
    except (LookupError, TypeError, RecursionError):
        raise ValueError("its footer does not describe its columns") from None
