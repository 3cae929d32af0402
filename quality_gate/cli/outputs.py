"""Where a run may write, so that nothing overwrites an input and no old pass outlives an error."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from quality_gate.cli.inputs import is_input, same_file
from quality_gate.errors import Fault, reason
from quality_gate.reports.files import STDOUT, is_stream, is_url, write_file

MISSES = "misses"


@dataclass(frozen=True, kw_only=True)
class Outputs:
    """The paths that were accepted, by format, and the faults of the others."""

    files: dict[str, str]  # these can be written again
    streams: dict[str, str]  # pipes, devices and, last, standard output
    misses: str | None
    faults: list[Fault]

    @property
    def screen(self) -> TextIO:
        """Where text for people goes."""
        return sys.stderr if STDOUT in self.streams.values() else sys.stdout


def claim(paths: Mapping[str, str | None], inputs: list[Path]) -> Outputs:
    """Check the path that each option gives, and remove the old file there."""
    accepted: dict[str, str] = {}
    faults = []
    for kind, path in paths.items():
        if path is None:
            continue
        path = STDOUT if path == "/dev/stdout" else path
        if fault := path_fault(f"--{kind}", path, inputs) or _misfit(kind, path, accepted):
            faults.append(fault)
        else:
            accepted[kind] = path
    remove(accepted.values())
    misses = accepted.pop(MISSES, None)
    in_order = sorted(accepted.items(), key=lambda item: item[1] == STDOUT)
    return Outputs(
        files={kind: path for kind, path in in_order if not is_stream(path)},
        streams={kind: path for kind, path in in_order if is_stream(path)},
        misses=misses,
        faults=faults,
    )


def path_fault(option: str, path: str, inputs: list[Path]) -> Fault | None:
    """Why nothing may be written to this path, if so."""
    if not path:
        return Fault(subject=option, problem="needs a path")
    if is_url(path):  # none of it is shown, since a password can hold any character
        advice = "Use a local file, and copy it with your storage's own tool."
        return Fault(subject=option, problem="takes a path, not a URL", advice=advice)
    if path != STDOUT and is_input(path, inputs):
        problem = "is an input of this run, or would be read as one"
        return Fault(source=f"{option} {path}", problem=problem, advice="Choose another path.")
    return None


def write(paths: Mapping[str, str], text_of: Callable[[str], str]) -> list[Fault]:
    """Write each format to its path. Returns the failures."""
    faults = []
    for kind, path in paths.items():
        try:
            write_file(path, text_of(kind))
        except OSError as error:
            faults.append(unwritable(f"--{kind}", path, error))
    return faults


def remove(paths: Iterable[str]) -> None:
    for path in paths:
        with suppress(OSError):  # then writing it fails too, and says why
            if not is_stream(path):
                os.unlink(os.path.realpath(path))


def unwritable(option: str, path: str, error: OSError) -> Fault:
    return Fault(source=f"{option} {path}", problem=f"cannot be written: {reason(error)}")


def _misfit(kind: str, path: str, accepted: dict[str, str]) -> Fault | None:
    if kind == MISSES and not path.lower().endswith((".csv", ".parquet")):
        return Fault(source=f"--{kind} {path}", problem="must end in .csv or .parquet")
    for other, taken in accepted.items():
        if same_file(path, taken) and path != os.devnull:
            problem = f"--{kind} and --{other} both write to {path}"
            return Fault(problem=problem, advice="Give each its own path.")
    return None
