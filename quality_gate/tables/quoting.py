"""The lines of a CSV file that are no plain row: each is either mended or refused."""

import csv
import io
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from quality_gate.errors import GateError
from quality_gate.tables.grid import FOOTER_ADVICE, is_blank
from quality_gate.text import counted

LINE_BREAK = "\ufdd0"  # a noncharacter: it stands for a break inside a field, so that rows stay lines


class Dialect(NamedTuple):
    separator: str
    quote: str | None
    width: int = 0
    trailing: bool = False  # every row has one more field than the header, an empty one

    @property
    def content(self) -> bytes:
        """Every byte that has no say in a row's shape."""
        return bytes(range(256)).translate(None, f"{self.separator}{self.quote or ''}\r\n".encode())

    @property
    def blank_line(self) -> str:
        quoted_blank = f"|{_literal(self.quote)} *{_literal(self.quote)}" if self.quote else ""
        return rf"^(?:[ \t\r\x1a{_literal(self.separator)}]{quoted_blank})*$"

    @property
    def plain_line(self) -> str:
        """One whole row, with any quotes where RFC 4180 puts them."""
        separator, q = _literal(self.separator), _literal(self.quote or "\r")
        field = rf"[^{separator}{q}\r]*" + (f"|{q}(?:[^{q}]|{q}{q})*{q}" if self.quote else "")
        return f"^(?:{field})(?:{separator}(?:{field})){{{self.width - 1}}}{separator * self.trailing}$"

    def reader(self, lines: Iterable[str]) -> Any:
        return csv.reader(
            lines,
            delimiter=self.separator,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            skipinitialspace=True,
        )

    def split(self, line: str) -> list[str]:
        return next(self.reader([line.replace("\r", "")]), [])

    def fits(self, cells: list[str]) -> bool:
        return len(cells) == self.width + self.trailing and is_blank(cells[self.width :])


def mend(name: str, path: Path, mended: Path, odd: pl.Series, dialect: Dialect, multiline: bool) -> pl.Series:
    """Copy the file with each odd record rewritten as one plain line. Returns the lines left blank."""
    blank: list[int] = []
    done = 0
    with path.open("rb") as source, mended.open("wb") as out:
        for number in odd:
            if number <= done:
                continue
            out.writelines(islice(source, number - 1 - done))
            cells, lines = _record(f"{name}, line {number}", source, dialect, multiline)
            done = number - 1 + lines
            blank += range(number + (not is_blank(cells)), done + 1)
            out.write(_plain(cells, dialect).encode() + b"\n" * lines)
        out.writelines(iter(lambda: source.read(2**22), b""))
    return pl.Series(blank, dtype=odd.dtype)


def _record(place: str, source: io.BufferedReader, dialect: Dialect, multiline: bool) -> tuple[list[str], int]:
    lines: list[str] = []
    no_quotes = "If quotes mean nothing in this file, set `read.quote: none`."
    unclosed = f"{place}: a quote opens here and never closes; the file may be cut short. {no_quotes}"

    def feed() -> Iterator[str]:
        for line in source:
            lines.append(line.decode().removeprefix("\ufeff"))
            yield lines[-1]
        raise GateError(unclosed)

    try:
        cells: list[str] = next(dialect.reader(feed()))
    except csv.Error as error:
        bare = f"{place}: has a bare carriage return among its fields; save the file with one kind of line end."
        raise GateError(unclosed if "limit" in str(error) else bare) from None
    if len(lines) > 1 and not multiline and _look_like_rows(lines, dialect):
        raise GateError(
            f"{place}: a quote opens here and swallows the next {counted(len(lines) - 1, 'line')}, where there "
            f"seem to be whole rows. {no_quotes} If it is one field, set `read.multiline: true`."
        )
    if not dialect.fits(cells) and not is_blank(cells):
        if not source.peek(1).strip():
            advice = f"The file may be cut short. Is this line a footer? {FOOTER_ADVICE}."
        elif dialect.quote and dialect.quote in lines[0]:
            advice = f"Check its quotes. {no_quotes}"
        else:
            advice = f"A value that holds {dialect.separator!r} needs quotes, and an empty one its separator."
        expected = f"the header has {dialect.width}"
        if dialect.trailing:
            expected += ", and the first row one more, an empty one"
        raise GateError(f"{place}: has {counted(len(cells), 'field')}, but {expected}. {advice}")
    return cells, len(lines)


def _look_like_rows(lines: list[str], dialect: Dialect) -> bool:
    # One end of an honest field looks whole when the field is its row's first or last; both ends do not.
    def whole(line: str) -> bool:
        return dialect.fits(line.split(dialect.separator)) or dialect.fits(dialect.split(line))

    return any(map(whole, lines[1:-1])) or (whole(lines[0]) and whole(lines[-1]))


def _plain(cells: list[str], dialect: Dialect) -> str:
    q = dialect.quote or ""
    line = dialect.separator.join(q + cell.replace(q, q + q) + q for cell in cells)
    return line.replace("\r\n", "\n").replace("\n", LINE_BREAK)


def _literal(character: str) -> str:
    return f"\\x{ord(character):02x}"
