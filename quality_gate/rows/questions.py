"""In a multi-label task each class is a yes-or-no question, with a column of answers."""

import narwhals as nw

from quality_gate import roles
from quality_gate.config.gate import Gate
from quality_gate.rows.score_rules import AS_MISSES
from quality_gate.rows.shape import Range, Rows
from quality_gate.tables.engines.values import flag, looked_up
from quality_gate.tables.table import Frame
from quality_gate.text import MISSING_WORDS

NO, YES, BLANK, UNREADABLE = range(4)
_WORDS = {
    NO: ["0", "0.0", "0,0", "false", "no"],
    YES: ["1", "1.0", "1,0", "true", "yes"],
    BLANK: MISSING_WORDS,
}


def answer(role: str, position: int) -> str:
    """The alias of the truth's, or a model's, answer for one class."""
    return f"{role}_answer_{position}"


def of_row(role: str) -> str:
    """The alias of whether a row has a truth, or a model is right about all its classes."""
    return f"{role}_of_row"


def yes_or_no(frame: Frame, column: nw.Expr, dtype: nw.dtypes.DType) -> nw.Expr:
    if dtype == nw.Boolean:
        return column.cast(nw.Int32).cast(nw.Int8).fill_null(BLANK)
    if dtype.is_numeric():
        number = column.fill_nan(None) if dtype.is_float() else column
        is_other = (number != NO) & (number != YES)
        said = (number == YES).cast(nw.Int32).cast(nw.Int8)
        return nw.when(is_other).then(nw.lit(UNREADABLE, nw.Int8)).otherwise(said).fill_null(BLANK)
    text = column.cast(nw.String)
    is_yes = text == "1"
    # Only what is neither 0 nor 1 takes the slower way.
    rest = nw.when(~(is_yes | (text == "0"))).then(text).str.strip_chars().str.to_lowercase()
    codes = {word: code for code, words in _WORDS.items() for word in words}
    slow = looked_up(frame, rest, codes, UNREADABLE).cast(nw.Int8)
    found = nw.when(rest.is_null()).then(is_yes.cast(nw.Int32).cast(nw.Int8)).otherwise(slow)
    return found.fill_null(BLANK)


def with_whole_rows(rows: Rows, gate: Gate) -> Rows:
    """A row without an answer for every class is unlabelled."""
    schema, numbers = rows.frame.collect_schema(), range(len(rows.classes))
    answering = [role for role in (roles.TRUTH, *gate.outputs) if answer(role, 0) in schema]
    for role in (role for role in answering if role in rows.fields):
        worst = nw.max_horizontal(answer(role, n) for n in numbers)
        rows = rows.with_columns({f"{role}_worst": worst})
        if ranges := _answer_ranges(gate, role):
            rows = rows.with_rule(role, nw.col(f"{role}_worst"), *ranges)
    if roles.TRUTH not in answering:
        return rows
    made = {roles.TRUTH: nw.col(f"{roles.TRUTH}_worst").clip(YES, BLANK)}
    for model in answering[1:]:
        right = [nw.col(answer(model, n)) == nw.col(answer(roles.TRUTH, n)) for n in numbers]
        if f"{model}_has_stranger" in schema:
            right.append(nw.col(f"{model}_has_stranger") == 0)
        made[model] = flag(nw.all_horizontal(right, ignore_nulls=False).fill_null(False))
    return rows.with_columns({of_row(role): value for role, value in made.items()})


def _answer_ranges(gate: Gate, role: str) -> list[Range]:
    advice = "Each class needs 0 or 1, or true or false. Scores go in `columns.score`."
    readable = Range(low=NO, high=BLANK, problem="is neither yes nor no", advice=advice)
    present = Range(low=NO, high=YES, problem="is missing", advice=f"Fill them in, or {AS_MISSES}.")
    if role == roles.TRUTH:
        return [readable]
    return [readable, present] if gate.settings.invalid_predictions == "error" else []
