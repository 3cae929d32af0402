from datetime import date, datetime

import polars as pl
import pytest
from support import HALF, assert_says, gate, refusal, write

ALL = "thresholds: {accuracy: 0}\n"
JOINED = ALL + "columns: {id: id}\ntruth: t.csv\n"
AGES = "age,y_true,y_pred\n9,a,a\n18,a,a\n65.0,b,b\n100,b,a\n,b,b\nNA,b,b\n"


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ("{min: 18}", 3),
        ("{max: 65}", 3),
        ("{min: 18, max: 65}", 2),
        ("{min: 18, not: [100]}", 2),
        ("{not: [9, 7]}", 5),
        ("{not: (missing)}", 5),
        ("{in: [9, 18], not: 9}", 1),
    ],
)
def test_ranges_and_exclusions(condition, rows):
    report = gate(ALL + f"where: {{age: {condition}}}", AGES)
    assert (report.rows, report.rows_filtered, report.rows_read) == (rows, 6 - rows, 6)


@pytest.mark.parametrize("pasted", ["new\xa0york", "new\u202fyork\u200b", "\ufeffnew york"])
def test_a_pasted_value_does_not_take_its_misses_out_of_where_or_a_slice(pasted):
    table = f"city,y_true,y_pred\nnew york,a,a *3\n{pasted},a,b\n"
    assert gate(ALL + "where: {city: new york}", table).checks[0].value == 0.75
    checks = gate(ALL + "slices: [{by: city, skip_below: 2}]", table).checks
    assert [(each.slice, each.value) for each in checks[1:]] == [({"city": "new york"}, 0.75)]


def test_text_that_may_lie_in_a_range_is_refused():
    table = AGES + "65+,a,b\n"
    assert_says(refusal(ALL + "where: {age: {min: 18}}", table), "age is no number", "'65+'")
    assert gate(ALL + "where: {age: {min: 18, not: 65+}}", table).rows == 3


def test_a_stored_number_is_at_the_end_that_it_was_rounded_from():
    frame = pl.DataFrame({"y_true": "a", "y_pred": "a", "x": [0.7, 0.1, float("nan")]})
    for dtype in (pl.Float32, pl.Float64):
        assert gate(ALL + "where: {x: {min: 0.7}}", frame.cast({"x": dtype})).rows == 1
        assert gate(ALL + "where: {x: {max: 0.1}}", frame.cast({"x": dtype})).rows == 1


@pytest.mark.parametrize("kind", [pl.Date, pl.Datetime, pl.String, "xlsx"])
def test_dates(kind):
    days = [datetime(2026, 5, day) for day in (3, 4, 4, 5)]
    table = pl.DataFrame({"day": days, "y_true": "a", "y_pred": "a"})
    if kind == "xlsx":
        table.write_excel("p.xlsx")
    table = ["p.xlsx"] if kind == "xlsx" else table.cast({"day": kind})
    assert gate(ALL + "where: {day: 2026-05-04}", table).rows == 2
    assert gate(ALL + "where: {day: {min: 2026-05-04}}", table).rows == 3
    sliced = gate(ALL + "slices: [{by: day, require: 2026-05-05}]", table)
    assert [check.slice["day"] for check in sliced.checks[1:]] == [
        f"2026-05-0{n}" for n in (3, 4, 5)
    ]


def test_the_last_day_of_a_range_is_whole():
    times = [datetime(2026, 5, 4, 23, 59, 59, 999_999), datetime(2026, 5, 5)]
    frame = pl.DataFrame({"t": times, "y_true": "a", "y_pred": "a"})
    assert (
        gate({"thresholds": {"accuracy": 0}, "where": {"t": {"max": date(2026, 5, 4)}}}, frame).rows
        == 1
    )


@pytest.mark.parametrize("typed", ["0.5", "'0,5'"])
def test_decimal_commas(typed):
    table = "dose;y_true;y_pred\n0,5;a;a\n0,5;b;b\n1,5;a;b\n"
    report = gate(
        ALL + f"where: {{dose: {typed}}}\nslices: [{{by: dose, require: {typed}}}]", table
    )
    assert (report.verdict, report.rows, report.checks[1].slice) == ("pass", 2, {"dose": "0.5"})


@pytest.mark.parametrize(
    ("where", "truth", "table"),
    [
        # The old model's row does not excuse what the new one lost.
        ("m: new", "id,y_true\n1,a\n3,b\n", "id,m,y_pred\n1,new,a\n1,old,a\n3,old,a\n"),
        (
            "m: new, s: test",
            "id,y_true\n1,a\n3,b\n",
            "id,m,s,y_pred\n1,new,test,a\n1,old,test,a\n3,old,test,a\n",
        ),
        # The truth says that the row belongs to the test set.
        ("s: test", "id,s,y_true\n1,test,a\n3,test,b\n", "id,s,y_pred\n1,test,a\n3,train,a\n"),
    ],
)
def test_a_lost_prediction_is_not_excused(where, truth, table):
    write("t.csv", truth)
    assert_says(refusal(JOINED + f"where: {{{where}}}", table), "'3'", "needs a prediction")


def test_a_split_excuses_its_rows_among_stacked_models():
    write("t.csv", "id,y_true\n1,a\n2,b\n")
    table = "id,m,s,y_pred\n1,new,test,a\n1,old,test,b\n2,old,train,a\n"
    report = gate(JOINED + "where: {m: new, s: test}", table)
    assert (report.rows, report.rows_filtered, report.checks[0].value) == (1, 2, 1)
    assert {key: report.inputs[1][key] for key in ("rows_read", "rows", "rows_filtered")} == {
        "rows_read": 2,
        "rows": 1,
        "rows_filtered": 1,
    }


def test_another_annotator_s_row_leaves_a_prediction_unlabelled():
    write("t.csv", "id,who,y_true\n1,x,a\n1,z,b\n2,z,b\n")
    assert "max_unlabelled" in refusal(JOINED + "where: {who: x}", "id,y_pred\n1,a\n2,a\n")


def test_a_filter_on_the_labels_hides_no_miss():
    write("t.csv", "id,label\n1,a\n2,a\n3,-100\n")
    config = ALL + "truth: t.csv\ncolumns: {id: id, truth: label, prediction: label}\n"
    report = gate(config + "where: {label: a}", "id,label\n1,a\n2,b\n3,a\n")
    assert (report.rows, report.rows_filtered, report.checks[0].value) == (2, 1, 0.5)


def test_bins():
    report = gate(ALL + "slices: [{by: age, bins: {age: [18, 65.5]}}, {by: age}]", AGES)
    binned = {check.slice["age"]: check.rows for check in report.checks[1:5]}
    assert binned == {"<18": 1, "18 to <65.5": 2, ">=65.5": 1, "(missing)": 2}
    assert len(report.checks) == 1 + 4 + 6
    message = refusal(ALL + "slices: [{by: age, bins: {age: [18]}}]", AGES + "old,a,a\n")
    assert_says(message, "age is no number", "'old'", "line 8")


def test_a_missing_column_is_blamed_on_its_own_key():
    assert "`slices`" in refusal(HALF + "slices: [{by: region}]", AGES)
    assert "`where`" in refusal(HALF + "where: {region: x}", AGES)


@pytest.mark.parametrize("word", ["NA", "<NA>", "#N/A", "\\N", "NaT", ""])
def test_a_word_for_nothing_is_in_no_bin(word):
    config = "slices: [{by: age, bins: {age: [40]}, thresholds: {accuracy: 0}}]"
    report = gate(config, f"age,y_true,y_pred\n30,a,a\n{word},b,b\n")
    assert {check.slice["age"] for check in report.checks} == {"<40", "(missing)"}
