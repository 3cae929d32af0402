"""The file formats: how each is recognised, and the module that reads it."""

import codecs
import re
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name

from quality_gate.errors import refusal
from quality_gate.tables.formats.joined import refuse_joined
from quality_gate.tables.formats.plain import decompressed, head
from quality_gate.tables.formats.typed import read_parquet
from quality_gate.tables.part import Part
from quality_gate.tables.reading import Reading
from quality_gate.tables.sources import File


@dataclass(frozen=True, kw_only=True)
class Format:
    """A file format. Its reader takes (name, path, reading), and is imported when first used."""

    reader: str
    extensions: tuple[str, ...]
    signature: bytes = rb"(?!)"  # an expression for what such a file starts with
    is_text: bool = False


FORMATS = {
    "csv": Format(reader="csv:read_delimited", extensions=(".csv", ".tsv", ".tab"), is_text=True),
    "json": Format(
        reader="json:read_records",
        extensions=(".json", ".jsonl", ".ndjson"),
        signature=rb'\s*(\{\s*"|\[\s*[{\["\r\n])',
        is_text=True,
    ),
    "parquet": Format(
        reader="typed:read_parquet", extensions=(".parquet", ".pq"), signature=rb"PAR1"
    ),
    "arrow": Format(
        reader="typed:read_arrow",
        extensions=(".arrow", ".arrows", ".feather", ".ipc"),
        signature=rb"ARROW1|\xff{4}",
    ),
    "npy": Format(reader="arrays:read_npy", extensions=(".npy",), signature=rb"\x93NUMPY"),
    "npz": Format(
        reader="arrays:read_npz",
        extensions=(".npz",),
        signature=rb"(?s)PK\x03\x04.{26}[^\0]{1,200}\.npy",
    ),
    "xlsx": Format(
        reader="workbook:read_workbook",
        extensions=(".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"),
        signature=rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    ),
}


def read_file(file: File, reading: Reading) -> Part:
    """One file, in the format that `read.format`, its name or its first bytes give it."""
    if file.storage:
        part = read_parquet(file.name, file.location, reading, file.storage)
    else:
        part = _read_local(file, reading)
    part.read_keys |= {"format"}
    return part


def _read_local(file: File, reading: Reading) -> Part:
    path = decompressed(file.name, Path(file.location), reading)
    refuse_joined(file.name, path)
    signed = _format_by_signature(path)
    kind = stated_format(file.name, reading) or signed
    if FORMATS[kind].is_text and not FORMATS[signed].is_text:
        advice = f"Rename it, or set `read.format: {signed}`."
        raise refusal(file.name, f"holds {signed}, not text", advice)
    part: Part = resolve_name(f"{__name__}.{FORMATS[kind].reader}")(file.name, path, reading)
    return part


def stated_format(name: str, reading: Reading) -> str | None:
    """By `read.format`, or else by the file's name."""
    stated = reading.options.format
    return format_by_name(f".{stated}" if stated else name)


def format_by_name(name: str) -> str | None:
    """The format that a file's extension stands for, packed or not."""
    name = name.lower().removesuffix(".gz").removesuffix(".zst").removesuffix(".zstd")
    return next((kind for kind, each in FORMATS.items() if name.endswith(each.extensions)), None)


def _format_by_signature(path: Path) -> str:
    start = head(path).removeprefix(codecs.BOM_UTF8)
    return next((kind for kind, each in FORMATS.items() if re.match(each.signature, start)), "csv")
