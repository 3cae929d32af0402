"""Leaving unread the files and rows that are older than an audit needs.

Only what is sure to be outside the period is left out: a row without a readable time stays.
"""

from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

import narwhals as nw
import polars as pl

from quality_gate.tables.engines.queries import collect
from quality_gate.tables.engines.times import INSTANT, WALL, in_period, parse_times
from quality_gate.tables.faults import READ_ERRORS
from quality_gate.tables.formats import stated_format
from quality_gate.tables.formats.joined import refuse_joined
from quality_gate.tables.part import ROW, Part
from quality_gate.tables.reading import Period, Reading
from quality_gate.tables.sources import File
from quality_gate.tables.sources.folders import Listing
from quality_gate.tables.table import Table, lazy
from quality_gate.text import counted, loosely

# A folder named for a day may hold stored times of that whole day, in any zone.
_FOLDER_SPAN = timedelta(days=2)


def pruned(listing: Listing, reading: Reading, *, by_statistics: bool) -> Listing:
    """The listing without the files that hold no row of the period, summed up in one entry."""
    if reading.period is None or len(listing.files) == 1:
        return listing
    files = _by_folder(listing.files, reading.period, reading.options.time_format)
    if by_statistics:
        files = _by_statistics(files, reading.period, reading)
    files = files or listing.files[-1:]  # the table still has its columns
    unread = len(listing.files) - len(files)
    if not unread:
        return listing
    name = f"{counted(unread, 'file')} from before {reading.period.since:%Y-%m-%d}"
    entry = {"name": name, "reason": "`audit.lookback` does not reach them"}
    return replace(listing, files=files, passed_over=[*listing.passed_over, entry])


def narrowed(table: Table) -> Table:
    """The table, with a filter on its typed times that an engine can push down to its storage."""
    period = table.reading.period
    if period is None:
        return table
    is_parquet = all(stated_format(part.name, table.reading) == "parquet" for part in table.parts)
    is_lake = any("version" in entry for entry in table.identity)
    if not (is_parquet or is_lake or table.engine is not None):  # it is read whole all the same
        return table
    # A fault is still found at its row of a file. To number a lake's rows, none could be skipped.
    is_numbered = table.engine is None and not is_lake
    parts = [_narrowed_part(part, table.reading, period, is_numbered) for part in table.parts]
    if all(new is old for new, old in zip(parts, table.parts, strict=True)):
        return table
    return replace(table, parts=parts, is_partial=True)


def _narrowed_part(part: Part, reading: Reading, period: Period, is_numbered: bool) -> Part:
    position = part.find(period.column)
    if position is None or part.columns[position] in part.constants:
        return part
    time_format = reading.options.time_format
    condition = in_period(lazy(part.load([position])), f"c{position}", period, time_format)
    if condition is None:
        return part

    def load(positions: list[int]) -> Any:
        frame = part.load(sorted({*positions, position}))
        if is_numbered:
            frame = frame.with_row_index(ROW, part.first)
        return lazy(frame).filter(condition).to_native()

    return replace(part, load=load)


def _by_folder(files: list[File], period: Period, time_format: str | None) -> list[File]:
    """Only folders named for the time column itself say anything of a row's time."""
    values = [file.partition(period.column) for file in files]
    if not any(values):
        return files
    frame = pl.LazyFrame({"folder": values}, schema={"folder": pl.String})
    times = parse_times(frame, "folder", time_format)
    micros = pl.coalesce(pl.col(f"^({INSTANT}|{WALL})$"))
    is_needed = micros >= _micros(period.since - _FOLDER_SPAN)
    if period.also:
        start, end = period.also
        is_needed |= micros.is_between(_micros(start - _FOLDER_SPAN), _micros(end + _FOLDER_SPAN))
    needed = collect(times.select(is_needed.fill_null(True)))[0].to_series()
    return [file for file, keep in zip(files, needed, strict=True) if keep]


def _by_statistics(files: list[File], period: Period, reading: Reading) -> list[File]:
    """One scan of all the Parquet files, of which Polars reads just the footers of the old."""
    in_reach = (file for file in files if file.storage or "://" not in file.location)
    parquet = [file for file in in_reach if stated_format(file.name, reading) == "parquet"]
    if len(parquet) < 2 or len({repr(file.storage) for file in parquet}) > 1:
        return files
    locations = [file.location for file in parquet]
    try:
        scan = pl.scan_parquet(
            locations,
            glob=False,
            hive_partitioning=False,
            extra_columns="ignore",
            include_file_paths="\0file",
            **(parquet[0].storage or {}),
        )
        names = [name for name in scan.collect_schema() if loosely(name) == loosely(period.column)]
        if len(names) != 1:
            return files
        frame = lazy(scan.select(time=pl.selectors.by_name(names), file="\0file"))
        condition = in_period(frame, "time", period, reading.options.time_format)
        if condition is None:
            return files
        needed = set(collect(frame.filter(condition).select(nw.col("file")).unique())[0]["file"])
    except READ_ERRORS:  # shards that differ, or a broken one: each is then opened by itself
        return files
    if not needed <= set(locations):  # Polars spelt a path its own way
        return files
    unread = set(locations) - needed
    for file in parquet:
        if file.location in unread and not file.storage:  # its footer may speak for a part only
            refuse_joined(file.name, Path(file.location))
    return [file for file in files if file.location not in unread]


def _micros(moment: datetime) -> int:
    return int(moment.timestamp()) * 10**6
