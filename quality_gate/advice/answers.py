"""Single rows' answers: what they are, how sure the model was, and how to show them."""

from dataclasses import dataclass

import narwhals as nw
import polars as pl

from quality_gate import roles
from quality_gate.advice.codes import label_code
from quality_gate.roles import CANDIDATE, TRUTH
from quality_gate.rows.questions import NO, YES, answer, of_row
from quality_gate.rows.scores import THE_OTHER_CLASS
from quality_gate.tables.engines.queries import collect
from quality_gate.tables.engines.values import flag
from quality_gate.tables.table import Frame
from quality_gate.validation import ValidCounts

WHOLE_ROW = -1  # the one question of a task with one class to a row
_HEADINGS = {TRUTH: "truth", CANDIDATE: "prediction", roles.BASELINE: "baseline"}


@dataclass(frozen=True, kw_only=True)
class Answers:
    """`frame` has the labelled rows, with a column `answer(role, question)` for each of them."""

    frame: Frame
    shown: dict[str, nw.Expr]  # by heading
    order: list[str]


def read_answers(counts: ValidCounts) -> Answers:
    gate, rows, labels = counts.gate, counts.rows, counts.labels
    answering = [TRUTH, *filter(gate.predicts, gate.outputs)]
    if gate.is_multilabel:
        whole = {answer(role, WHOLE_ROW): nw.col(of_row(role)) for role in answering}
        frame = rows.frame.with_columns(**whole).filter(nw.col(of_row(TRUTH)) == YES)
        questions = dict.fromkeys(range(labels.classes), (NO, YES))
        shown = {_HEADINGS[role]: _label_list(role, rows.classes) for role in answering}
    else:
        whole = {answer(role, WHOLE_ROW): label_code(counts, role) for role in answering}
        frame = rows.frame.with_columns(**whole)
        frame = frame.filter(nw.col(answer(TRUTH, WHOLE_ROW)) < labels.classes)
        questions = {}  # those that one score answers, with the codes of no and yes
        if gate.has_lone_score:
            sides = (THE_OTHER_CLASS, gate.settings.positive or "")
            questions[WHOLE_ROW] = labels.code[sides[0]], labels.code[sides[1]]
        shown = {_HEADINGS[role]: nw.col(answer(role, WHOLE_ROW)) for role in answering}
    for model in (model for model in gate.outputs if model not in answering):
        frame = _with_guesses(frame, model, rows.score_columns[model], questions)
    if CANDIDATE not in rows.score_columns:
        return Answers(frame=frame, shown=shown, order=[])
    if questions:
        cutoff, middle = gate.settings.cutoff, 0.5
        if isinstance(cutoff, float) and (gate.settings.scores == "raw" or not 0 < cutoff < 1):
            middle = cutoff
        frame = _with_worst_score(frame, rows.score_columns[CANDIDATE], questions, middle)
    else:
        highest = nw.col(roles.score(CANDIDATE))
        frame = frame.with_columns(worst_score=highest, doubt=highest * -1)
    shown["score"] = nw.col("worst_score")
    return Answers(frame=frame, shown=shown, order=["doubt"])


def with_names(counts: ValidCounts, found: pl.DataFrame) -> pl.DataFrame:
    """The collected rows, with their labels' names in place of the codes."""
    if counts.gate.is_multilabel:
        return found
    names = pl.Series([*counts.labels.names[:-1], None], dtype=pl.String)
    answering = [TRUTH, *filter(counts.gate.predicts, counts.gate.outputs)]
    headings = [_HEADINGS[role] for role in answering]
    return found.with_columns(names.gather(found[each]).alias(each) for each in headings)


def _label_list(role: str, classes: list[str]) -> nw.Expr:
    named = (
        nw.when(nw.col(answer(role, n)) == YES).then(nw.lit(f"{name}; ")).otherwise(nw.lit(""))
        for n, name in enumerate(classes)
    )
    return nw.concat_str(named).str.replace_all("; $", "")


def _with_guesses(
    frame: Frame, model: str, scores: list[str], questions: dict[int, tuple[int, int]]
) -> Frame:
    """Scores without a cutoff are cut halfway between the two sides' means."""
    sides = {
        f"{score}_{code}": nw.when(nw.col(answer(TRUTH, question)) == code).then(nw.col(score))
        for score, (question, codes) in zip(scores, questions.items(), strict=True)
        for code in codes
    }
    means = collect(frame.select(**sides).select(nw.all().mean()))[0].fill_null(0.5).row(0)
    guesses = {}
    for n, (question, (no, yes)) in enumerate(questions.items()):
        is_high = flag(nw.col(scores[n]) >= (means[2 * n] + means[2 * n + 1]) / 2)
        guesses[answer(model, question)] = is_high * (yes - no) + no
    return frame.with_columns(**guesses)


def _with_worst_score(
    frame: Frame, scores: list[str], questions: dict[int, tuple[int, int]], middle: float
) -> Frame:
    """Among a row's wrong answers: the score that lies furthest on the wrong side of `middle`."""
    alarms, missed = [], []
    for score, (question, (_, yes)) in zip(scores, questions.items(), strict=True):
        truth, said = (nw.col(answer(role, question)) for role in (TRUTH, CANDIDATE))
        alarms.append(nw.when((said != truth) & (truth != yes)).then(nw.col(score)))
        missed.append(nw.when((said != truth) & (truth == yes)).then(nw.col(score)))
    frame = frame.with_columns(high=nw.max_horizontal(alarms), low=nw.min_horizontal(missed))
    high, low = nw.col("high"), nw.col("low")
    is_alarm = (high - middle >= middle - low).fill_null(False) | low.is_null()
    return frame.with_columns(
        worst_score=nw.when(is_alarm).then(high).otherwise(low),
        doubt=nw.when(is_alarm).then(middle - high).otherwise(low - middle),
    )
