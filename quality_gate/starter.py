"""`init`: a starting config, measured on a table of predictions."""

import os
import re
import textwrap
from math import ceil, floor
from pathlib import Path
from typing import Any

import yaml

from quality_gate.config import load
from quality_gate.config.models import Read
from quality_gate.errors import GateError
from quality_gate.report import Report
from quality_gate.tables import open_table
from quality_gate.tables.table import Reading, Table
from quality_gate.tally import count
from quality_gate.text import listed, loosely, redact, visible
from quality_gate.verdict import judge

USUAL_NAMES = {
    "truth": "(y_?)?(true|truth|test)|y|obs(erved)?|labels?|gold|targets?|actuals?|ground_?truth|expected|reference"
    "|class|outcome|label_value|(true|actual|gold)_.+|.+_(true|truth|target|actual)",
    "prediction": "(y_?)?(preds?|predicted|predictions?|hat)|(pred|predicted|prediction)_.+"
    "|.+_(pred|predicted|prediction)",
    "score": "((y|pred|y_pred|predicted|prediction)_)?(scores?|prob|proba|probability)|p",
    "id": "id|uid|uuid|.+_id",
}
# Where several names fit, these win; they also tell the separator and the header's line.
_PLAINEST = {"truth": "y_true", "prediction": "y_pred", "score": "score", "id": "id"}
_COMMON = frozenset(
    [*_PLAINEST.values(), "label", "prediction", "obs", "pred", "gold", "target", "actual", "predicted"]
)
MAX_NAMED_FLOORS = 30


def draft(source: str, output: str, chosen: dict[str, str], settings: dict[str, Any]) -> str:
    """`chosen` has the columns that the user named; `settings` has classes, positive and cutoff."""
    reading = Reading(Read(), _COMMON | set(map(loosely, chosen.values())), everything=True)
    with reading.cleanup:
        table = open_table(source, Path(), reading)
        columns, optional = _columns(table, chosen, has_cutoff="cutoff" in settings)
        config = {"columns": columns, **settings}
        if "score" in columns:
            config.setdefault("positive", "1")
        report, doubts = _trial(table, config), []
        if any("counts as missing" in note for note in report.notes) and "classes" not in settings:
            raise GateError(
                f"{table.name}: the truth has words such as NA or None, which may be a class or a missing label. "
                "Settle it by listing the classes: --classes a,b,c."
            )
        if len(report.classes) < 2 or any(check.value is None for check in report.checks):
            raise GateError(
                f"{table.name}: floors need two classes or more, each with rows; it has {listed(report.classes)}."
            )
        for role, name in optional.items():
            extra = {"columns": {**config["columns"], role: name}}
            if role == "score":
                positive = next((c for c in report.classes if c.lower() in ("1", "true", "yes")), None)
                extra |= {} if "positive" in config or not positive else {"positive": positive}  # type: ignore[dict-item]
            try:
                report = _trial(table, config | extra)
                config |= extra
            except GateError as error:
                if role in chosen:
                    raise
                doubts.append(f"{name} is not used as the {role}. {error.errors[0]}")
    return _text(_relative(source, output), config, report, doubts)


def _columns(table: Table, chosen: dict[str, str], *, has_cutoff: bool) -> tuple[dict[str, str], dict[str, str]]:
    """The columns that the gate needs, and those that it can use if they turn out to be sound."""
    names, found = table.parts[0].columns, dict(chosen)
    candidates: dict[str, list[str]] = {}
    for role in ("score", "id", "prediction", "truth"):  # y_pred_proba is a score, and pred_target a prediction
        taken = {*found.values(), *(name for each in candidates.values() for name in each)}
        fits = [
            n
            for n in names
            if n not in taken and re.fullmatch(USUAL_NAMES[role], re.sub(r"\W+", "_", loosely(n)).strip("_"))
        ]
        candidates[role] = fits
        plainest = [n for n in fits if loosely(n) == _PLAINEST[role]] or [n for n in fits if loosely(n) in _COMMON]
        if role not in found and len(best := plainest or fits) == 1:
            found[role] = best[0]
    needed, faults = ["truth", "score" if has_cutoff else "prediction"], []
    for role in (role for role in needed if role not in found):
        unsure = (
            f"could be {listed(candidates[role], 10)}"
            if candidates[role]
            else f"is not among {listed(names, 20)} by any usual name"
        )
        cut = (
            f" To cut the scores in {found['score']!r} instead, give --cutoff."
            if role == "prediction" and "score" in found
            else ""
        )
        faults.append(f"{table.name}: the {role} column {unsure}. Name it with --{role}-column.{cut}")
    if faults:
        raise GateError(*faults)
    optional = [role for role in ("id", "score") if role in found and role not in needed]
    return {role: found[role] for role in needed}, {role: found[role] for role in optional}


def _trial(table: Table, config: dict[str, Any]) -> Report:
    floors = dict.fromkeys(["balanced_accuracy", "recall", *["roc_auc"] * ("score" in config["columns"])], 0)
    gate = load(config | {"thresholds": floors, "invalid_predictions": "wrong", "max_unlabelled": 1})
    report = Report("init")
    judge(gate, count(gate, {"predictions": table}, None), None, report)
    return report


def _relative(source: str, output: str) -> str | None:
    """The table's path as the config must give it, unless that cannot or must not be stored."""
    if source == "-" or source.startswith("/dev/") or redact(source) != source:
        return None
    return source if "://" in source else Path(os.path.relpath(source, Path(output).parent)).as_posix()


def _text(source: str | None, config: dict[str, Any], report: Report, doubts: list[str]) -> str:
    lines = ["# Each floor is this table's one-sided 95% lower bound, rounded down. Raise it to what you need."]
    lines += [f"predictions: {_scalar(source)}"] if source else []
    lines += ["columns:", *(f"  {role}: {_scalar(name)}" for role, name in config["columns"].items())]
    lines += [f"  # {line}" for doubt in doubts for line in textwrap.wrap(visible(doubt), 100)]
    lines += [f"classes: [{', '.join(map(_scalar, report.classes))}]  # any other label is refused"]
    lines += [f"{key}: {_scalar(config[key])}" for key in ("positive", "cutoff") if key in config]
    classes = set(report.classes)
    if invalid := sum(rows for _, prediction, rows in report.confusion if prediction not in classes):
        lines.append(f"invalid_predictions: wrong  # {invalid:,} predictions are missing or no class; each is a miss")
    if blank := report.rows_unlabelled:
        share = ceil(1000 * blank / (blank + report.rows)) / 1000
        lines.append(f"max_unlabelled: {share}  # {blank:,} rows have no truth, and are left out")
    overall, *recalls = (check for check in report.checks if check.lower is not None)
    lines += [
        "",
        "thresholds:",
        f"  balanced_accuracy: {_down(overall.lower)}  # measured: {overall.value:.4f}",
        "  recall:",
    ]
    floors = [(_scalar(check.label or ""), check) for check in recalls]
    if len(floors) > MAX_NAMED_FLOORS:
        *floors, (_, rest) = sorted(floors, key=lambda pair: pair[1].lower or 0)[: MAX_NAMED_FLOORS // 3]
        floors.append(('"*"', rest))
    lines += [f"    {key}: {_down(c.lower)}  # measured: {c.value:.4f} ({c.hits:,} of {c.rows:,})" for key, c in floors]
    for check in report.checks:
        if check.metric == "roc_auc":
            lines += [
                "",
                "warn:  # never blocks",
                f"  roc_auc: {_down(max((check.value or 0) - 0.01, 0))}  # measured: {check.value:.4f}",
            ]
    return "\n".join(lines) + "\n"


def _down(value: float | None) -> float:
    return floor((value or 0) * 1000) / 1000


def _scalar(text: str) -> str:
    if re.fullmatch(r"[\w.][\w./-]*", text, re.ASCII):
        return text
    return yaml.safe_dump(text, default_style='"', allow_unicode=True, width=10**9).strip()
