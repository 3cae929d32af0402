"""The wrong rows behind the checks that did not pass."""

from dataclasses import replace
from io import BytesIO

import narwhals as nw
import polars as pl

from quality_gate import roles
from quality_gate.advice import noted
from quality_gate.advice.answers import read_answers, with_names
from quality_gate.advice.blame import blamed_rows
from quality_gate.report import Report
from quality_gate.rows import assemble
from quality_gate.rows.shape import RAW_ID, place_aliases
from quality_gate.tables.engines.queries import collect, fetched, is_local
from quality_gate.validation import ValidCounts

MAX_ROWS = 100_000
# A number such as -1 is safe, and must stay a number.
_FORMULA, _NUMBER = r"^(\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|[\t\r\n])", r"^[+-]?[0-9]*[.,]?[0-9]+$"


def find_misses(counts: ValidCounts, report: Report) -> tuple[Report, pl.DataFrame]:
    """The most confident first, and otherwise in the table's order. A note says if some are cut."""
    table = counts.tables[0]
    plan, rows = table.plan, table.rows
    if not plan.gate.needs_truth:
        return report, pl.DataFrame(schema=dict.fromkeys(["truth", "prediction"], pl.String))
    place = place_aliases("predictions") if is_local(rows.frame) else ()
    if plan.windows and roles.WINDOW not in rows.frame.collect_schema():  # remote times as text
        rows = assemble(plan, {r: fetched(s.table, "--misses") for r, s in rows.sides.items()})
        counts = replace(counts, tables=[replace(table, rows=rows)])
    answers = read_answers(counts)
    frame = blamed_rows(counts, answers.frame, report.unmet())
    shown = {"id": nw.col(RAW_ID)} if RAW_ID in rows.fields else {}
    if place and not shown:
        parts = rows.sides["predictions"].table.parts
        if len(parts) > 1:
            shown["file"] = nw.col(place[0]).replace_strict(dict(enumerate(p.name for p in parts)))
        shown["line"] = nw.col(place[1])
    shown |= answers.shown | ({"window": nw.col(roles.WINDOW)} if plan.windows else {})
    for name, role in {column.name: role for role, column in plan.slice_columns.items()}.items():
        shown[f"slice.{name}" if name in shown else name] = nw.col(role)
    order = [*answers.order, *(place or {RAW_ID} & rows.fields.keys())]
    frame = frame.sort(order, nulls_last=True) if order else frame
    aliases = {f"shown_{n}": name for n, name in enumerate(shown)}
    picked = frame.head(MAX_ROWS + 1).select(**{alias: shown[n] for alias, n in aliases.items()})
    found = collect(picked, purpose="--misses")[0].rename(aliases)
    if plan.windows:
        names = {window: plan.window_name(window) for window in range(len(plan.windows))}
        found = found.with_columns(pl.col("window").replace_strict(names, return_dtype=pl.String))
    if len(found) > MAX_ROWS:
        report = noted(report, f"The misses were cut at their limit of {MAX_ROWS:,} rows.")
    return report, with_names(counts, found.head(MAX_ROWS))


def as_file(misses: pl.DataFrame, name: str) -> bytes:
    """In CSV, text that a spreadsheet would run gets a leading apostrophe, in the header too."""
    content = BytesIO()
    if name.lower().endswith(".parquet"):
        misses.write_parquet(content)
    else:
        texts = pl.DataFrame(
            [each if each.dtype.is_numeric() else _guarded(each) for each in misses]
        )
        texts.columns = _guarded(pl.Series(misses.columns)).to_list()
        texts.write_csv(content)
    return content.getvalue()


def _guarded(values: pl.Series) -> pl.Series:
    text = values.cast(pl.String)
    is_run = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return ("'" + text).zip_with(is_run.fill_null(False), text).alias(values.name)
