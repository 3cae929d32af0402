"""Parquet and Arrow, and whatever else has columns with types."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import polars as pl

from quality_gate.errors import refusal
from quality_gate.tables.formats.joined import joined
from quality_gate.tables.formats.plain import head
from quality_gate.tables.part import Part, RowCounts, numbered
from quality_gate.tables.reading import Reading, is_named
from quality_gate.text import counted, quoted

_UUID_GROUPS = "^(.{8})(.{4})(.{4})(.{4})(.{12})$"
_SAMPLED_VALUES = 200


def read_parquet(
    name: str, path: Path | str, reading: Reading, storage: dict[str, Any] | None = None
) -> Part:
    """A Parquet file. With `storage`, it is on S3."""
    frame = pl.scan_parquet(path, glob=False, hive_partitioning=False, **(storage or {}))
    return typed_part(name, frame, knows_length=True)


def read_arrow(name: str, path: Path, reading: Reading) -> Part:
    """An Arrow IPC file or stream."""
    if head(path).startswith(b"ARROW1"):
        return typed_part(name, pl.scan_ipc(path, glob=False), knows_length=True)
    with path.open("rb", buffering=0) as stream:
        frame = pl.read_ipc_stream(stream)
        if stream.tell() and stream.read(1):  # Polars stops where the first stream ends
            raise joined(name)
    return typed_part(name, frame.lazy(), knows_length=True)


def typed_part(name: str, frame: pl.LazyFrame, *, knows_length: bool = False) -> Part:
    """Any Polars frame as a part. It `knows_length` if counting its rows takes no scan."""

    def load(positions: list[int]) -> pl.LazyFrame:
        return _with_uuids_as_text(numbered(frame, positions), part)

    part = Part(name, frame.collect_schema().names(), load)
    if knows_length:
        part.row_counts = cache(lambda: RowCounts(held=part.collect(frame.select(pl.len())).item()))
    return part


def columns_part(
    name: str, lengths: dict[str, int], column: Callable[[str], pl.Series], reading: Reading
) -> Part:
    """Columns that were saved apart. One of another length, such as the classes, is left out."""
    if not lengths:
        raise refusal(name, "has no columns")
    used = [key for key in lengths if is_named(key, reading.wanted)]
    longest = max(used or lengths, key=lambda key: lengths[key])
    for key in used:
        if lengths[key] != lengths[longest] and not reading.everything:
            other = f"{quoted(longest)} has {lengths[longest]:,}"
            problem = f"{quoted(key)} has {counted(lengths[key])}, but {other}"
            raise refusal(name, problem, "Each row needs a value in both.")
    keys = [key for key in lengths if lengths[key] == lengths[longest]]
    return series_part(name, keys, lambda n: column(keys[n]), lengths[longest])


def series_part(
    name: str, columns: list[str], column: Callable[[int], pl.Series], length: int
) -> Part:
    """Columns in memory, each converted when it is first used. Rows count from 0, as in Python."""
    converted = cache(column)

    def load(positions: list[int]) -> pl.LazyFrame:
        return _with_uuids_as_text(pl.LazyFrame({f"c{n}": converted(n) for n in positions}), part)

    part = Part(name, columns, load, "position", 0, row_counts=lambda: RowCounts(held=length))
    return part


def _with_uuids_as_text(frame: pl.LazyFrame, part: Part) -> pl.LazyFrame:
    """Polars reads a UUID as bytes. So it does old writers' text, which stays as it is."""
    for name, dtype in frame.collect_schema().items():
        if dtype == pl.Binary:
            first = part.collect(frame.select(name).drop_nulls().head(_SAMPLED_VALUES))[name]
            if (first.bin.size() == 16).all() and not all(map(_is_text, first)):
                digits = pl.col(name).bin.encode("hex")
                frame = frame.with_columns(digits.str.replace(_UUID_GROUPS, "$1-$2-$3-$4-$5"))
    return frame


def _is_text(value: bytes) -> bool:
    return value.decode(errors="surrogateescape").isprintable()
