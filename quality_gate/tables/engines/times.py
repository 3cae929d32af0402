"""Times as microseconds since 1970: INSTANT where a time has a zone, WALL where it has none."""

import re
from datetime import UTC, datetime
from typing import Any

import narwhals as nw
import polars as pl

from quality_gate.tables.engines.queries import is_local, sample
from quality_gate.tables.engines.values import as_text, with_numbers
from quality_gate.tables.faults import refusing
from quality_gate.tables.reading import Period
from quality_gate.tables.table import Frame, Table, lazy

INSTANT, WALL = "instant", "wall"
EPOCHS = {"epoch_seconds": 10**6, "epoch_milliseconds": 10**3}
# The years 1900 to 9999: outside them, the format or the unit is wrong.
_EARLIEST, _LATEST = -2_208_988_800 * 10**6, 253_402_300_800 * 10**6
_FIXED_WIDTH = re.compile(
    r"\d{4}-\d\d-\d\d(?P<between>[T ])\d\d:\d\d:\d\d"
    r"(\.(?P<fraction>\d{3}|\d{6}))?(?P<zone>Z|\+00:00|)"
)
# A zone spelt out in a format: Z, UTC, +02:00 or GMT-5. A directive such as %Z is none.
_LITERAL_ZONE = re.compile(
    r"%[-_0:#.\d]*[a-zA-Z%]"
    r"|(?P<zone>(?:Z|UTC|GMT)?(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?!\d)"
    r"|(?:UTC|GMT|[Zz])(?![a-zA-Z]))"
    r"|(?!UTC|GMT)[a-zA-Z]+"
)


def with_time(frame: Frame, raw: str, table: Table) -> Frame:
    """Adds INSTANT, WALL or both. Both are null for a time that cannot be read."""
    dtype, pattern = frame.collect_schema()[raw], table.reading.options.time_format
    if isinstance(dtype, nw.Datetime | nw.Date):
        return _typed(frame, raw, INSTANT if getattr(dtype, "time_zone", None) else WALL)
    if pattern in EPOCHS:
        frame = with_numbers(frame, {raw: INSTANT}, table)
        micros = nw.col(INSTANT) * EPOCHS[pattern]
        plausible = nw.when(micros.is_between(_EARLIEST, _LATEST)).then(micros)
        return frame.with_columns(plausible.floor().cast(nw.Int64).alias(INSTANT))
    return lazy(parse_times(frame.to_native(), raw, pattern))


def needs_polars(frame: Frame, raw: str, table: Table) -> bool:
    """Engines parse text differently, so times in a remote table's text are read here."""
    typed = isinstance(frame.collect_schema()[raw], nw.Datetime | nw.Date)
    return not (is_local(frame) or typed or table.reading.options.time_format in EPOCHS)


def in_period(frame: Frame, raw: str, period: Period, pattern: str | None) -> nw.Expr | None:
    """A test of the raw column, which an index or statistics can answer; None for text.

    It keeps the rows of the period, and those whose time is missing or may be unreadable.
    """
    dtype, time = frame.collect_schema()[raw], nw.col(raw)
    is_epoch = pattern in EPOCHS and dtype.is_numeric()
    if not (is_epoch or isinstance(dtype, nw.Datetime | nw.Date)):
        return None

    def edge(moment: datetime) -> nw.Expr:
        if is_epoch:
            return nw.lit(int(moment.timestamp()) * 10**6 // EPOCHS[pattern or ""])
        return _time_literal(moment, dtype, is_local(frame))

    kept = (time >= edge(period.since)) | time.is_null()
    if period.also:
        kept |= (time >= edge(period.also[0])) & (time <= edge(period.also[1]))
    is_database = frame.implementation.is_ibis()
    if is_epoch:
        kept |= time < 0
    elif is_database:  # -infinity
        kept |= time < edge(datetime(1900, 1, 1, tzinfo=UTC))
    if dtype.is_float() and not is_database:  # Parquet's statistics leave NaN out
        kept |= time.is_nan()
    return kept


def parse_times(frame: pl.LazyFrame, raw: str, pattern: str | None) -> pl.LazyFrame:
    """Adds INSTANT, WALL or both from text: ISO 8601, or as `read.time_format` says."""
    written = as_text(raw, frame.collect_schema()[raw])
    if not pattern:
        return _plausible(_iso_like_the_first(frame, written), INSTANT, WALL)
    text = written.str.strip_chars()
    if pattern in EPOCHS:
        micros = text.cast(pl.Float64, strict=False) * EPOCHS[pattern]
        return frame.with_columns(pl.when(micros >= 0).then(micros).alias(INSTANT))
    chrono = pattern.replace(".%f", "%.f").replace("%z", "%#z")
    offset = _literal_offset(pattern)
    if any(code in pattern for code in ("%z", "%:z", "%s")):
        alias, offset = INSTANT, 0
    elif "%Z" in pattern:
        # Names such as CST or IST stand for several zones, so only UTC's and offsets are read.
        text = text.str.replace(r"(UTC|GMT)([+-]\d)", "$2").str.replace(r"(UTC|GMT|Z)\b", "+00:00")
        alias, offset, chrono = INSTANT, 0, chrono.replace("%Z", "%#z")
    else:
        alias = WALL if offset is None else INSTANT
    with refusing("", f"`read.time_format: {pattern}` cannot be used"):
        pl.select(_micros(pl.lit("?"), chrono))
    frame = frame.with_columns((_micros(text, chrono) - (offset or 0)).alias(alias))
    return _plausible(frame, alias)


def _plausible(frame: pl.LazyFrame, *aliases: str) -> pl.LazyFrame:
    """A step of its own, or Polars would parse the text once to test it and once to keep it."""
    times = map(pl.col, aliases)
    return frame.with_columns(pl.when(t.is_between(_EARLIEST, _LATEST)).then(t) for t in times)


def _literal_offset(pattern: str) -> int | None:
    """How many microseconds ahead of UTC a zone is that the format spells out, if it does."""
    for found in _LITERAL_ZONE.finditer(pattern):
        if not found["zone"]:
            continue
        if not found["sign"]:
            return 0
        # In %Y-%m-01 the -01 is a day. An offset follows the minutes, or the name of UTC.
        if found["zone"][0].isalpha() or re.search("%[MSTRX]", pattern[: found.start()]):
            minutes = 60 * int(found["hours"]) + int(found["minutes"] or 0)
            return int(f"{found['sign']}{minutes}") * 60 * 10**6
    return None


def _time_literal(moment: datetime, dtype: Any, is_polars: bool) -> nw.Expr:
    value: Any = moment.replace(tzinfo=None)
    if isinstance(dtype, nw.Date):
        value = moment.date()
    elif dtype.time_zone:
        value = moment.astimezone(UTC)
    # As text, since a driver would read a time without a zone in its own machine's.
    return nw.lit(value if is_polars else str(value)).cast(dtype)


def _iso_like_the_first(frame: pl.LazyFrame, text: pl.Expr) -> pl.LazyFrame:
    """One fixed width is parsed several times as fast. Only other values take the slower way."""
    first = next(iter(sample(frame, 1, text).to_series()), None) or ""
    if not (found := _FIXED_WIDTH.fullmatch(first)):
        return _iso(frame, text)
    fraction = f".%{len(found['fraction'])}f" if found["fraction"] else ""
    pattern = f"%Y-%m-%d{found['between']}%H:%M:%S{fraction}{found['zone']}"
    alike = pl.when(text.str.len_bytes() == len(first)).then(text)
    frame = frame.with_columns(usual=_micros(alike, pattern))
    frame = _iso(frame, pl.when(pl.col("usual").is_null()).then(text))
    return frame.with_columns(pl.coalesce(INSTANT if found["zone"] else WALL, "usual")).drop(
        "usual"
    )


def _iso(frame: pl.LazyFrame, source: pl.Expr) -> pl.LazyFrame:
    """In pieces, since Polars parses a fixed width five times as fast as fractions and zones."""
    text, rest, zone, local = map(pl.col, ("text", "rest", "zone", "local"))
    no_seconds = pl.when(text.str.slice(16, 1) != ":").then(text)
    is_date = no_seconds.str.len_bytes() == 10
    short = pl.when(is_date).then(no_seconds + "T00:00").otherwise(no_seconds)
    spaced = text.str.slice(10, 1) == " "
    whole = pl.coalesce(
        _micros(pl.when(spaced).then(text).str.head(19), "%Y-%m-%d %H:%M:%S"),
        _micros(pl.when(~spaced).then(text).str.head(19), "%Y-%m-%dT%H:%M:%S"),
    )
    fraction = ("0" + rest.str.strip_suffix(zone)).cast(pl.Float64, strict=False)
    named = pl.when(zone != "").then(zone).str.replace("^ ?UTC$", "Z")
    offset = _micros("1970-01-01T00:00" + named, "%Y-%m-%dT%H:%M%#z")
    return (
        frame.with_columns(text=source.str.strip_chars())
        .with_columns(text=pl.coalesce(short.str.head(16) + ":00" + short.str.slice(16), text))
        .with_columns(rest=text.str.slice(19))
        .with_columns(zone=rest.str.strip_chars_start(".0123456789"))
        .with_columns(local=whole + pl.when(fraction < 1).then(fraction * 1e6).cast(pl.Int64))
        .with_columns((local + offset).alias(INSTANT), pl.when(zone == "").then(local).alias(WALL))
        .drop("text", "rest", "zone", "local")
    )


def _micros(text: pl.Expr, pattern: str) -> pl.Expr:
    repeats = "%S" not in pattern  # days and offsets do; remembering other times is a loss
    times = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=repeats)
    return times.dt.epoch("us")


def _typed(frame: Frame, raw: str, alias: str) -> Frame:
    """Narwhals has no epoch conversion on the SQL engines."""
    native: Any = frame.to_native()
    if is_local(frame):
        return lazy(native.with_columns(pl.col(raw).dt.epoch("us").alias(alias)))
    if frame.implementation.is_duckdb():
        return lazy(native.project(f"*, epoch_us({raw}) AS {alias}"))
    if frame.implementation.is_ibis():
        return lazy(native.mutate(**{alias: _ibis_micros(native, raw)}))
    micros = f"unix_micros({raw})"
    if alias == WALL:
        micros = f"timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01', {raw}::TIMESTAMP_NTZ)"
    return lazy(native.selectExpr("*", f"{micros} AS {alias}"))


def _ibis_micros(table: Any, raw: str) -> Any:
    import ibis

    def epoch_us(time: Any) -> Any:
        """DuckDB's own function: Ibis would first cast the time to the session's zone."""

    if table.get_backend().name == "duckdb":
        signature = ((table[raw].type(),), "int64")
        return ibis.udf.scalar.builtin(epoch_us, signature=signature)(table[raw])
    # Whole seconds, since windows start on them. Some back ends would round, or overflow in 2038.
    return table[raw].epoch_seconds().cast("float64").floor().cast("int64") * 10**6
