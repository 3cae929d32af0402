"""Parquet or Arrow files that `cat` has joined, of which Polars may read one and miss the rest.

The footer at the end is the last file's, and counts from that file's start. So that file starts
no later than the number of bytes which the footer leaves unexplained, and only so many are
searched for the joint. In a sound file they are next to none.
"""

import json
import mmap
import struct
from pathlib import Path

import polars as pl
from polars.exceptions import PanicException

from quality_gate.errors import GateError, refusal

_PARQUET, _ARROW = b"PAR1", b"ARROW1"  # each starts and ends its file


def refuse_joined(name: str, path: Path) -> None:
    """Any other kind of file, or of damage, is left to the reader."""
    with path.open("rb") as stream:
        mark = next(filter(stream.read(len(_ARROW)).startswith, (_PARQUET, _ARROW)), None)
        if not mark:
            return
        with mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data:
            tail = len(data) - len(mark) - 4  # where the footer's length is
            footer = tail - int.from_bytes(data[tail : tail + 4], "little")
            if footer < 0:
                return
            try:
                end = _end_of_chunks(path) if mark == _PARQUET else _end_of_batches(data[footer:])
            except (Exception, PanicException):  # without offsets, the whole file is searched
                end = 0
            if data.find(mark + mark, 0, max(footer - end, 0) + len(mark)) >= 0:
                raise joined(name)


def joined(name: str) -> GateError:
    problem = "holds several files, one after another, and only one of them would be read"
    return refusal(name, problem, "Name the separate files, or their folder.")


def _end_of_chunks(path: Path) -> int:
    """Polars has no public way to the offsets. Should this one go, only time is lost."""
    last = pl.scan_parquet(path, glob=False, hive_partitioning=False).collect_schema().names()[-1:]
    footer = json.loads(pl._plr._parquet_metadata_pruned_json(str(path), last, []))
    chunks = (chunk for group in footer["row_groups"] for chunk in group["columns"])
    return int(max(chunk["chunk_offset"] + chunk["chunk_size"] for chunk in chunks))


def _end_of_batches(footer: bytes) -> int:
    """Arrow's footer is a FlatBuffer, whose fourth field lists an offset and two lengths each."""

    def number(at: int, code: str = "<i") -> int:
        return int(struct.unpack_from(code, footer, at)[0])

    table = number(0)
    field = table + number(table - number(table) + 10, "<H")
    batches = field + number(field)
    blocks = footer[batches + 4 :][: 24 * number(batches)]
    return max(map(sum, struct.iter_unpack("<qi4xq", blocks)))
