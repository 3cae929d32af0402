"""Two stray quotes make one field of all the rows between them. This tells it from honest text."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from quality_gate.errors import refusal
from quality_gate.tables.formats.csv.dialect import Dialect
from quality_gate.tables.formats.csv.layout import Layout
from quality_gate.tables.formats.csv.masks import Numbers
from quality_gate.tables.formats.csv.quoting import NO_QUOTES
from quality_gate.tables.part import ROW, Labels
from quality_gate.text import counted


def refuse_swallowed_rows(
    name: str, layout: Layout, dialect: Dialect, positions: list[int], labels: Labels
) -> None:
    """Refuse a record with a row in its middle, or at both ends.

    A line is a row if it has a row's fields, with labels of the table at `positions`.
    """
    if not len(layout.rowlike):
        return
    # A label of several lines is itself a sign of stray quotes, so the labels prove nothing then.
    if positions and any("\n" in label for label in labels()):
        positions = []
    rows = _whole_rows(layout, dialect, positions, labels)
    inner = _mask(layout.inner, layout)
    is_inner, goes_on = inner[rows], inner[rows + 1]
    # The lines of one record have the same number of records above them.
    records = rows - np.searchsorted(layout.inner, rows, side="right")
    both_ends = ~is_inner & np.isin(records, records[~goes_on])
    found = rows[goes_on & (is_inner | both_ends)]
    if len(found):
        line = layout.start(int(found[0]))
        lines = counted(layout.stop(line) - line - 1, "line")
        problem = f"a quote opens here and swallows the next {lines}, which seem to hold whole rows"
        advice = f"{NO_QUOTES} If it is one field, set `read.multiline: true`."
        raise refusal(name, problem, advice, line=line)


def _whole_rows(layout: Layout, dialect: Dialect, positions: list[int], labels: Labels) -> Numbers:
    is_rowlike = _mask(layout.rowlike, layout)
    chosen = pl.col(ROW).map_batches(
        lambda rows: pl.Series(is_rowlike[rows.to_numpy()]), pl.Boolean, is_elementwise=True
    )
    lines = pl.scan_csv(
        layout.path,
        has_header=False,
        separator="\n",
        quote_char=None,
        skip_lines=layout.first - 1,
        schema={"line": pl.String},
        glob=False,
    ).with_row_index(ROW, layout.first)

    # A field that is quoted for its separators' sake counts as an empty one.
    separator, quote = f"\\x{ord(dialect.separator):02x}", dialect.quote
    text = f"(?:[^{quote}]|{quote}{quote})*"
    quoted = f"(^|{separator}){quote}{text}{separator}{text}{quote}"
    cells = pl.col("line").str.replace_all(quoted, "${1}").str.split(dialect.separator)
    rows = lines.filter(chosen).select(ROW, cells=cells)
    rows = rows.filter(pl.col("cells").list.len() == dialect.fields)
    if positions:
        known = pl.Series(sorted(labels()), dtype=pl.String).implode()
        values = [_label(pl.col("cells").list.get(n, null_on_oob=True), dialect) for n in positions]
        rows = rows.filter(
            pl.any_horizontal(value.is_in(known) for value in values),
            pl.all_horizontal(value.is_in(known) | (value == "") for value in values),
        )
    return rows.select(ROW).collect(engine="streaming")[ROW].to_numpy().astype(np.intp)


def _mask(lines: Numbers, layout: Layout) -> NDArray[np.bool_]:
    mask = np.zeros(layout.end + 1, bool)
    mask[lines] = True
    return mask


def _label(cell: pl.Expr, dialect: Dialect) -> pl.Expr:
    return cell.str.strip_chars(f" \t\r{dialect.quote}")
