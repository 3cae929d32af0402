"""The line check: one pass over a CSV file that accounts for every line before Polars reads it."""

import shutil
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from quality_gate.errors import GateError, refusal
from quality_gate.tables.formats.csv.dialect import Dialect, Header
from quality_gate.tables.formats.csv.lines import NO_LINES, Records, classify
from quality_gate.tables.formats.csv.masks import Numbers
from quality_gate.tables.formats.csv.quoting import NO_QUOTES, rewrite
from quality_gate.tables.formats.grid import FOOTER_ADVICE
from quality_gate.tables.formats.plain import next_block
from quality_gate.tables.reading import Reading
from quality_gate.text import counted


@dataclass(frozen=True, kw_only=True)
class Layout:
    """What each line under the header is. Lines count from 1, and a record goes by its first."""

    original: Path
    path: Path  # the same, or a copy with some records rewritten
    first: int
    end: int  # one past the last line
    blank: Numbers
    inner: Numbers  # lines that go on with a quoted field
    rowlike: Numbers  # lines of such records that have enough separators to be rows
    ragged: Numbers  # the first few records with more or fewer fields than the header
    offsets: list[tuple[int, int]]  # some lines, and the bytes at which they start

    def records(self, before: int) -> int:
        """How many records start above a line, blank ones included."""
        return before - self.first - int(np.searchsorted(self.inner, before))

    def filled(self, lines: range) -> Iterator[int]:
        """Those of some lines on which a record starts that is not blank."""
        return (n for n in lines if not _holds(self.blank, n) and not _holds(self.inner, n))

    def start(self, line: int) -> int:
        """The first line of the record that a line belongs to."""
        return next(n for n in range(line, 0, -1) if not _holds(self.inner, n))

    def stop(self, line: int) -> int:
        """One past the last line of that record."""
        return next(n for n in range(line + 1, self.end + 1) if not _holds(self.inner, n))

    def text(self, line: int) -> str:
        """The record that starts on a line."""
        known, offset = self.offsets[bisect_right(self.offsets, line, key=lambda at: at[0]) - 1]
        with self.path.open("rb") as stream:
            stream.seek(offset)
            return b"".join(islice(stream, line - known, self.stop(line) - known)).decode()


def check_lines(name: str, original: Path, header: Header, reading: Reading) -> Layout:
    """Classify every line. It stops early once more rows are ragged than a footer could explain."""
    found: dict[str, list[Numbers]] = {"blank": [], "inner": [], "rowlike": [], "ragged": []}
    line, ragged, offsets = header.above + 1, 0, []
    path = original
    with path.open("rb") as source, ExitStack() as stack:
        deque(islice(source, header.above), maxlen=0)
        offset = source.tell()
        copy: IO[bytes] | None = None
        while block := next_block(source):
            records, rewritten = _classify(name, block, source, line, header.dialect)
            if rewritten and not copy:
                path = shutil.copyfile(path, reading.scratch())
                copy = stack.enter_context(path.open("ab"))
                copy.truncate(offset)
            if copy:
                copy.write(rewritten or block[: records.size])
            for kind, numbers in records.odd.items():
                found[kind].append(numbers + line)
            offsets.append((line, offset))
            line, offset = line + records.lines, offset + records.size
            if ragged > (reading.options.skip_footer or 0):  # one block on, to see if rows follow
                break
            ragged += len(records.odd.get("ragged", ()))
    lines = {kind: np.concatenate([NO_LINES, *each]) for kind, each in found.items()}
    first = header.above + 1
    return Layout(original=original, path=path, first=first, end=line, offsets=offsets, **lines)


def ragged_row(name: str, layout: Layout, dialect: Dialect) -> GateError:
    """The error for the first row with more or fewer fields than the header."""
    line = int(layout.ragged[0])
    with layout.original.open("rb") as stream:
        written = next(islice(stream, line - 1, None))
    if not any(layout.filled(range(line + 1, layout.end))):
        advice = f"The file may be cut short. Is this line a footer? {FOOTER_ADVICE}."
    elif dialect.quote and dialect.quote.encode() in written:
        advice = f"Check its quotes. {NO_QUOTES}"
    else:
        needs = "needs quotes, and an empty one its separator"
        advice = f"A value that holds {dialect.separator!r} {needs}."
    fields = counted(len(dialect.split(layout.text(line))), "field")
    problem = f"has {fields}, but the table has {counted(dialect.width, 'column')}"
    if dialect.trailing:
        problem += ", and its first row one more field, an empty one"
    return refusal(name, problem, advice, line=line)


def _classify(
    name: str, block: bytes, source: IO[bytes], line: int, dialect: Dialect
) -> tuple[Records, bytes | None]:
    """A block's records, and their text if it had to be rewritten. `source` is left after them."""
    if not block.isascii():
        block.decode()  # raises unless it is UTF-8
    whole_lines = block if block.endswith(b"\n") else block + b"\n"
    records = classify(whole_lines, dialect)
    if records and not (dialect.separator == " " and len(records.odd.get("ragged", ()))):
        source.seek(min(records.size - len(block), 0), 1)
        return records, None
    rewritten = rewrite(name, whole_lines, source, line, dialect)
    records = classify(rewritten, dialect)
    assert records
    return records, rewritten


def _holds(numbers: Numbers, number: int) -> bool:
    at = numbers.searchsorted(number)
    return bool(at < len(numbers) and numbers[at] == number)
