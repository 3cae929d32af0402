"""Files of any format as one table."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from quality_gate.errors import GateError, reason, refusal
from quality_gate.tables.engines.queries import blaming
from quality_gate.tables.faults import READ_ERRORS, unreadable
from quality_gate.tables.formats import read_file
from quality_gate.tables.lakes import find_lake, read_lake
from quality_gate.tables.part import Part
from quality_gate.tables.periods import pruned
from quality_gate.tables.reading import Reading
from quality_gate.tables.sources import Disk, File, Store, confirm_unchanged, identify, spooled
from quality_gate.tables.sources.folders import Listing, combined, list_files
from quality_gate.tables.sources.partitions import check_stored, with_partitions
from quality_gate.tables.table import Table
from quality_gate.text import redact

_REQUESTS = 16  # to S3, at a time


def read_files(sources: list[str], folder: Path, reading: Reading, version: str | None) -> Table:
    """Paths, folders, globs and URLs, with a part for each file; or a Delta or Iceberg table."""
    try:
        places = [_locate(source, folder, reading) for source in sources]
        if lake := find_lake(places, version):
            return read_lake(lake, reading)
        listing = combined([_list(store, path, reading) for store, path in places])
        name = listing.files[0].name
        if len(listing.files) > 1:
            name = f"{redact(sources[0])} ({len(listing.files):,} files)"
        return _as_table(name, listing, reading)
    except OSError as error:
        raise refusal(error.filename or sources[0], f"cannot be read: {reason(error)}") from None


def _locate(source: str, folder: Path, reading: Reading) -> tuple[Store | None, str]:
    """The store and the path in it. Standard input and a download are in none."""
    if source == "-":
        return None, source
    if "://" not in source:
        return Disk(reading), str(folder / os.path.expanduser(source))
    from quality_gate.tables.sources.s3 import Bucket
    from quality_gate.tables.sources.urls import is_s3

    if not is_s3(source):
        return None, source
    bucket = Bucket(source, reading)
    return bucket, bucket.path


def _list(store: Store | None, path: str, reading: Reading) -> Listing:
    if store:
        return list_files(store, path)
    if path == "-":
        file = spooled("standard input", sys.stdin.buffer, reading)
    else:
        from quality_gate.tables.sources.urls import download

        file = download(path, reading)
    return Listing(files=[file], passed_over=[], is_ordered=True)


def _as_table(name: str, listing: Listing, reading: Reading) -> Table:
    needed = pruned(listing, reading, by_statistics=True)
    files = [file.store.fetch(file) if file.store else file for file in needed.files]
    table = Table(
        name=name,
        identity=identify(files, reading),
        parts=_parts(files, reading),
        reading=reading,
        keys=frozenset(file.key for file in listing.files),
        passed_over=needed.passed_over,
        is_ordered=listing.is_ordered,
        is_partial=len(files) < len(listing.files),
        confirm_unchanged=partial(confirm_unchanged, files),
    )
    with blaming([table]):
        check_stored(table.parts, files, reading)
    return table


def _parts(files: list[File], reading: Reading) -> list[Part]:
    if not all(file.storage for file in files):
        return [_part(file, reading) for file in files]
    with ThreadPoolExecutor(_REQUESTS) as pool:
        return list(pool.map(partial(_part, reading=reading), files))


def _part(file: File, reading: Reading) -> Part:
    if not file.size:
        raise refusal(file.name, "is empty: no header and no rows")
    try:
        return with_partitions(read_file(file, reading), file, reading)
    except READ_ERRORS as error:
        confirm_unchanged([file])
        raise GateError(unreadable(file.name, error)) from None
