"""How a CSV file separates and quotes its fields, and where its header is."""

import csv
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from quality_gate.errors import refusal
from quality_gate.tables.formats.grid import HEAD_ROWS, is_blank, keeps_empty_rows
from quality_gate.tables.part import numbers_as_names
from quality_gate.tables.reading import Reading

SEPARATORS = ",;\t|"
NO_SEPARATOR = "\x1f"  # a control character, for a file whose every line is one value

_DECLARED = re.compile(r'"?sep=([\t -~])"?\s*')  # Excel's convention
_NUMBER = re.compile(r"(?i)\s*[+-]?((\d+[.,]?\d*|\.\d+)(e[+-]?\d+)?|nan|inf)\s*")


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """The form of a file's rows."""

    separator: str
    quote: str | None
    width: int = 0  # the header's
    trailing: bool = False  # every row has one more field than the header, an empty one
    keeps_empty: bool = False  # a row of empty fields is no blank row

    @property
    def fields(self) -> int:
        """How many fields a row has."""
        return self.width + self.trailing

    def reader(self, lines: Iterable[str]) -> Any:
        """Python's reader, which forgives a quote inside a value and a space before one."""
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=True,
        )

    def split(self, record: str) -> list[str]:
        """The cells of one record."""
        text = record.replace("\r", "")
        return next(self.reader([text.strip() if self.separator == " " else text]), [])


@dataclass(frozen=True, kw_only=True)
class Header:
    """What the first lines of a file say."""

    dialect: Dialect
    columns: list[str]
    above: int  # the lines above the first row
    below: list[list[str]]  # the first rows


def read_header(name: str, path: Path, reading: Reading) -> Header:
    """The dialect is the one under which the header holds the columns in use."""
    options, above = reading.options, reading.options.skip_rows
    with path.open(encoding="utf-8-sig", newline="\n") as text:
        lines = list(islice(text, above, above + HEAD_ROWS))
    separators = options.separator or SEPARATORS
    declared = _DECLARED.fullmatch(lines[0]) if lines else None
    if declared:
        separators = options.separator or declared[1]
        lines, above = lines[1:], above + 1
    filled = [line for line in lines if line.strip(separators + '" \t\r\n')]
    if not filled:
        where = " below `read.skip_rows`" if options.skip_rows else ""
        raise refusal(name, f"is empty{where}: no header and no rows")
    quote = None if options.quote == "none" else options.quote
    dialects = [Dialect(separator=separator, quote=quote) for separator in separators]

    if options.header is None:
        dialect = _with_header(dialects, filled, reading)
        blank = lines.index(filled[0])
        reader = dialect.reader(lines[blank:])
        columns = next(reader)
        lines, above = lines[blank + reader.line_num :], above + blank + reader.line_num
    else:
        rows = filled[: max(len(filled) - (options.skip_footer or 0), 1)]
        dialect = _without_header(name, dialects, rows, reading)
        records = dialect.reader(row.strip(" \r\n") for row in rows)
        columns = options.header or numbers_as_names(len(next(records)))

    below = [dialect.split(line) for line in lines]
    # A separator may end every row but not the header, or the other way round.
    first = next((cells for cells in below if not is_blank(cells)), columns)
    if len(first) == len(columns) - 1 and is_blank(columns[-1:]):
        columns = columns[:-1]
    trailing = len(first) == len(columns) + 1 and is_blank(first[-1:]) and len(below) > 1
    keeps_empty = keeps_empty_rows(columns, reading)
    dialect = replace(dialect, width=len(columns), trailing=trailing, keeps_empty=keeps_empty)
    return Header(dialect=dialect, columns=columns, above=above, below=below)


def _with_header(dialects: list[Dialect], lines: list[str], reading: Reading) -> Dialect:
    """The first line decides. Failing that, a header further down, or else the most fields."""
    on_top = {each: reading.matches(each.split(lines[0])) for each in dialects}
    best = [each for each in dialects if on_top[each] == max(on_top.values())]

    def fit(dialect: Dialect) -> tuple[int, int]:
        rows = [dialect.split(line) for line in lines]
        return max(map(reading.matches, rows)), len(rows[0])

    return max(best, key=fit) if len(best) > 1 else best[0]


def _without_header(
    name: str, dialects: list[Dialect], lines: list[str], reading: Reading
) -> Dialect:
    """With no names to go by, the separator is the one that makes a table of the first lines."""
    options = reading.options
    if len(dialects) == 1:
        return dialects[0]
    one_value = replace(dialects[0], separator=NO_SEPARATOR)
    spaced = replace(dialects[0], separator=" ")
    if options.header:
        wanted = len(options.header)
        fitting = (each for each in [*dialects, spaced] if len(each.split(lines[0])) == wanted)
        return next(fitting, max(dialects, key=lambda each: len(each.split(lines[0]))))
    # The comma comes last, since it may be a decimal mark beside another separator.
    taken = (options.decimal, options.label_separator)
    tried = [each for each in [*dialects[1:], spaced, dialects[0]] if each.separator not in taken]
    is_csv = options.format or re.search(r"(?i)\.(csv|tsv|tab)(\.\w+)?$", name)
    for dialect in tried:
        if _is_table(dialect, lines, may_be_prose=not is_csv):
            return dialect
    if not is_csv:
        return one_value
    # The line check will say which row is amiss.
    others = [each for each in tried if each is not spaced]
    return max([one_value, *others], key=lambda each: len(each.split(lines[0])))


def _is_table(dialect: Dialect, lines: list[str], *, may_be_prose: bool) -> bool:
    rows = [dialect.split(line) for line in lines]
    if len(rows[0]) == 1 or any(len(row) != len(rows[0]) for row in rows):
        return False
    if all(_NUMBER.fullmatch(cell) for row in rows for cell in row):
        return True
    if dialect.separator == " ":
        return False
    # "tench, Tinca tinca" is one label.
    is_prose = dialect.separator in ",;" and f"{dialect.separator} " in lines[0]
    return not (may_be_prose and is_prose)
