"""The result of a gate."""

from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from quality_gate.errors import Fault
from quality_gate.report.check import CHECK_KEYS, Check, urgency
from quality_gate.report.outcomes import UNMET, Verdict, count_statuses
from quality_gate.text import counted, listed, printable
from quality_gate.version import __version__

if TYPE_CHECKING:
    import pandas as pd

FORMAT_VERSION = 1
# With `rows`, these add up to `rows_read`.
LEDGER = {
    "rows_unlabelled": "without truth",
    "rows_filtered": "by `where`",
    "rows_outside_windows": "outside the judged windows",
    "rows_blank": "with only empty cells",
    "rows_skipped": "by `skip_footer`",
    "rows_abstained": "where the model abstained",
    "rows_superseded": "superseded as duplicates",
}

Entries = list[dict[str, Any]]


@dataclass(frozen=True, kw_only=True, repr=False)
class Report:
    """Truthy only on a pass. docs/reports.md describes the fields."""

    name: str
    task: str = "multiclass"
    rows_read: int = 0
    rows: int = 0
    rows_unlabelled: int = 0
    rows_filtered: int = 0
    rows_outside_windows: int = 0
    rows_blank: int = 0
    rows_skipped: int = 0
    rows_abstained: int = 0
    rows_superseded: int = 0
    passed_over: Entries = field(default_factory=list)  # name, reason
    checks: list[Check] = field(default_factory=list)
    faults: list[Fault] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    waivers: Entries = field(default_factory=list)  # check, limit, until, reason, state, file, line
    confidence: float | None = None
    classes: list[str] = field(default_factory=list)
    confusion: list[tuple[str, str | None, float]] = field(default_factory=list)
    class_counts: Entries = field(default_factory=list)  # class, tp, fp, fn, tn; for multi-label
    changes: Entries = field(default_factory=list)  # class, rows, fixed, broken
    calibration: Entries = field(default_factory=list)  # low, high, rows, score, outcome
    slices: Entries = field(default_factory=list)
    cutoffs: Entries = field(default_factory=list)
    findings: Entries = field(default_factory=list)  # slice, rows, misses, expected, p, entry
    windows: Entries = field(default_factory=list)
    reference: dict[str, Any] | None = None  # name, rows
    earlier: list[Check] = field(default_factory=list)
    as_of: str | None = None
    time: str = field(default_factory=lambda: datetime.now(UTC).isoformat())
    version: str = __version__
    config: dict[str, Any] = field(default_factory=dict)  # path, sha256, extends, set, effective
    inputs: Entries = field(default_factory=list)
    meta: dict[str, str] = field(default_factory=dict)

    @property
    def errors(self) -> list[str]:
        return [str(fault) for fault in self.faults]

    @property
    def verdict(self) -> Verdict:
        if self.faults or not self.checks:
            return Verdict.ERROR
        return Verdict.worst(check.status for check in self.checks)

    @property
    def exit_code(self) -> int:
        return self.verdict.exit_code

    @property
    def summary(self) -> str:
        if self.faults:
            return f"no judgement, {counted(len(self.faults), 'error')}"
        statuses = count_statuses(check.status for check in self.checks)
        return f"{counted(len(self.checks), 'check')} on {counted(self.rows)}: {statuses}"

    @property
    def left_out(self) -> str:
        """The ledger in one line, or nothing if every row and file was scored."""
        rows = {cause: getattr(self, key) for key, cause in LEDGER.items()}
        parts = [f"{counted(count)} {cause}" for cause, count in rows.items() if count]
        if names := [entry["name"] for entry in self.passed_over]:
            parts.append(f"passed over {listed(names, 3)}")
        return f"Left out: {', '.join(parts)}." if parts else ""

    @property
    def bounds_note(self) -> str:
        return f"Each bound is one-sided, at {(self.confidence or 0) * 100:g}% confidence."

    def worst_first(self) -> list[Check]:
        """By status; then the whole table, its classes, the slices; then by margin."""
        return sorted(self.checks, key=urgency)

    def unmet(self) -> list[Check]:
        """The checks that neither passed nor were skipped, worst first."""
        return sorted((check for check in self.checks if check.status in UNMET), key=urgency)

    def assert_passed(self) -> None:
        __tracebackhide__ = True  # pytest shows the caller's line instead
        if not self:
            blocking = [check for check in self.unmet() if check.status.blocks]
            lines = [f"{check.status.upper()}  {check} [{check.id}]" for check in blocking[:20]]
            raise AssertionError("\n".join(map(printable, [str(self), *self.errors, *lines])))

    def to_pandas(self) -> "pd.DataFrame":
        """One row for each check."""
        import pandas as pd

        return pd.DataFrame([check.to_dict() for check in self.checks], columns=list(CHECK_KEYS))

    def to_dict(self) -> dict[str, Any]:
        """The JSON report."""
        head = {"format_version": FORMAT_VERSION, "name": self.name, "verdict": str(self.verdict)}
        names = ["errors" if item.name == "faults" else item.name for item in fields(Report)]
        data = head | {name: getattr(self, name) for name in names}
        data["checks"] = [check.to_dict() for check in self.checks]
        data["earlier"] = [check.to_dict() for check in self.earlier]
        data["confusion"] = [
            {"truth": truth, "prediction": prediction, "rows": rows}
            for truth, prediction, rows in self.confusion
        ]
        return data

    def __bool__(self) -> bool:
        return self.verdict is Verdict.PASS

    def __repr__(self) -> str:
        return f"{self.verdict.upper()}  {self.name}: {self.summary}"
