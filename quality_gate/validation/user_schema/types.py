"""Cells in the types of the user's schema. pandera would make 1.7 an int, and NaN True."""

from dataclasses import replace
from typing import Any

import pandas as pd
import polars as pl

from quality_gate.tables.engines.queries import collect
from quality_gate.tables.engines.times import INSTANT, WALL, with_time
from quality_gate.tables.engines.values import as_text, with_numbers
from quality_gate.tables.table import Table, lazy
from quality_gate.text import MISSING_WORDS

_INTEGERS = {
    f"{sign}int{bits}": getattr(pl, f"{sign.upper()}Int{bits}")
    for sign in ("", "u")
    for bits in (8, 16, 32, 64)
}
_BOOLEANS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


def with_parsed(frame: pl.LazyFrame, alias: str, wanted: object, table: Table) -> pl.LazyFrame:
    """Adds `<alias>_parsed`, and `<alias>_bad` where a cell is neither of the type nor missing."""
    raw, dtype, kind = pl.col(alias), frame.collect_schema()[alias], str(wanted or "").lower()
    if dtype.is_nested() or not (kind or dtype == pl.String):
        return frame.with_columns(raw.alias(f"{alias}_parsed"), pl.lit(False).alias(f"{alias}_bad"))
    text = as_text(alias, dtype).str.strip_chars()
    if kind in _INTEGERS:
        whole = raw if dtype.is_integer() else text.str.replace(r"[.,]0+$", "")
        parsed = whole.cast(_INTEGERS[kind], strict=False)
    elif kind.startswith("float") or not kind:
        frame = with_numbers(lazy(frame), {alias: f"{alias}_parsed"}, table).to_native()
        parsed = pl.col(f"{alias}_parsed")
    elif kind.startswith("bool"):
        parsed = text.str.to_lowercase().replace_strict(
            _BOOLEANS, default=None, return_dtype=pl.Boolean
        )
    elif kind.startswith("date"):
        iso = replace(
            table.reading, options=table.reading.options.model_copy(update={"time_format": None})
        )
        frame = with_time(
            lazy(frame.drop(INSTANT, WALL, strict=False)), alias, replace(table, reading=iso)
        ).to_native()
        parsed = pl.coalesce(
            name for name in (INSTANT, WALL) if name in frame.collect_schema()
        ).cast(pl.Datetime("us"))
    else:
        parsed = pl.when(text != "").then(text)
    unparsed = (
        pl.when(pl.col(f"{alias}_parsed").is_null()).then(raw).cast(pl.String).str.strip_chars()
    )
    bad = ~unparsed.str.to_lowercase().is_in(MISSING_WORDS).fill_null(True)
    typed = frame.with_columns(parsed.alias(f"{alias}_parsed")).with_columns(
        bad.alias(f"{alias}_bad")
    )
    if not kind and collect(typed.select(pl.col(f"{alias}_bad").any()))[0].item():
        return with_parsed(frame, alias, "str", table)  # no type is stated, and not all are numbers
    return typed


def to_pandas(values: pl.Series, wanted: object) -> Any:
    series = pd.Series(values.to_numpy())
    if values.dtype == pl.Datetime and (zone := getattr(wanted, "tz", None)):
        return series.dt.tz_localize("UTC").dt.tz_convert(zone)
    return series.dt.date if str(wanted) == "date" else series


def without_types(schema: Any) -> Any:
    """Types that were parsed strictly need no second look; pandera coerces text to the others."""
    parsed = ("int", "uint", "float", "bool", "date", "str", "object", "none")
    plain = schema.update_columns(
        {
            name: {"dtype": None, "coerce": False}
            if str(c.dtype).lower().startswith(parsed)
            else {"coerce": True}
            for name, c in schema.columns.items()
        }
    )
    plain.dtype, plain.coerce = None, False
    return plain
