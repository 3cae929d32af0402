"""One gate from end to end. `run` and `_counted` read like the list of stages."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from quality_gate.advice import Progress, advise, refuse_to_explore
from quality_gate.config import Config, read_config
from quality_gate.config.gate import Gate
from quality_gate.errors import GateError
from quality_gate.job.configs import LoadedConfig, Usage
from quality_gate.plan import Plan, plan_audit, plan_check, plan_reference
from quality_gate.report import Report
from quality_gate.rows import Rows, assemble
from quality_gate.rows.unnamed import with_outputs_named
from quality_gate.tables.engines.frames import is_spark
from quality_gate.tables.engines.queries import blaming
from quality_gate.tables.opening import idle_read_keys, is_bare, open_role, refuse_other_indexes
from quality_gate.tables.reading import Reading
from quality_gate.tables.table import Table
from quality_gate.tally import ScopeTally, count
from quality_gate.text import loosely, redact
from quality_gate.validation import ValidCounts, load_pandera, validate
from quality_gate.verdict import judge

ROLES = ("predictions", "truth", "baseline")
Tables = dict[str, Table]


@dataclass(frozen=True, kw_only=True)
class Job:
    """A config, and what its caller gives in place of the config's own settings."""

    config: Config | LoadedConfig
    predictions: Any = None
    truth: Any = None
    baseline: Any = None
    schema: Any = None
    spark: Any = None
    meta: Mapping[str, object] | None = None
    changes: tuple[str, ...] = ()  # KEY=VALUE, as for --set
    no_baseline: bool = False
    explore: bool = False
    hashes_all: bool = False  # for the history: inputs of any size are hashed
    is_audit: bool = False
    as_of: str | datetime | None = None
    progress: Progress = str  # which shows nothing

    @property
    def source(self) -> Config:
        return self.config.source if isinstance(self.config, LoadedConfig) else self.config

    @property
    def given(self) -> dict[str, Any]:
        return {role: getattr(self, role) for role in ROLES if getattr(self, role) is not None}

    @cached_property
    def bare(self) -> set[str]:
        """The tables that are arrays or lists of labels. Alone, a list of text is one of paths."""
        found = {role: table for role, table in self.given.items() if is_bare(table)}
        if len(self.given) > 1 and not self.spark:
            return set(found)
        lists = (role for role, table in found.items() if isinstance(table, list | tuple))
        return found.keys() - {role for role in lists if isinstance(found[role][0], str)}


def run(job: Job, *, with_misses: bool = False) -> tuple[Report, pl.DataFrame | None]:
    """Faults end up in the report, beside as much provenance as is known."""
    gate, tables, misses = None, Tables(), None
    try:
        gate = load_gate(job)
        if job.explore:
            refuse_to_explore(gate)
        plan = plan_audit(gate, job.as_of) if job.is_audit else plan_check(gate)
        with _counted(job, plan, tables) as counts:
            report = judge(counts, _provenance(job, gate, tables, counts))
            report = advise(counts, report, explore=job.explore, progress=job.progress)
            if with_misses:
                from quality_gate.advice.misses import find_misses

                report, misses = find_misses(counts, report)
        return report, misses
    except GateError as error:
        return replace(_provenance(job, gate, tables), faults=error.faults), None


def count_valid_rows(job: Job) -> int:
    """Raises for any fault in the table. An audit's is taken as of now."""
    gate = load_gate(job)
    plan = plan_audit(gate, None) if gate.settings.audit else plan_check(gate)
    with _counted(job, plan, {}) as counts:
        if counts.earlier_faults:  # an audit would go on, but the table is not valid
            raise GateError(*counts.earlier_faults)
        return sum(rows.total for rows in counts.windows.values())


def load_gate(job: Job) -> Gate:
    """The config as it applies with the job's tables."""
    if job.no_baseline and job.baseline is not None:
        raise GateError("A baseline was given together with --no-baseline; keep one.")
    usage = Usage(
        partners=frozenset(job.given) - {"predictions"},
        by_position=bool(job.bare) and len(job.given) > 1,
        no_baseline=job.no_baseline,
    )
    if isinstance(job.config, LoadedConfig):
        return job.config.gate(usage)
    return usage.load(job.config, job.changes)


@contextmanager
def _counted(job: Job, plan: Plan, tables: Tables) -> Iterator[ValidCounts]:
    """Fills `tables` as they are opened. They stay open within the context."""
    schema = user_schema(job, plan.gate)
    shared = _reading(job, plan.gate, schema)
    with shared.cleanup:
        parts = _open(job, plan, shared, tables)
        with _unchanged(tables), blaming(list(tables.values())):
            yield validate([_tally(*part) for part in parts], schema)


def _open(job: Job, plan: Plan, shared: Reading, tables: Tables) -> list[tuple[Plan, Tables]]:
    """What is counted together: the predictions with their partners, then any reference."""
    gate = plan.gate
    if gate.settings.pair == "position":
        refuse_other_indexes(job.given)
    for role in (role for role in ROLES if role == "predictions" or role in gate.tables):
        tables[role] = open_role(plan, role, job.given.get(role), shared, bare=role in job.bare)
    parts = [(plan, dict(tables))]
    if reference := plan_reference(plan):
        tables["reference"] = open_role(reference, "reference", None, shared)
        parts.append((reference, {"predictions": tables["reference"]}))
    if faults := list(idle_read_keys(gate, tables, job.given)):
        raise gate.tree.error(faults)
    return parts


def _tally(plan: Plan, tables: Tables) -> tuple[Plan, Rows, list[ScopeTally]]:
    plan = replace(plan, gate=with_outputs_named(plan.gate, tables))
    rows = assemble(plan, tables)
    is_warm = load_pandera.cache_info().currsize  # then a thread costs more than it saves
    return plan, rows, count(plan, rows, meanwhile=None if is_warm else load_pandera)


def user_schema(job: Job, gate: Gate) -> Any:
    if job.schema is None and gate.settings.user_schema is None:
        return None
    from quality_gate.validation.user_schema.loading import load_schema

    if job.schema is None:
        return load_schema(gate.settings.user_schema, gate.tree.place(("schema",)).folder)
    return load_schema(job.schema, Path())


@contextmanager
def _unchanged(tables: Tables) -> Iterator[None]:
    """A file that was replaced between two passes explains any other fault, so it comes first."""
    try:
        yield
    finally:
        for table in tables.values():
            table.confirm_unchanged()


def _reading(job: Job, gate: Gate, schema: Any) -> Reading:
    spark = job.spark
    if spark is None and is_spark(job.predictions):
        spark = job.predictions.sparkSession
    reading = Reading(
        options=gate.settings.read, wanted=frozenset(), spark=spark, hashes_all=job.hashes_all
    )
    if schema is None:
        return replace(reading, everything=job.explore)
    from quality_gate.validation.user_schema.loading import reads_everything

    columns = {loosely(str(name)): column for name, column in schema.columns.items()}
    return replace(
        reading,
        wanted=frozenset(columns),
        numbers=frozenset(name for name, each in columns.items() if "float" in str(each.dtype)),
        everything=job.explore or reads_everything(schema),
    )


def _provenance(
    job: Job, gate: Gate | None, tables: Tables, counts: ValidCounts | None = None
) -> Report:
    inputs = []
    for role, table in tables.items():
        entries = [{"role": role, **identity} for identity in table.identity]
        if counts and role in counts.partner_ledgers:
            entries[0] |= counts.partner_ledgers[role]
        inputs += entries
    path = os.fspath(job.source) if isinstance(job.source, str | os.PathLike) else None
    return Report(
        name=gate.name if gate else _declared_name(path),
        config=gate.provenance if gate else {"path": path, "sha256": None},
        inputs=inputs,
        passed_over=[entry for table in tables.values() for entry in table.passed_over],
        meta={key: redact(str(value)) for key, value in (job.meta or {}).items()},
    )


def _declared_name(path: str | None) -> str:
    """A broken config's error belongs under the gate's usual name."""
    if path and os.path.isfile(path):
        with suppress(GateError):
            data = read_config(path)[0].data
            if isinstance(data, dict) and isinstance(data.get("name"), str) and data["name"]:
                return str(data["name"])
    return Path(path or "gate").stem
