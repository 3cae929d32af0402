"""Opening a table whose layout nobody has described: its quotes, its title and its header."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import polars as pl

from quality_gate.config.tables import Read
from quality_gate.errors import GateError
from quality_gate.rows.fields import INDEX_NAME
from quality_gate.rows.pairing import length
from quality_gate.starter.draft import Draft
from quality_gate.starter.names import COMMON, role_of
from quality_gate.tables import open_table
from quality_gate.tables.engines.queries import collect
from quality_gate.tables.reading import Reading
from quality_gate.tables.table import Table
from quality_gate.text import loosely

_NUMBERS = re.compile(r"(?i)([\s,]*[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?(?![\d.]))+\s*")


def open_source(draft: Draft, role: str, source: str, cleanup: ExitStack) -> Table:
    """Concludes the keys under the table's `read`."""
    named = [name for name in (draft.get("columns") or {}).values() if isinstance(name, str)]
    wanted = COMMON | {loosely(name) for name in named if not name.isdecimal()}
    asked = draft.asked.read.overridden_by(getattr(getattr(draft.asked, role), "read", None))

    def opened(**tried: object) -> Table:
        own = Read.model_validate((draft.get(f"{role}.read") or {}) | tried)
        options = asked.overridden_by(own)
        reading = Reading(options=options, wanted=wanted, everything=True, cleanup=cleanup)
        return open_table(source, Path(), reading)

    table = opened()
    if "quote" in table.read_keys - asked.model_fields_set:
        bare = opened(quote="none")
        if bare.parts[0].separator == "\t" and _rows(lambda: bare) > _rows(opened):
            draft.conclude(f"{role}.read.quote", "none", "its quotes do not pair up")
            table = bare
    part = table.parts[0]
    is_named = any(role_of(name)[0] or loosely(name) in wanted for name in part.columns)
    for number, cells in enumerate([part.columns, *(part.below or ())]):
        if number and table.reading.matches(cells) > 1:
            draft.conclude(f"{role}.read.skip_rows", part.first + number - 2, "a title")
            table, is_named = opened(), True
        if sum(map(bool, cells)) > 1:  # a title is one cell
            break
    if part.below is not None and _starts_with_a_row(table, opened, is_named=is_named):
        draft.conclude(f"{role}.read.header", "false", "the first line is a row")
        if part.columns == ["0"] and ".csv" in table.name:
            option = f"--set {role}.read.skip_rows=1"
            draft.notes.append(f"If the first 0 in {table.name} is pandas' header: {option}")
        table = opened()
    return table


def _starts_with_a_row(table: Table, opened: Callable[..., Table], *, is_named: bool) -> bool:
    """A name is unlike the values under it: text above numbers, or a label that never recurs."""
    part = table.parts[0]
    names, below = part.columns, [row for row in part.below or () if len(row) == len(part.columns)]
    columns = list(zip(*below, strict=True)) or [()] * len(names)
    numeric = [n for n, cells in enumerate(columns) if cells and all(map(_is_numbers, cells))]
    once = [name for name, cells in zip(names, columns, strict=True) if name not in cells]
    if table.reading.matches(once) or table.reading.matches(names) > 1:
        return False
    if is_index(names[0]) and len(names) > 1:
        return False
    if any(names[n] and not _is_numbers(names[n]) for n in numeric):
        return False
    if names == [str(n) for n in range(len(names))]:  # as pandas numbers them
        return names[-1] in columns[-1] or (len(names) == 1 and all(map(str.isdigit, columns[0])))
    if set(names) - {*once, ""}:
        return True
    if is_named or numeric:
        return not is_named
    rows = partial(opened, header="false")
    if not _rows(rows):
        return False
    frame = rows().pick({"c": rows().columns[-1]}).to_native()
    return bool(collect(frame.select((pl.col("c") == pl.col("c").first()).sum()))[0].item() > 1)


def _is_numbers(cell: str) -> bool:
    return bool(_NUMBERS.fullmatch(cell))


def is_index(name: str) -> bool:
    return not name.strip() or bool(INDEX_NAME.fullmatch(name))


def _rows(opened: Callable[[], Table]) -> int:
    """0 if the file is no table when read that way."""
    try:
        return count_rows(opened())
    except GateError:
        return 0


def count_rows(table: Table) -> int:
    return length(table, table.pick({}))
