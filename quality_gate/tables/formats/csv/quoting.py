"""Rewrites the CSV records that Polars would misread, such as one with a quote inside a value."""

import csv
import re
from collections.abc import Iterator
from io import StringIO
from typing import IO

from quality_gate.errors import GateError, refusal
from quality_gate.tables.formats.csv.dialect import Dialect

NO_QUOTES = "If quotes mean nothing in this file, set `read.quote: none`."


def rewrite(name: str, block: bytes, rest: IO[bytes], first_line: int, dialect: Dialect) -> bytes:
    """A block's records as RFC 4180 has them, line for line. The last may go on into `rest`."""
    lines = _lines(block, rest)
    if dialect.separator == " ":  # columns may be lined up with several spaces
        lines = (_closed_up(line, dialect.quote) for line in lines)
    elif dialect.width == 1:  # a line of spaces must not become a quoted empty value
        lines = (line.lstrip(" ") for line in lines)
    reader, records = dialect.reader(lines), []
    lines_read, lines_in_block = 0, block.count(b"\n")
    try:
        while lines_read < lines_in_block:
            records.append(next(reader))
            lines_read = reader.line_num
    except csv.Error as error:
        raise _unreadable(name, error, first_line + lines_read) from None
    if not dialect.quote:
        return "".join(dialect.separator.join(cells) + "\n" for cells in records).encode()
    text = StringIO(newline="")
    csv.writer(text, delimiter=dialect.separator, quotechar=dialect.quote).writerows(records)
    return text.getvalue().encode()


def _lines(block: bytes, rest: IO[bytes]) -> Iterator[str]:
    yield from StringIO(block.decode(), newline="\n")
    yield from (line.decode() for line in rest)
    raise csv.Error("past the limit of the file")


def _closed_up(line: str, quote: str | None) -> str:
    """With one space between its values, of which the quoted ones stay as they are."""
    quoted = f"{quote}[^{quote}]*{quote}" if quote else "(?!)"
    return re.sub(f"({quoted})|[ \t]+", lambda found: found[1] or " ", line.strip()) + "\n"


def _unreadable(name: str, error: csv.Error, line: int) -> GateError:
    if "limit" in str(error):
        problem = "a quote opens here and never closes; the file may be cut short"
        return refusal(name, problem, NO_QUOTES, line=line)
    problem = "has a bare carriage return among its fields"
    return refusal(name, problem, "Save the file with one kind of line end.", line=line)
