"""The user's own pandera schema, checked on the rows in batches."""

import re
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import narwhals as nw
import pandas as pd
import pandera.pandas as pa
import polars as pl

from quality_gate.errors import GateError
from quality_gate.tables.engine import collect, fetched
from quality_gate.tables.table import PART, ROW, Table
from quality_gate.tables.times import INSTANT, WALL, with_time
from quality_gate.tables.values import as_text, parse_number
from quality_gate.tally.labels import MISSING_WORDS
from quality_gate.tally.schema_file import reads_everything
from quality_gate.tally.trace import SHOWN
from quality_gate.tally.where import Filter
from quality_gate.text import counted, listed
from quality_gate.validator import schema_errors

BATCH_ROWS = 250_000
MAX_UNBATCHED_ROWS = 20_000_000
_INTEGERS = {
    f"{sign}int{bits}": getattr(pl, f"{sign.upper()}Int{bits}") for sign in ("", "u") for bits in (8, 16, 32, 64)
}


def breaches(schema: Any, table: Table, where: Filter) -> list[str]:
    if table.engine is not None:
        table = fetched(table, "Checking the rows against `schema`", where.kept, **where.columns)
        where = Filter({}, {}, 0)
    columns = _matched(schema, table)
    aliases = {f"u{n}": name for n, name in enumerate(columns)}
    picked = table.pick(aliases | where.columns)
    raw: pl.LazyFrame = where.kept(picked).to_native()
    found = _Findings(schema.name, table)
    frame = raw
    for alias, name in aliases.items():
        frame = _with_parsed(frame, alias, columns[name], schema, table)
    for names in _take_unique(schema, columns):
        if keys := [f"{alias}_parsed" for alias, name in aliases.items() if name in names]:
            repeated = frame.filter(pl.len().over(keys) > 1, pl.any_horizontal(pl.col(keys).is_not_null()))
            found.add(", ".join(names), "is not unique", collect(repeated.select(PART, ROW, *keys))[0], keys[0])
    done = 0
    for batch in _batches(frame, schema):
        for alias, name in aliases.items():
            if batch[f"{alias}_bad"].any():
                found.add(
                    name,
                    f"is no {columns[name].dtype or schema.dtype or 'number'}",
                    batch.filter(f"{alias}_bad"),
                    alias,
                )
        batch = batch.filter(~pl.any_horizontal(False, *(f"{alias}_bad" for alias in aliases)))
        data = pd.DataFrame(
            {name: _to_pandas(batch[f"{alias}_parsed"], columns[name]) for alias, name in aliases.items()}
        )
        data.index += done
        for error in schema_errors(_without_types(schema), data):
            found.add_error(error, batch, done)
        done += len(batch)
    return found.messages()


class _Findings:
    """Failures summed over the batches."""

    def __init__(self, schema: str, table: Table) -> None:
        self.schema, self.table = schema, table
        self.rows: Counter[str] = Counter()
        self.first: dict[str, list[tuple[Any, ...]]] = defaultdict(list)

    def add(self, column: str, problem: str, rows: pl.DataFrame, values: str) -> None:
        if len(rows):
            self.rows[f"{column} {problem}"] += len(rows)
            self.first[f"{column} {problem}"] += rows.select(PART, ROW, values).head(SHOWN).rows()

    def add_error(self, error: Any, batch: pl.DataFrame, offset: int) -> None:
        cases = error.failure_cases
        if not isinstance(cases, pd.DataFrame) or "index" not in cases or cases["index"].isna().any():
            self.rows.setdefault(str(error).splitlines()[0], 0)
            return
        cases = cases.drop_duplicates("index")
        values = pl.Series("value", [str(value) for value in cases["failure_case"]], pl.String)
        rows = batch.select(PART, ROW)[cases["index"].to_numpy(int) - offset].with_columns(values)
        column = error.column_name or ("a row" if error.schema.name == self.schema else error.schema.name)
        check = getattr(error.check, "error", None) or getattr(error.check, "name", error.check)
        self.add(str(column), f"fails {check}", rows, "value")

    def messages(self) -> list[str]:
        def say(problem: str, rows: int) -> str:
            first = self.first[problem][:SHOWN]
            values = listed(list(dict.fromkeys(row[2] for row in first)))
            places = f"; {self.table.places([row[:2] for row in first])}" if first else ""
            where = f" in {counted(rows)} ({values}{places})" if rows else ""
            return f"{self.table.name}: {problem}{where}, against {self.schema}."

        return [say(problem, rows) for problem, rows in self.rows.items()]


def _matched(schema: Any, table: Table) -> dict[str, Any]:
    """The table's columns that the schema looks at, in order and under its names, each with its rules."""
    part, found = table.parts[0], {}
    named = {part.find(str(name)): name for name, column in schema.columns.items() if not column.regex}
    for position, name in enumerate(part.columns):
        patterns = [c for pattern, c in schema.columns.items() if c.regex and re.match(pattern, name)]
        if position in named:
            found[named[position]] = schema.columns[named[position]]
        elif patterns or (name and (reads_everything(schema) or name in (schema.unique or ()))):
            found[name] = patterns[0] if patterns else pa.Column(nullable=True)
    return found


def _with_parsed(frame: pl.LazyFrame, alias: str, column: Any, schema: Any, table: Table) -> pl.LazyFrame:
    """Adds the column in the schema's type, and a flag where it is none. pandera would make 1.7 an int."""
    dtype, kind = frame.collect_schema()[alias], str(column.dtype or schema.dtype or "").lower()
    if dtype.is_nested():
        return frame.with_columns(pl.col(alias).alias(f"{alias}_parsed"), pl.lit(False).alias(f"{alias}_bad"))
    text = as_text(alias, dtype).str.strip_chars()
    text = pl.when(text != "").then(text)
    absent = text.is_null() | text.str.to_lowercase().is_in(MISSING_WORDS)
    number = pl.col(alias).cast(pl.Float64).fill_nan(None) if dtype.is_numeric() else parse_number(text, table)
    if kind in _INTEGERS:
        parsed = text.str.replace(r"[.,]0+$", "").cast(_INTEGERS[kind], strict=False)
    elif kind.startswith("float"):
        parsed = number
    elif kind.startswith("bool"):
        words = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}
        parsed = text.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Boolean)
    elif kind.startswith("date"):
        iso = replace(
            table,
            reading=replace(table.reading, options=table.reading.options.model_copy(update={"time_format": None})),
        )
        frame = with_time(nw.from_native(frame.drop(INSTANT, WALL, strict=False)), alias, iso).to_native()
        micros = pl.coalesce(name for name in (INSTANT, WALL) if name in frame.collect_schema())
        parsed = micros.cast(pl.Datetime("us"))
    elif not kind and dtype == pl.String and collect(frame.select((absent | number.is_not_null()).all()))[0].item():
        parsed = number  # no type is stated, and the column is all numbers
    else:
        parsed, absent = text if kind or dtype == pl.String else pl.col(alias), pl.lit(True)
    return frame.with_columns(parsed.alias(f"{alias}_parsed"), (parsed.is_null() & ~absent).alias(f"{alias}_bad"))


def _take_unique(schema: Any, columns: dict[str, Any]) -> list[list[str]]:
    """Uniqueness spans the batches, so the engine checks it."""
    joint = schema.unique or []
    keys = [joint] if joint and isinstance(joint[0], str) else list(joint)
    keys += [[name] for name, column in columns.items() if column.unique]
    for column in schema.columns.values():
        column.unique = False
    schema.unique = [names for names in keys if set(names) - columns.keys()] or None
    if schema.unique:
        raise GateError(f"{schema.name}: `unique` names {listed(schema.unique[0])}, but the table lacks one of them.")
    return keys


def _batches(frame: pl.LazyFrame, schema: Any) -> Any:
    checks = [check for part in (schema, *schema.columns.values()) for check in part.checks]
    # A function of a whole column may compare its rows, so it must see them all at once.
    spanning = [c for c in checks if c.name == "unique_values_eq" or not (c.element_wise or c.is_builtin_check(c.name))]
    if not spanning:
        return frame.collect_batches(chunk_size=BATCH_ROWS)
    whole = collect(frame.head(MAX_UNBATCHED_ROWS + 1))
    if len(whole[0]) > MAX_UNBATCHED_ROWS:
        raise GateError(
            f"{schema.name}: the check {spanning[0].name} needs all rows at once, "
            f"past the limit of {MAX_UNBATCHED_ROWS:,}."
        )
    return whole


def _to_pandas(values: pl.Series, column: Any) -> Any:
    series = pd.Series(values.to_numpy())
    if values.dtype == pl.Datetime and (zone := getattr(column.dtype, "tz", None)):
        return series.dt.tz_localize("UTC").dt.tz_convert(zone)
    return series.dt.date if str(column.dtype) == "date" else series


def _without_types(schema: Any) -> Any:
    """Types that were parsed strictly need no second look; pandera coerces text to the others."""
    parsed = ("int", "uint", "float", "bool", "date", "str", "object", "none")
    plain = schema.update_columns(
        {
            name: {"dtype": None, "coerce": False} if str(c.dtype).lower().startswith(parsed) else {"coerce": True}
            for name, c in schema.columns.items()
        }
    )
    plain.dtype, plain.coerce = None, False
    return plain
