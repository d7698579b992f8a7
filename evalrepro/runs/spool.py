"""A list of items that moves to a temporary file when a run is large, so memory stays bounded."""

from __future__ import annotations

import tempfile
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

import msgspec

from evalrepro.files.atomic import write_failure
from evalrepro.scoring.items import Item

_CHUNK_ITEMS = 256
_RESIDENT_BYTES = 48 * 2**20
_ENCODER = msgspec.msgpack.Encoder()
_DECODER = msgspec.msgpack.Decoder(list[Item])

_Chunk = list[Item] | tuple[int, int]


class Spool:
    """The memory budget and the temporary file that the tasks of one run share."""

    def __init__(self, resident_bytes: int = _RESIDENT_BYTES) -> None:
        self._room = resident_bytes
        self._file: IO[bytes] | None = None

    def store(self, items: list[Item]) -> _Chunk:
        try:
            data = _ENCODER.encode(items)
            self._room -= len(data)
            if self._room >= 0:
                return items
            _DECODER.decode(data)
        except (TypeError, ValueError, OverflowError, msgspec.MsgspecError):
            return items  # a huge integer or a lone surrogate would not come back
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115 - it lives as long as the spool
                weakref.finalize(self, self._file.close)
            offset = self._file.seek(0, 2)
            self._file.write(data)
            self._file.flush()
        except OSError as error:
            raise write_failure(error, Path(tempfile.gettempdir())) from None
        return offset, len(data)

    def load(self, chunk: _Chunk) -> list[Item]:
        if isinstance(chunk, list):
            return chunk
        assert self._file is not None
        self._file.seek(chunk[0])
        return _DECODER.decode(self._file.read(chunk[1]))


class Items:
    """Items in order, which can be read any number of times. An item must not change once appended."""

    def __init__(self, items: Iterable[Item] = (), spool: Spool | None = None) -> None:
        self.ids: list[str] = []
        self._spool = spool or Spool()
        self._chunks: list[_Chunk] = []
        self._open: list[Item] = []
        for item in items:
            self.append(item)

    def append(self, item: Item) -> None:
        self.ids.append(item.id)
        self._open.append(item)
        if len(self._open) == _CHUNK_ITEMS:
            self.flush()

    def flush(self) -> None:
        """Put the latest items under the spool's budget."""
        if self._open:
            self._chunks.append(self._spool.store(self._open))
            self._open = []

    def __len__(self) -> int:
        return len(self.ids)

    def __iter__(self) -> Iterator[Item]:
        for chunk in self._chunks:
            yield from self._spool.load(chunk)
        yield from self._open

    def __getitem__(self, position: int) -> Item:
        """For showing an example: it costs a pass up to that item."""
        return next(item for index, item in enumerate(self) if index == position)
