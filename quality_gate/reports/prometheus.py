"""The Prometheus text format, for node_exporter's textfile collector or a Pushgateway."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime

from quality_gate.report import LEDGER, Report, Status, Verdict
from quality_gate.report.check import slice_name
from quality_gate.text import printable

MAX_CHECKS = 2_000  # for each gate, the worst first: every check makes several series
DAY = 86_400  # seconds
HELP = {
    "verdict": "1 for the run's verdict, 0 for the others.",
    "waiver_end_timestamp_seconds": "When a waiver stops holding.",
    "exit_code": "0 pass, 1 fail, 2 error, 3 inconclusive.",
    "last_run_timestamp_seconds": "When the gate ran.",
    "rows_read": "Rows that the predictions hold: those scored and those left out.",
    "rows": "Rows that were scored.",
    "rows_left_out": "Rows that were not scored, by cause.",
    "files_passed_over": "Files under a folder or glob that were not read.",
    "checks": "Checks with each status.",
    "meta_info": "A value given with --meta.",
    "check_ok": "0 for a check that fails or is inconclusive.",
    "check_value": "The measured value; absent where it is undefined.",
    "check_lower": "The value's one-sided lower confidence bound.",
    "check_upper": "The value's one-sided upper confidence bound.",
    "check_limit": "The limit, on the scale of the value.",
}

Sample = tuple[str, dict[str, str], float | None]  # a gauge, its labels and its value


def render(reports: list[Report]) -> str:
    gauges: dict[str, dict[str, float]] = {name: {} for name in HELP}
    for report in reports:
        for name, labels, value in (*_of_run(report), *_of_checks(report)):
            if value is not None:
                pairs = {"gate": report.name, **labels}.items()
                gauges[name][",".join(f'{key}="{_escaped(text)}"' for key, text in pairs)] = value
    lines = []
    for name, series in gauges.items():
        if series:
            gauge = f"quality_gate_{name}"
            lines += [f"# HELP {gauge} {HELP[name]}\n", f"# TYPE {gauge} gauge\n"]
            lines += [f"{gauge}{{{pairs}}} {value!r}\n" for pairs, value in series.items()]
    return "".join(lines)


def _of_run(report: Report) -> Iterator[Sample]:
    outcome = report.verdict
    for verdict in Verdict:
        yield "verdict", {"verdict": verdict}, int(verdict == outcome)
    for waiver in report.waivers:
        labels = {key: str(waiver[key]) for key in ("state", "limit", "until", "reason")}
        last_day = datetime.fromisoformat(labels["until"]).replace(tzinfo=UTC)
        end = int(last_day.timestamp()) + DAY
        yield "waiver_end_timestamp_seconds", {"id": waiver["check"], **labels}, end
    yield "exit_code", {}, outcome.exit_code
    yield "last_run_timestamp_seconds", {}, int(datetime.fromisoformat(report.time).timestamp())
    yield "rows_read", {}, report.rows_read
    yield "rows", {}, report.rows
    for key in LEDGER:
        yield "rows_left_out", {"cause": key.removeprefix("rows_")}, getattr(report, key)
    yield "files_passed_over", {}, len(report.passed_over)
    found = Counter(check.status for check in report.checks)
    for status in Status:
        yield "checks", {"status": status}, found[status]
    for key, value in report.meta.items():
        yield "meta_info", {"key": key, "value": value}, 1


def _of_checks(report: Report) -> Iterator[Sample]:
    # Counting windows back from the newest keeps a series the same from run to run.
    ago = {window["window"]: str(n) for n, window in enumerate(reversed(report.windows))}
    for check in report.worst_first()[:MAX_CHECKS]:
        labels = {
            "id": check.rule_id,
            "kind": check.kind,
            "metric": check.metric,
            "class": check.label or "",
            "slice": slice_name(check.slice),
        }
        if check.window:
            labels["windows_ago"] = ago[check.window]
        yield "check_ok", labels, int(not check.status.blocks)
        yield "check_value", labels, check.value
        yield "check_lower", labels, check.lower
        yield "check_upper", labels, check.upper
        yield "check_limit", labels, check.edge


def _escaped(text: str) -> str:
    lines = (printable(line).replace("\\", r"\\").replace('"', r"\"") for line in text.split("\n"))
    return r"\n".join(lines)
