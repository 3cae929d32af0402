"""Trial runs of a draft, which measure the model and show what else the config needs."""

from copy import deepcopy
from math import ceil
from statistics import fmean
from typing import Any

from quality_gate.api import Job, run
from quality_gate.errors import GateError, refusal
from quality_gate.kinds import KINDS_BY_KEY
from quality_gate.report import Report
from quality_gate.starter.draft import Draft
from quality_gate.text import counted, listed, quoted

Tables = dict[str, Any]  # by role

# The user's own rules have no say in the measuring.
_RULES = {"extends", "slices", "waivers", "judge", "baseline", *KINDS_BY_KEY}
_CLEAR_LEAD = 0.3  # of the way from chance to perfect; it excuses a table too small for proof
_PERFECT_BY_LUCK = 20  # rows


def measure(draft: Draft, tables: Tables, depth: int) -> Report:
    """A report with a check for each floor. Extras that the table cannot bear are withdrawn."""
    report = _trial(draft, tables, depth)
    for doubt, keys in draft.extras.items():
        if report.faults:
            without = deepcopy(draft)
            without.withdraw(keys)
            retried = _trial(without, tables, depth)
            if cured := [error for error in report.errors if error not in retried.errors]:
                draft.withdraw(keys)
                draft.notes.append(f"{doubt} {cured[0]}")
                report = retried
    if report.faults:
        raise GateError(*report.faults)
    return report


def refuse_chance(draft: Draft, report: Report, source: str) -> None:
    """A model that is no better than chance is nearly always a mix-up."""

    def values(metric: str) -> list[float]:
        return [c.value for c in report.checks if c.metric == metric and c.value is not None]

    shares = values("recall")
    if shares and values("specificity"):  # multi-label: each class has a yes and a no
        shares = [fmean(shares), fmean(values("specificity"))]
    if len(shares) < 2:
        problem = "floors need two classes or more, each with rows"
        raise refusal(source, f"{problem}; it has {listed(report.classes)}")
    value, chance = fmean(shares), 1 / len(shares)
    lower = next(check.lower for check in report.checks if check.metric == "balanced_accuracy")
    if (value - report.rows**-0.5 if lower is None else lower) > chance:
        return
    if value < chance + _CLEAR_LEAD * (1 - chance):
        problem = (
            f"the model is no better than chance: its balanced accuracy is {value:.4f} on "
            f"{counted(report.rows)}, where guessing gives {chance:.4f}. No gate was written"
        )
        advice = (
            "This is nearly always a mix-up: classes in another order (--classes), the wrong "
            "--positive, the wrong column, or rows that do not belong together (--pair)."
        )
        raise refusal(source, problem, " ".join([advice, *report.notes]))
    draft.notes.append("With so few rows, chance would meet these floors. Raise them.")


def refuse_copies(draft: Draft, report: Report, source: str) -> None:
    """A column that was chosen for its values alone may just repeat the other."""
    is_perfect = all(check.value == 1 for check in report.checks if check.metric == "accuracy")
    for role in sorted(draft.guesses & {"truth", "prediction"}):
        if is_perfect and report.rows > _PERFECT_BY_LUCK:
            column = quoted(draft.get(f"columns.{role}"))
            problem = f"with {column} as the {role}, every row is right, so it may be a copy"
            raise refusal(source, problem, f"Name the {role} with --{role}-column.")


def allow_what_is_there(draft: Draft, report: Report) -> None:
    """Concludes the classes, and the keys without which this table would be refused."""
    draft.conclude("classes", report.classes, "any other label is refused")
    known = {*report.classes, *draft.asked.abstain}
    if invalid := sum(rows for _, said, rows in report.confusion if said not in known):
        reason = f"{invalid:,.0f} predictions are missing or no class; each is a miss"
        draft.conclude("invalid_predictions", "wrong", reason)
    if blank := report.rows_unlabelled:
        share = ceil(1000 * blank / (blank + report.rows)) / 1000
        draft.conclude("max_unlabelled", share, f"{counted(blank)} without truth, left out")


def confirm(draft: Draft, tables: Tables, measured: Report, source: str) -> None:
    """Raises unless the table passes. Passes on what looked like a mix-up in the measuring."""
    report = run(Job(config=draft.config, **tables))
    if report.faults and not draft.get("invalid_predictions"):
        # Lists of labels, and rows of zeros, leave no trace of such predictions in a report.
        draft.conclude("invalid_predictions", "wrong", "some predictions are missing or no class")
        report = run(Job(config=draft.config, **tables))
    if not report:
        blocking = [str(check) for check in report.worst_first() if check.status.blocks]
        problem = "No gate was written, since the table would not pass it"
        raise GateError(problem, *report.faults, *blocking[:5])
    mixups = [note for note in measured.notes if note not in report.notes]
    if mixups and "classes" in draft.guesses:
        problem = f"the scores may not be in the order {listed(report.classes)}"
        raise refusal(source, problem, " ".join(["Give their order with --classes.", *mixups]))
    draft.notes.extend(mixups)


def _trial(draft: Draft, tables: Tables, depth: int) -> Report:
    metrics = ["balanced_accuracy", "accuracy", "recall"]
    if draft.get("task") == "multilabel":
        metrics += ["macro_f1", "precision", "specificity"]
    elif (draft.get("columns.ranking") and depth > 1) or (draft.get("columns.score") and depth > 5):
        metrics.append(f"top_{min(depth, 5)}_accuracy")
    if draft.get("columns.score"):
        metrics.append("roc_auc")
    if draft.asked.abstain:
        metrics.append("coverage")
    config = {key: value for key, value in draft.config.items() if key not in _RULES}
    if "truth" not in tables and draft.get("baseline"):
        config.pop("pair", None)
    config["columns"] = {k: v for k, v in config["columns"].items() if "baseline" not in k}
    # It never has enough rows, since only a report that does not pass looks for mix-ups.
    config |= {"thresholds": dict.fromkeys(metrics, 0), "max_unlabelled": 1, "min_rows": 10**15}
    return run(Job(config={"invalid_predictions": "wrong"} | config, **tables))
