"""Which rows are behind a check: those in its window and slice that are wrong in its way."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import narwhals as nw

from quality_gate import roles
from quality_gate.advice.answers import WHOLE_ROW
from quality_gate.advice.codes import numbered
from quality_gate.kinds import KINDS
from quality_gate.metrics import TOP_K, find_metric
from quality_gate.report import Check
from quality_gate.roles import BASELINE, CANDIDATE, TRUTH
from quality_gate.rows.questions import NO, YES, answer
from quality_gate.tables.table import Frame
from quality_gate.validation import ValidCounts
from quality_gate.validation.views import View

# Is it the class's false alarms that count, or its misses? For any other metric, both do.
_IS_ALARM = {"recall": [False], "npv": [False], "coverage": [False]}
_IS_ALARM |= {"precision": [True], "specificity": [True]}

Places = dict[int, set[int]]  # by class; those under -1 are blamed for any class


@dataclass(frozen=True, kw_only=True)
class _Blame:
    """Checks that blame rows in one way."""

    metric: str  # only where it has its own idea of a wrong row
    is_alarm: bool
    is_regression: bool


def blamed_rows(counts: ValidCounts, frame: Frame, checks: list[Check]) -> Frame:
    """Those of the frame of `Answers` that any of these checks blames."""
    tests = []
    for number, view in enumerate(counts.views):
        key, blamed = _blamed(counts, view, checks)
        frame, place = frame.with_columns(key.alias(f"place_{number}")), nw.col(f"place_{number}")
        for blame, places in blamed.items():
            for is_there, question in _questions(counts, blame, place, places):
                tests.append(is_there & _is_wrong(counts, blame, question))
    return frame.filter(nw.any_horizontal(tests, ignore_nulls=True)) if tests else frame.head(0)


def _blamed(
    counts: ValidCounts, view: View, checks: list[Check]
) -> tuple[nw.Expr, dict[_Blame, Places]]:
    """Each row's window and slice as one number, and those that are blamed for each class."""
    plan, groups, wanted = counts.plan, set(view.groups), []
    windows = {plan.window_name(window): window for window, _ in groups if window >= 0}
    for check in checks:
        has_rows = check.window in windows
        if has_rows and tuple(check.slice) == view.scope.by and find_metric(check.metric):
            ends = [end["slice"] for end in (check.lowest, check.highest) if end]
            places = ((windows[check.window], tuple(s.values())) for s in ends or [check.slice])
            wanted += [(check, place) for place in places if place in groups]
    key = nw.col(roles.WINDOW) if plan.windows else nw.lit(0, nw.Int64)
    keys = [window for _, (window, _) in wanted]
    for position, role in enumerate(plan.slice_keys(view.scope) if wanted else ()):
        values = [values[position] for _, (_, values) in wanted]
        numbers = {value: n for n, value in enumerate(set(values))}
        key = key * (len(numbers) + 1) + numbered(counts, role, numbers, otherwise=len(numbers))
        keys = [k * (len(numbers) + 1) + numbers[v] for k, v in zip(keys, values, strict=True)]
    blamed: dict[_Blame, Places] = defaultdict(lambda: defaultdict(set))
    for (check, _), own in zip(wanted, keys, strict=True):
        is_special = check.metric in ("coverage", "accuracy") or check.metric.startswith("top_")
        for is_alarm in _IS_ALARM.get(check.metric, [False, True]):
            blame = _Blame(
                metric=check.metric if is_special else "",
                is_alarm=is_alarm,
                is_regression=KINDS[check.kind].against == BASELINE,
            )
            blamed[blame][counts.labels.code[check.label] if check.label else -1].add(own)
    return key, blamed


def _questions(
    counts: ValidCounts, blame: _Blame, place: nw.Expr, places: Places
) -> Iterator[tuple[nw.Expr, int]]:
    """Each question, with the rows for which a wrong answer to it is blamed."""
    anywhere, size = places.get(-1, set()), counts.labels.classes
    if anywhere and (blame.metric == "accuracy" or not counts.gate.is_multilabel):
        yield place.is_in(list(anywhere)), WHOLE_ROW
        anywhere = set()
    if counts.gate.is_multilabel:
        for n in range(size):
            if own := anywhere | places.get(n, set()):
                is_true = nw.col(answer(TRUTH, n)) == (NO if blame.is_alarm else YES)
                yield place.is_in(list(own)) & is_true, n
    elif keys := [each * size + n for n in places if n >= 0 for each in places[n]]:
        label = nw.col(answer(CANDIDATE if blame.is_alarm else TRUTH, WHOLE_ROW))
        # What is no class is a false alarm of every class.
        is_anywhere = place.is_in(list({key // size for key in keys}))
        is_there = (label < size) & (place * size + label).is_in(keys)
        yield is_there | ((label >= size) & is_anywhere), WHOLE_ROW


def _is_wrong(counts: ValidCounts, blame: _Blame, question: int) -> nw.Expr:
    """To abstain is neither right nor wrong, except for coverage."""

    def is_right(model: str) -> nw.Expr:
        if top := TOP_K.fullmatch(blame.metric):
            return nw.col(roles.true_rank(model)) <= int(top[1])
        if blame.metric == "coverage":
            return nw.col(answer(model, question)) < counts.labels.classes
        return nw.col(answer(model, question)) == nw.col(answer(TRUTH, question))

    found = ~is_right(CANDIDATE)
    if blame.metric != "coverage":
        for word in counts.gate.settings.abstain:
            found &= nw.col(answer(CANDIDATE, question)) != counts.labels.code[word]
    return found & is_right(BASELINE) if blame.is_regression else found
