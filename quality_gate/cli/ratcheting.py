"""The command `ratchet`."""

import os
import shutil
import sys
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from quality_gate.cli import options
from quality_gate.cli.process import load_polars
from quality_gate.cli.sessions import progress, spark_session
from quality_gate.errors import GateError, reason, refusal
from quality_gate.reports.files import is_stream
from quality_gate.text import counted, printable, redact


def ratchet(
    config: options.Config,
    predictions: options.Predictions = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Print the change, and write nothing.")
    ] = False,
    truth: options.Truth = None,
    baseline: options.Baseline = None,
    no_baseline: options.NoBaseline = False,
    as_of: Annotated[
        str | None, Option(metavar="TIME", help="For a config with `audit`; default: now.")
    ] = None,
    spark: options.Spark = None,
) -> int:
    """Raise a config's floors to the lower bounds of a table that passes."""
    if is_stream(config):
        raise refusal(config, "is no file, so it cannot be edited")
    with progress() as show, spark_session(spark) as session:
        load_polars()
        from quality_gate import api
        from quality_gate.config import read_config
        from quality_gate.job import load_gate
        from quality_gate.reports import terminal
        from quality_gate.starter.ratchet import edited, find_changes

        written, _ = read_config(config)
        before = Path(config).read_bytes()
        show(f"Judging {redact(config)}")
        job = api.Job(
            config=config,
            predictions=predictions or None,
            truth=truth,
            baseline=baseline,
            no_baseline=no_baseline,
            spark=session,
            as_of=as_of,
        )
        gate = load_gate(job)
        # An audit's floors are for single windows, whose bounds are wider than the table's.
        report = api.run(replace(job, is_audit=bool(gate.settings.audit or as_of)))
    if report.faults:
        raise GateError(*report.faults)
    if not report:
        terminal.show([report], sys.stdout)
        print(printable(f"{config} is unchanged: only a table that passes can raise its floors."))
        return report.verdict.exit_code
    changes, notes = find_changes(written, gate, report)
    text, limits = edited(before.decode(), changes), counted(len(changes), "limit")
    if not changes:
        outcome = f"{config} is unchanged: this table supports no tighter limit."
    elif text is None:
        cause = "a limit there is shared or not plainly typed (an anchor, a merge key, ...)"
        outcome = f"{config} is unchanged, since {cause}. Make these changes by hand:"
    elif dry_run:
        outcome = f"Would tighten {limits} in {config}:"
    elif not os.access(config, os.W_OK):
        outcome = f"{config} is unchanged, since it is read-only. Make these changes by hand:"
    else:
        _replace(config, before, text.encode())
        outcome = f"Tightened {limits} in {config}:"
    for line in (outcome, *(f"  {change}" for change in changes), *notes):
        print(printable(redact(line)))
    return 0


def _replace(config: str, before: bytes, after: bytes) -> None:
    """Atomically, keeping the file's mode and owner, and any link to it."""
    target = Path(config).resolve()
    try:
        with tempfile.TemporaryDirectory(prefix=".quality-gate-", dir=target.parent) as folder:
            partial, owner = Path(folder, target.name), target.stat()
            with partial.open("wb") as file:
                file.write(after)
                file.flush()
                os.fsync(file.fileno())
            with suppress(PermissionError, AttributeError):  # Windows has no chown
                os.chown(partial, owner.st_uid, owner.st_gid)
            shutil.copymode(target, partial)
            if target.read_bytes() != before:
                raise refusal(config, "was edited during the run", "Run `ratchet` again.")
            partial.replace(target)
    except OSError as error:
        advice = "It is unchanged; --dry-run prints the change."
        raise refusal(config, f"cannot be written: {reason(error)}", advice) from None
