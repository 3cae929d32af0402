"""Ids: present, and unique once `duplicates` has had its say."""

from dataclasses import dataclass, replace

import narwhals as nw
import numpy as np
import polars as pl
from numpy.typing import NDArray

from quality_gate.config.tables import Duplicates, Latest
from quality_gate.errors import Fault, GateError
from quality_gate.roles import ID
from quality_gate.rows.shape import RAW_ID, Side, as_number, place_aliases
from quality_gate.tables.engines.queries import collect, is_local, sample
from quality_gate.tables.engines.times import INSTANT, WALL, needs_polars, with_time
from quality_gate.tables.engines.values import flag, with_numbers
from quality_gate.tables.table import Frame, lazy

ORDER = "order"  # the column that `duplicates: {latest: ...}` names
HASH = "id_hash"


@dataclass(frozen=True, kw_only=True)
class BadIds:
    """The rows whose id is missing or repeated."""

    fault: Fault
    rows: Frame
    is_missing: bool


@dataclass(frozen=True, kw_only=True)
class _IdCounts:
    rows: int
    missing: int
    may_repeat: nw.Expr | None  # true of every row whose id is repeated, and perhaps of others


@dataclass(frozen=True, kw_only=True)
class WholeIds:
    """A table's ids, all written as whole numbers are: without a sign, spaces or leading zeros."""

    rows: int
    highest: int
    are_unique: bool


def may_have_whole_ids(side: Side) -> bool:
    """By the first rows."""
    if not is_local(side.frame):
        return False
    first = sample(side.frame.to_native(), 100, _whole_id(side)).to_series()
    return bool((first >= 0).all())


def whole_ids(side: Side) -> WholeIds | None:
    """None if any id is otherwise, or missing."""
    numbers = _sorted(collect(side.frame.to_native().select(_whole_id(side)))[0].to_series())
    if not len(numbers) or numbers[0] < 0:
        return None
    are_unique = not (numbers[1:] == numbers[:-1]).any()
    return WholeIds(rows=len(numbers), highest=int(numbers[-1]), are_unique=are_unique)


def _whole_id(side: Side) -> pl.Expr:
    """Negative for any other id."""
    raw, dtype = pl.col(RAW_ID), side.frame.collect_schema()[RAW_ID]
    if dtype == nw.String:
        raw = pl.when((raw >= "1") | (raw == "0")).then(raw)  # the cast takes 007 and +7 for 7
    elif not dtype.is_integer():
        return pl.lit(-1)
    return raw.cast(pl.Int64, strict=False).fill_null(-1)


def with_unique_ids(side: Side, name: str, duplicates: Duplicates) -> tuple[Side, list[BadIds]]:
    """Checked before any join, which repeated ids would multiply."""
    if is_local(side.frame):
        hashes = (
            pl.when(pl.col(ID).is_not_null())
            .then(pl.col(ID).hash().reinterpret(signed=True))
            .alias(HASH)
        )
        side = replace(side, frame=lazy(side.frame.to_native().with_columns(hashes)))
    counts = _count_ids(side.frame)
    found: list[BadIds] = []
    side = replace(side, rows=counts.rows)

    def bad(rows: Frame, count: int, problem: str, advice: str) -> BadIds:
        fault = Fault(
            source=side.table.name,
            subject=name,
            problem=problem,
            rows=count,
            out_of=counts.rows,
            examples=side.examples(rows, RAW_ID),
            advice=advice,
        )
        return BadIds(fault=fault, rows=rows, is_missing=not found and bool(counts.missing))

    if counts.missing:
        advice = "Every row needs an id: text, or a whole number that no float has rounded."
        rows = side.frame.filter(nw.col(ID).is_null())
        found.append(bad(rows, counts.missing, "is empty or no usable id", advice))
    if counts.may_repeat is None:
        return side, found
    suspects = _held_here(side.frame.filter(counts.may_repeat))
    if duplicates != "error":
        kept = _held_here(_without_superseded(side, suspects, duplicates))
        superseded = _length(suspects) - _length(kept)
        frame = nw.concat([side.frame.filter(~counts.may_repeat), kept])
        side = replace(side, frame=frame, superseded=superseded, rows=counts.rows - superseded)
        suspects = kept
    times = suspects.group_by(ID).agg(times=nw.len()).filter(nw.col("times") > 1)
    if count := collect(times.select(nw.col("times").sum().cast(nw.Int64)))[0].item():
        repeated = suspects.join(times, on=ID, how="semi")
        found.append(bad(repeated, count, *_complaint(duplicates)))
    return side, found


def _complaint(duplicates: Duplicates) -> tuple[str, str]:
    if isinstance(duplicates, Latest):
        return (
            "is repeated, with a tie that disagrees,",
            f"Make {duplicates.latest} tell them apart.",
        )
    if duplicates == "identical":
        return (
            "is repeated with other values",
            "Keep the newest with `duplicates: {latest: COLUMN}`.",
        )
    return "is repeated", (
        "Each row needs an id of its own. If the table stacks several models or splits, choose one "
        "with `where`; if it repeats rows, set `duplicates: identical` or `{latest: COLUMN}`."
    )


def _without_superseded(side: Side, suspects: Frame, duplicates: Duplicates) -> Frame:
    columns = suspects.collect_schema().names()
    if isinstance(duplicates, Latest):
        suspects = _with_order(side, suspects, duplicates.latest)
        order = nw.col(as_number(ORDER))
        suspects = suspects.with_columns(latest=order.max().over(ID))
        suspects = suspects.filter(order.is_null() | (order == nw.col("latest"))).select(columns)
    incidental = {RAW_ID, ORDER, *place_aliases(side.role)}
    return suspects.unique([column for column in columns if column not in incidental])


def _with_order(side: Side, suspects: Frame, name: str) -> Frame:
    """Text may hold numbers or times."""
    dtype, order = suspects.collect_schema()[ORDER], as_number(ORDER)
    if dtype.is_integer() or dtype.is_temporal():
        suspects = suspects.with_columns(nw.col(ORDER).alias(order))
    else:
        suspects = with_numbers(suspects, {ORDER: order}, side.table)
        suspects = suspects.with_columns(nw.col(order).fill_nan(None))
    if dtype == nw.String and not needs_polars(suspects, ORDER, side.table):
        suspects = with_time(suspects, ORDER, side.table)
        times = [nw.col(kind) for kind in (INSTANT, WALL) if kind in suspects.collect_schema()]
        suspects = suspects.with_columns(nw.coalesce(*times, order).alias(order))
    counted = suspects.with_columns(times=nw.len().over(ID))
    unordered = counted.filter(nw.col(order).is_null() & (nw.col("times") > 1))
    if count := _length(unordered):
        fault = Fault(
            source=side.table.name,
            subject=name,
            problem="is missing, or no number or time,",
            rows=count,
            examples=side.examples(unordered, ORDER),
            advice="`duplicates` needs it to tell which row of an id is the latest.",
        )
        raise GateError(fault)
    return suspects


def _count_ids(frame: Frame) -> _IdCounts:
    if not is_local(frame):
        each = frame.group_by(ID).agg(times=nw.len())
        times, is_missing = nw.col("times"), flag(nw.col(ID).is_null())
        totals = each.select(rows=times.sum(), missing=(times * is_missing).sum(), most=times.max())
        rows, missing, most = collect(totals)[0].fill_null(0).cast(pl.Int64).row(0)
        may_repeat = ~nw.col(ID).is_null() if most > 1 else None
        return _IdCounts(rows=rows, missing=missing, may_repeat=may_repeat)
    # Sorting hashes takes a quarter of the time and memory of counting distinct text.
    hashes = collect(frame.select(HASH))[0].to_series()
    ordered = _sorted(hashes.drop_nulls())
    repeated = ordered[1:][ordered[1:] == ordered[:-1]]
    may_repeat = None
    if len(repeated):
        may_repeat = nw.col(HASH).is_in(nw.from_native(pl.Series(repeated), series_only=True))
        may_repeat = may_repeat.fill_null(False)
    return _IdCounts(rows=len(hashes), missing=len(hashes) - len(ordered), may_repeat=may_repeat)


def _sorted(numbers: pl.Series) -> NDArray[np.int64]:
    ordered = numbers.to_numpy(writable=True)
    ordered.sort()
    return ordered


def _held_here(frame: Frame) -> Frame:
    """Polars would read the files again for each query."""
    return lazy(collect(frame)[0].lazy()) if is_local(frame) else frame


def _length(frame: Frame) -> int:
    return int(collect(frame.select(nw.len()))[0].item())
