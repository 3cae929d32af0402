"""Where the tables of `init` come from, and how the config names them."""

import os
import re
import sys
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from quality_gate.config.tables import Read
from quality_gate.reports.files import is_stream
from quality_gate.starter.draft import Draft
from quality_gate.tables.reading import Reading
from quality_gate.tables.sources import File, spooled
from quality_gate.tables.sources.urls import download, is_s3
from quality_gate.text import redact


def can_be_named(source: str) -> bool:
    """In a config, which holds no secret and is run again."""
    return not _is_read_once(source) and redact(source) == source


def _is_read_once(source: str) -> bool:
    is_redirected = source.startswith(("/dev/std", "/dev/fd/")) and os.path.isfile(source)
    return is_redirected or (is_stream(source) and not os.path.isdir(source))


def local_copy(source: str, cleanup: ExitStack) -> File | None:
    """Of what can be read only once, or is slow to fetch."""
    reading = Reading(options=Read(), wanted=frozenset(), cleanup=cleanup)
    if source == "-":
        return spooled("standard input", sys.stdin.buffer, reading)
    if _is_read_once(source):
        with open(source, "rb") as stream:
            file = spooled(source, stream, reading)
    elif source.startswith(("http://", "https://")) and "${" not in source and not is_s3(source):
        file = download(source, reading)
    else:
        return None
    # The format goes by the name.
    named = file.location + "".join(re.findall(r"(?:\.\w{1,8}){1,2}$", file.name))
    os.rename(file.location, named)
    return replace(file, location=named)


def place_paths(draft: Draft, unnamed: list[str], folder: Path) -> None:
    """A config's paths are relative to its own folder."""
    for role in unnamed:
        del draft.config[role]["path"]
        if not draft.config[role]:
            del draft.config[role]
    for key in draft.config.keys() & {"predictions", "truth", "baseline", "extends", "schema"}:
        section, name = draft.config, key
        if isinstance(section[key], dict):
            section, name = section[key], "path"
        if isinstance(section.get(name), list):
            section[name] = [_relative(path, folder) for path in section[name]]
        elif name in section:
            section[name] = _relative(section[name], folder)


def _relative(path: str, folder: Path) -> str:
    if "://" in path or path.startswith(("${", "~")):
        return path
    with suppress(ValueError):  # on Windows, no relative path leads to another drive
        return Path(os.path.relpath(path, os.path.realpath(folder))).as_posix()
    return Path(os.path.abspath(path)).as_posix()
