"""A sample of a table's rows, by which its columns are judged."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from quality_gate.errors import refusal
from quality_gate.starter.columns import SAMPLED_VALUES, Column, joined, patterns, read_column
from quality_gate.starter.draft import Draft
from quality_gate.starter.layout import count_rows, is_index, open_source
from quality_gate.starter.names import COMMON
from quality_gate.tables.engines.queries import blaming, collect, sample
from quality_gate.tables.table import ROW, Table
from quality_gate.text import listed, loosely

_SAMPLED_ROWS = 2_000


@dataclass(frozen=True, kw_only=True)
class Sample:
    """Some rows from all over a table, which may be sorted by class."""

    table: Table
    length: int  # of the whole table
    columns: list[Column]

    @cached_property
    def patterns(self) -> list[Column]:
        return patterns(self.columns)

    def find(self, name: str) -> Column:
        """The column, pattern or object that the user named."""
        for column in (*self.columns, *self.patterns):
            if loosely(column.name) in (loosely(name), f"{loosely(name)}.*"):
                return column
        cells = sample(self.table.pick({"c": name}).to_native(), _SAMPLED_ROWS, pl.col("c"))
        return read_column(name, cells["c"])

    def the_one(self, role: str, found: list[Column]) -> Column:
        """Unless there is exactly one, it raises an error that names the choices."""
        if len(found) == 1:
            return found[0]
        problem = f"could be {listed([column.name for column in found], 10)}"
        advice = f"Name it with --{role}-column."
        if not found:
            problem = f"is not clear among {listed([column.name for column in self.columns], 20)}"
        if not found and role == "truth":
            advice += " It holds classes, not measurements. If it is in another file, give --truth."
        raise refusal(self.table.name, f"the {role} column {problem}", advice)

    def scan(self, *columns: Column) -> pl.LazyFrame:
        """Every row of these columns, which are named c0, c1, ..."""
        names = [each.name for column in columns for each in column.members or [column]]
        picked = self.table.pick({f"c{n}": name for n, name in enumerate(names)})
        frame: pl.LazyFrame = picked.to_native().select(pl.col("^c[0-9]+$"))
        return frame

    def count_distinct(self, *columns: Column) -> int:
        """Over every row."""
        return int(collect(self.scan(*columns).unique().select(pl.len()))[0].item())


def read_sample(draft: Draft, role: str, source: str, cleanup: ExitStack) -> Sample:
    """Concludes how the table is to be read."""
    table = open_source(draft, role, source, cleanup)
    with blaming([table]):
        total = count_rows(table)
        if not total:
            raise refusal(table.name, "has no rows below its first line", "Give each row a line.")
        times = Counter(table.paths())
        # A name that is there twice is refused, if it matters.
        names = [name for name in times if times[name] == 1 or loosely(name) in COMMON]
        names = [name for name in names if not is_index(name)]
        aliases = {f"c{n}": name for n, name in enumerate(names)}
        rows = max(min(_SAMPLED_ROWS, SAMPLED_VALUES // max(len(names), 1)), 100)
        is_sampled = pl.col(ROW).hash() % (total // rows + 1) == 0
        cells = collect(table.pick(aliases).to_native().filter(is_sampled))[0]
    columns = [read_column(name, cells[alias]) for alias, name in aliases.items()]
    if table.is_unnamed and len(columns) > 1 and draft.get("truth.path"):
        is_matrix = all(column.is_flags or column.has_fractions for column in columns)
        if is_matrix and (role == "predictions" or not draft.get("columns.truth")):
            columns = [joined("*", columns)]
    return Sample(table=table, length=total, columns=columns)
