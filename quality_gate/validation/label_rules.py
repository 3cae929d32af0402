"""The pandera schema of the label columns. A check on the distinct values is one on every row."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import pandas as pd
import pandera.pandas as pa
import polars as pl

from quality_gate import roles
from quality_gate.rows.labels import LOOKS, MISSING, joining_advice, recased
from quality_gate.rows.score_rules import AS_MISSES
from quality_gate.text import listed, loosely, nearest
from quality_gate.validation.contract import IN_CLASSES, NOT_NULLABLE, failures, label_column
from quality_gate.validation.spelling import Breach, Counted, Portion, deciding_columns

NO_HEADER, ONE_LABEL, ONE_CASE = "no_header", "one_label", "one_case"
NO_ABSTENTION, LIKE_THE_TRUTH = "notin(abstain)", "like_the_truth"
# What is wrong when a check fails. A label is blamed for the first only.
_PROBLEMS = {
    NO_HEADER: "holds a column's name",
    ONE_LABEL: "holds lists of labels",
    ONE_CASE: f"differs from another label only in {LOOKS}",
    NO_ABSTENTION: "is listed in `abstain`",
    NOT_NULLABLE: "is missing",
    LIKE_THE_TRUTH: "is unlike every true label",
    IN_CLASSES: "is not in `classes`",
}
_USUAL_HEADERS = {"y_true", "y_pred", "label", "labels", "prediction", "predictions"}
_LIST = re.compile(r"""[\[({]\s*['"].*['"],?\s*[\])}]|\[[0-9., ]*\]""")
_FRACTION = re.compile(r"-?[0-9]*[.,][0-9]+([eE][+-]?[0-9]+)?")


@dataclass(frozen=True, kw_only=True)
class _Context:
    """What the labels are checked against."""

    classes: set[str]
    is_complete: bool  # there can be no other class
    trusted: set[str]  # beyond suspicion, since the config or the judged windows have them
    truths: set[str]


def label_breaches(table: Counted, of_truth: Portion, of_models: Portion) -> Iterator[Breach]:
    portions = {roles.TRUTH: of_truth} | dict.fromkeys(table.plan.gate.outputs, of_models)
    # A model without a column of labels chose among valid classes.
    read = [role for role in portions if role in table.rows.fields and len(portions[role].cells)]
    counts = {role: portions[role].label_rows[role] for role in read}
    if not counts:
        return
    context, longest = _context(table, of_models), max(map(len, counts.values()))
    schema = pa.DataFrameSchema({role: _column(table, role, context) for role in counts})
    values = {role: [label or None for label in labels] for role, labels in counts.items()}
    padded = {role: each + each[:1] * (longest - len(each)) for role, each in values.items()}
    found = failures(schema, pd.DataFrame(padded, dtype=object))
    for role, rows in counts.items() if found else ():
        labels = sorted(rows, key=lambda label: (-rows[label], label))
        for check, problem in _PROBLEMS.items():
            failing = {v if isinstance(v, str) else MISSING for v in found.get((role, check), ())}
            blamed = [label for label in labels if label in failing]
            labels = [label for label in labels if label not in failing]
            if blamed:
                advice = _advice(table, role, check, blamed[-1], context)
                yield _breach(table, portions[role], role, blamed, problem, advice)


def word_advice(table: Counted, role: str) -> str:
    words = table.missing_words(role)
    return f" If {words} is a class, list it in `classes`." if words else ""


def _context(table: Counted, portion: Portion) -> _Context:
    gate, deciding = table.plan.gate, deciding_columns(table.plan)
    named = {table.twins.get(name, name) for name in table.reader.named}
    classes, trusted = table.binding.labels(*deciding), named | set(gate.settings.abstain)
    is_complete = bool(gate.settings.classes)
    if portion is not table.binding:  # earlier windows cannot add a class that has no score
        trusted |= classes
        classes |= named
        is_complete |= bool(table.rows.scored_classes) and len(classes) > 1
        classes |= set() if is_complete else portion.labels(*deciding)
    return _Context(
        classes=set(gate.settings.classes or classes),
        is_complete=is_complete,
        trusted=trusted,
        truths=table.whole.labels(roles.TRUTH),
    )


def _column(table: Counted, role: str, context: _Context) -> pa.Column:
    settings, is_truth = table.plan.gate.settings, role == roles.TRUTH
    is_strict = is_truth or settings.invalid_predictions == "error"
    others = recased(table.whole.labels(role), context.classes)

    def unless(is_faulty: Callable[[str], bool], name: str) -> pa.Check:
        def holds(label: str) -> bool:
            return label in context.trusted or not is_faulty(label)

        return pa.Check(holds, element_wise=True, error=name)

    checks = [
        unless(_header_test(table, role), NO_HEADER),
        unless(lambda label: label in others, ONE_CASE),
    ]
    if is_strict:
        checks.append(unless(lambda label: _is_list(label, context.truths), ONE_LABEL))
    if is_truth and settings.abstain:
        checks.append(pa.Check.notin(settings.abstain, error=NO_ABSTENTION))
    if not is_truth and context.truths and not others:
        checks += _likeness(table.whole.labels(role), context, settings.abstain)
    allowed = [*context.classes, *settings.abstain] if context.is_complete and is_strict else None
    return label_column(allowed, nullable=is_truth or not is_strict, checks=checks)


def _header_test(table: Counted, role: str) -> Callable[[str], bool]:
    rows, other = table.rows, roles.CANDIDATE if role == roles.TRUTH else roles.TRUTH
    names = {name for field in rows.fields.values() for name in field.names.values()}
    headers = _USUAL_HEADERS if rows.side_of(role).table.is_unnamed else set(map(loosely, names))
    other_side = table.whole.label_rows.get(other, {})
    # Two tables' headers may have met in a join.
    allowed = other in rows.fields and loosely(rows.name_of(other)) == loosely(rows.name_of(role))

    def is_header(label: str) -> bool:
        """A column called `spam` may well hold the class spam; then the other side has it too."""
        is_name = loosely(label) in headers and not label.isdecimal()
        return is_name and other_side.get(label, 0) <= allowed

    return is_header


def _is_list(label: str, truths: set[str]) -> bool:
    parts = re.split("[,;|]", label)
    has_classes = len(parts) > 1 and truths.issuperset(part.strip() for part in parts)
    return has_classes or bool(_LIST.fullmatch(label))


def _likeness(predicted: set[str], context: _Context, abstentions: list[str]) -> list[pa.Check]:
    """Predictions that are scores, or other names of the classes, are no misses."""
    if context.truths.isdisjoint(predicted):
        allowed = [*context.truths, *abstentions]
        return [pa.Check.isin(allowed, error=LIKE_THE_TRUTH, ignore_na=False)]
    if not context.truths <= {"0", "1"}:
        return []
    # Some of a forest's scores are exactly 0 or 1.
    fractions = [label for label in predicted - context.trusted if _FRACTION.fullmatch(label)]
    return [pa.Check.notin(fractions, error=LIKE_THE_TRUTH)] if len(fractions) > 10 else []


def _breach(
    table: Counted, portion: Portion, role: str, labels: list[str], problem: str, advice: str
) -> Breach:
    is_blamed = pl.col(role).is_in(labels)
    values = table.missing_words(role) if labels == [MISSING] else listed(labels)
    examples = "; ".join(filter(None, [values, table.places(role, portion.frame, is_blamed)]))
    rows = sum(portion.label_rows[role][label] for label in labels)
    windows = frozenset(portion.cells.filter(is_blamed)[roles.WINDOW])
    return Breach(fault=table.fault(role, problem, rows, examples, advice), windows=windows)


def _advice(table: Counted, role: str, check: str, label: str, context: _Context) -> str:
    if check == ONE_CASE:
        return joining_advice(label, recased([label], context.classes)[label])
    if check == IN_CLASSES:
        or_misses = "" if role == roles.TRUTH else f", or {AS_MISSES}"
        return (
            f"Add it there, or map it with `aliases`{or_misses}.{nearest(label, context.classes)}"
        )
    return {
        NO_HEADER: "A header is among the rows: remove it, or give the files one by one. "
        "If it is a class, list it in `classes`.",
        ONE_LABEL: "For several to a row, set `task: multilabel`. If these are classes, "
        "list them in `classes`.",
        NO_ABSTENTION: "Only a model can abstain.",
        NOT_NULLABLE: f"Fill them in, or {AS_MISSES}.{word_advice(table, role)}",
        LIKE_THE_TRUTH: f"The truth has {listed(sorted(context.truths))}. For scores, set "
        "`columns.score`; for other names of the classes, `aliases`.",
    }[check]
