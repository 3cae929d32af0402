"""Classifies the records in a block of CSV. Polars would pad a short row and shift a long one."""

import re
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from numpy.typing import NDArray

from quality_gate.tables.formats.csv import masks
from quality_gate.tables.formats.csv.dialect import Dialect
from quality_gate.tables.formats.csv.masks import Mask, Numbers

_LF, _CR, _SPACE = b"\n\r "
NO_LINES: Numbers = np.zeros(0, np.intp)


@dataclass(frozen=True, kw_only=True)
class Records:
    """The whole records at the start of a block. Lines count from 0; a record goes by its first."""

    size: int  # bytes
    lines: int
    # Lines by their kind, under the names that `Layout` has for them.
    odd: dict[str, Numbers] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class _Marks:
    """Where a block has what."""

    breaks: Mask
    ends: Mask  # the breaks that end a record
    separators: Mask
    borders: Mask  # the separators that end a field
    content: Mask


def classify(block: bytes, dialect: Dialect) -> Records | None:
    """None if the block has no whole record, or quotes or line ends that RFC 4180 forbids."""
    marks = _find_marks(block, dialect)
    if marks is None or not marks.ends.any():
        return None
    is_plain = (
        not dialect.trailing
        and np.array_equal(marks.ends, marks.breaks)
        and masks.has_any_between(marks.content, marks.ends)
        and masks.has_between(marks.borders, marks.ends, dialect.fields - 1)
    )
    if is_plain:
        return Records(size=len(block), lines=int(np.bitwise_count(marks.ends).sum()))
    return _each_record(block, marks, dialect)


def _find_marks(block: bytes, dialect: Dialect) -> _Marks | None:
    codes = np.frombuffer(block, np.uint8)
    breaks = ends = masks.pack(codes == _LF)
    separators = borders = masks.pack(codes == ord(dialect.separator))
    content = masks.pack(codes > _SPACE) & ~separators
    returns = masks.pack(codes == _CR) if _CR in block else np.zeros_like(breaks)
    if dialect.quote and ord(dialect.quote) in block:
        quotes = masks.pack(codes == ord(dialect.quote))
        quoted = masks.spans(quotes)
        # A quote opens only after a mark, and closes only before one.
        edges = breaks | separators | quotes
        may_open = masks.after(edges)
        may_open[0] |= 1
        may_close = masks.before(edges | returns)
        if (quotes & quoted & ~may_open).any() or (quotes & ~quoted & ~may_close).any():
            return None
        ends, borders = breaks & ~quoted, separators & ~quoted
        content, returns = content & ~quotes, returns & ~quoted
    if returns.any() and (masks.after(returns) & ~breaks).any():
        return None
    return _Marks(breaks=breaks, ends=ends, separators=separators, borders=borders, content=content)


def _each_record(block: bytes, marks: _Marks, dialect: Dialect) -> Records:
    breaks = masks.places(marks.breaks)
    is_last = masks.holds(marks.ends, breaks)
    last_lines = np.flatnonzero(is_last)
    first_lines = np.append(0, last_lines[:-1] + 1)
    ends = breaks[last_lines]
    starts = np.append(0, ends[:-1] + 1)

    is_ragged = masks.count_between(marks.borders, ends) != dialect.fields - 1
    if dialect.trailing:
        is_ragged |= ~_ends_empty(block, starts, ends, dialect)
    is_blank = masks.count_between(marks.content, ends) == 0
    blank = _blank_record(dialect)
    for n in np.flatnonzero(is_blank):
        is_blank[n] = bool(blank.fullmatch(block, starts[n], ends[n]))
    if dialect.keeps_empty:
        is_blank &= is_ragged
    odd = {"blank": first_lines[is_blank], "ragged": first_lines[is_ragged & ~is_blank]}
    inner = np.flatnonzero(~is_last[: last_lines[-1]]) + 1
    if len(inner):
        spare = masks.count_between(marks.separators, breaks) - (dialect.fields - 1)
        odd |= {"inner": inner, "rowlike": _rowlike(spare, inner, first_lines, last_lines)}
    return Records(size=int(ends[-1]) + 1, lines=int(last_lines[-1]) + 1, odd=odd)


def _ends_empty(
    block: bytes, starts: Numbers, ends: Numbers, dialect: Dialect
) -> NDArray[np.bool_]:
    codes = np.frombuffer(block, np.uint8)
    last = codes[ends - 1 - (codes[ends - 1] == _CR)]
    is_empty: NDArray[np.bool_] = last == ord(dialect.separator)
    for n in np.flatnonzero(~is_empty):
        cells = dialect.split(block[starts[n] : ends[n]].decode())
        is_empty[n] = not "".join(cells[-1:]).strip()
    return is_empty


def _rowlike(spare: Numbers, inner: Numbers, first_lines: Numbers, last_lines: Numbers) -> Numbers:
    """`spare` is how many more separators each line has than a row needs."""
    # One end of an honest field looks whole when the field is its row's first or last. The ends
    # may have other quoted fields too, with separators in them.
    both_ends = (last_lines > first_lines) & (spare[first_lines] >= 0) & (spare[last_lines] >= 0)
    is_rowlike = np.zeros(len(spare), bool)
    is_rowlike[inner] = spare[inner] == 0
    is_rowlike[first_lines] = is_rowlike[last_lines] = both_ends
    return np.flatnonzero(is_rowlike)


@cache
def _blank_record(dialect: Dialect) -> re.Pattern[bytes]:
    blank = f"[ \t\r\x1a{re.escape(dialect.separator)}]"
    # In a file of one column, "" is how pandas writes a missing value.
    if dialect.quote and dialect.width > 1:
        blank += f"|{dialect.quote} *{dialect.quote}(?!{dialect.quote})"
    return re.compile(f"(?:{blank})*".encode())
