"""The Python interface."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from typing import TYPE_CHECKING, Any

from quality_gate import job as jobs
from quality_gate.config import Config
from quality_gate.errors import GateError
from quality_gate.job import Job as Job
from quality_gate.job.configs import LoadedConfig, load_alone
from quality_gate.report import Report

if TYPE_CHECKING:
    import pandas as pd
    import pandera.pandas as pa


@dataclass(frozen=True, kw_only=True, repr=False)
class GateReport(Report):
    """A Report that can also write itself, and fetch the rows behind it."""

    # What `misses` runs again. It holds the tables, so it is kept only where there may be misses.
    _job: Job | None = field(default=None, compare=False)

    def write(self, path: str | os.PathLike[str]) -> None:
        """In the format that the name implies: .json, .xml, .md, .html or .prom."""
        from quality_gate.reports.files import write_report

        write_report(self, os.fspath(path))

    def misses(self) -> "pd.DataFrame":
        """The wrong rows behind the checks that did not pass. Reads the tables again."""
        import pandas as pd

        if not self.unmet():
            return pd.DataFrame(columns=["truth", "prediction"])
        if self._job is None:
            raise GateError("This copy of the report has no tables. Run the gate again.")
        again, misses = jobs.run(self._job, with_misses=True)
        if misses is None:
            raise GateError(*again.faults)
        if _fingerprint(again) != _fingerprint(self):
            raise GateError("The config or the tables have changed since. Run the gate again.")
        return pd.DataFrame({column.name: column.to_numpy() for column in misses})

    def _repr_html_(self) -> str:
        from quality_gate.reports.html import embedded

        return embedded(self)

    def __getstate__(self) -> dict[str, Any]:
        """A pickle has no rows, so it can give misses only where all the tables are paths."""
        return vars(self) | {"_job": self._job and _portable(self._job)}


def check(
    config: Config | LoadedConfig,
    predictions: Any = None,
    *,
    truth: Any = None,
    baseline: Any = None,
    schema: Any = None,
    spark: Any = None,
    meta: Mapping[str, object] | None = None,
    no_baseline: bool = False,
    explore: bool = False,
) -> GateReport:
    """Judge a table of predictions. Raises GateError where no judgement is possible.

    `config` is a path, a mapping or what `load_config` gave. Each table is a path, a list of paths,
    a data frame or an array, and takes the place of the config's own; so does `schema`. `spark` is
    a session to read tables and Parquet paths with.
    """
    job = Job(
        config=config,
        predictions=predictions,
        truth=truth,
        baseline=baseline,
        schema=schema,
        spark=spark,
        meta=meta,
        no_baseline=no_baseline,
        explore=explore,
    )
    return _judged(job)


def audit(
    config: Config | LoadedConfig,
    predictions: Any = None,
    *,
    as_of: str | datetime | None = None,
    truth: Any = None,
    baseline: Any = None,
    schema: Any = None,
    spark: Any = None,
    meta: Mapping[str, object] | None = None,
    no_baseline: bool = False,
) -> GateReport:
    """Like `check`, for the windows that were complete at `as_of` (default: now)."""
    job = Job(
        config=config,
        predictions=predictions,
        truth=truth,
        baseline=baseline,
        schema=schema,
        spark=spark,
        meta=meta,
        no_baseline=no_baseline,
        is_audit=True,
        as_of=as_of,
    )
    return _judged(job)


def load_config(config: Config) -> LoadedConfig:
    """Read and validate a config once, for many calls of `check` or `audit`."""
    return LoadedConfig(config)


def table_schema(config: Config | LoadedConfig) -> "pa.DataFrameSchema":
    """The pandera schema that a gate implies for the rows of its predictions."""
    from quality_gate.validation.table_schema import implied_schema

    return implied_schema(
        config.first_valid if isinstance(config, LoadedConfig) else load_alone(config)
    )


def run(job: Job) -> Report:
    """Faults end up in the report, and are not raised."""
    return jobs.run(job)[0]


def validate(job: Job) -> int | None:
    """Raises for any fault in the config or the table. Returns the rows, if there is a table."""
    if job.predictions is None:
        gate = load_alone(job.source, job.changes, no_baseline=job.no_baseline)
        if not gate.location("predictions").is_named:
            jobs.user_schema(job, gate)
            return None
    return jobs.count_valid_rows(job)


def _judged(job: Job) -> GateReport:
    report = run(job)
    if report.faults:
        raise GateError(*report.faults)
    again = replace(job, explore=False, as_of=report.as_of) if report.unmet() else None
    values = {item.name: getattr(report, item.name) for item in fields(Report)}
    return GateReport(**values, _job=again)


def _fingerprint(report: Report) -> list[Any]:
    """A frame has no hash, but its counts tell. Sums of floats may differ in their last digits."""
    checks = [(c.id, c.rows, c.hits, f"{c.value or 0:.9g}") for c in report.checks]
    confusion = {(truth, said): f"{rows:.9g}" for truth, said, rows in report.confusion}
    return [report.config, report.inputs, report.rows_read, checks, confusion]


def _portable(job: Job) -> Job | None:
    """The job, if it consists of text and paths."""
    own_schema = job.source.get("schema") if isinstance(job.source, Mapping) else None
    given = [*job.given.values(), job.schema, own_schema, job.spark]
    items = (item for each in given for item in (each if isinstance(each, list) else [each]))
    if job.bare or not all(isinstance(item, str | os.PathLike | None) for item in items):
        return None
    config = dict(job.source) if isinstance(job.source, Mapping) else job.source
    return replace(job, config=config, meta=None)
