"""Writing a report to a file, so that a reader sees all of it or none."""

import os
import re
import sys
from pathlib import Path

from quality_gate.errors import GateError, reason, refusal
from quality_gate.report import Report
from quality_gate.reports import render

STDOUT = "-"
SUFFIXES = {
    ".json": "json",
    ".xml": "junit",
    ".md": "markdown",
    ".html": "html",
    ".prom": "prometheus",
}


def is_url(path: str) -> bool:
    """`Path` turns the :// of a URL into :/. One letter before that is a drive."""
    return bool(re.match(r"[A-Za-z][A-Za-z0-9+.-]+:[/\\]|.*://", path))


def is_stream(path: str) -> bool:
    """Is it standard input or output, a pipe or a device, which cannot be replaced or reread?"""
    return path == STDOUT or (os.path.exists(path) and not os.path.isfile(path))


def write_file(path: str, text: str | bytes) -> None:
    """Write atomically, into a folder that is made if needed. `-` is standard output."""
    content = text.encode(errors="backslashreplace") if isinstance(text, str) else text
    if path == STDOUT:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    elif is_stream(path):
        Path(path).write_bytes(content)
    else:
        target = Path(os.path.realpath(path))
        target.parent.mkdir(parents=True, exist_ok=True)
        partial = target.with_name(f".quality-gate-{os.urandom(6).hex()}.tmp")
        try:
            partial.write_bytes(content)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def write_report(report: Report, path: str | os.PathLike[str]) -> None:
    """Write the format that the name implies."""
    name = os.fspath(path)
    if is_url(name):  # none of it is shown, since a password can hold any character
        raise GateError("The report's path is a URL. Write to a local file, then upload it.")
    kind = SUFFIXES.get(Path(name).suffix.lower())
    if kind is None:
        raise refusal(name, "names no report format", f"End it in {', '.join(SUFFIXES)}.")
    try:
        write_file(name, render(kind, [report]))
    except (OSError, ValueError) as error:  # ValueError: a null byte in the name
        raise refusal(name, f"cannot be written: {reason(error)}") from None
