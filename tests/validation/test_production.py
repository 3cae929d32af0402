"""Audits of a table that has been logged to for a long time."""

from datetime import date

import polars as pl
import pytest
from support import assert_says, by_id, gate, refusal, run, write

TODAY = "2026-05-04,k1,1,0.9,a,a\n2026-05-04,k2,1,0.1,b,b\n"
HEAD = "t,id,w,s,y_true,y_pred\n"
DAILY = {
    "columns": {"time": "t", "id": "id", "weight": "w", "score": "s", "prediction": "y_pred"},
    "weights": "frequency",
    "positive": "a",
    "thresholds": {"balanced_accuracy": 0.9, "roc_auc": 0.9},
    "audit": {"every": "day"},
}
FAULTS = {
    "y_pred is missing": "k3,1,0.5,a,",
    "letter case": "k3,1,0.5,A,a",
    "column's name": "k3,1,0.5,y_true,a",
    "w is missing": "k3,-1,0.5,a,a",
    "s is missing": "k3,1,high,a,a",
    "no usable id": ",1,0.5,a,a",
    "id is repeated": "k0,1,0.5,a,a",
}


def audit(config, table):
    return gate(config, table, as_of="2026-05-05")


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_outside_the_judged_windows_is_a_note(fault):
    sound = "2026-05-01,k5,1,0.9,a,a\n2026-05-01,k6,1,0.1,b,b\n2026-05-02,k0,1,0.1,b,b\n"
    report = audit(DAILY, f"{HEAD}{sound}2026-05-02,{FAULTS[fault]}\n{TODAY}")
    assert (report.verdict, report.rows, report.rows_outside_windows) == ("pass", 2, 4)
    assert_says(" ".join(report.notes), "Outside the judged windows", fault)
    shown = {c.window: c.value for c in report.earlier if c.metric == "balanced_accuracy"}
    assert (shown["2026-05-01"], shown["2026-05-02"]) == (1, None)
    assert fault in refusal(
        DAILY, f"{HEAD}{sound}2026-05-04,{FAULTS[fault]}\n{TODAY}", as_of="2026-05-05"
    )


def test_validate_still_finds_an_old_fault():
    config = write("gate.yaml", "columns: {time: t}\nthresholds: {recall: 0}\naudit: {every: day}")
    assert (
        run("validate", config, write("p.csv", HEAD + TODAY + "2020-01-01,k,1,0,a,\n")).returncode
        == 2
    )


def test_an_unreadable_time_stays_an_error():
    assert "no time" in refusal(DAILY, f"{HEAD}soon,k3,1,0.5,a,a\n{TODAY}", as_of="2026-05-05")


def test_an_old_class_must_have_rows_but_an_old_stray_prediction_is_none():
    config = "columns: {time: t}\nthresholds: {balanced_accuracy: 0.9}\naudit: {every: day%s}"
    assert audit(config % "", f"{HEAD}2026-05-01,k3,1,0.5,a,c\n{TODAY}").verdict == "pass"
    table = f"{HEAD}2026-05-01,k3,1,0.5,c,c\n{TODAY}"
    assert audit(config % "", table).verdict == "inconclusive"
    assert audit(config % ", lookback: 3", table).verdict == "inconclusive"
    assert audit(config % ", lookback: 2", table).verdict == "pass"


def test_old_repeated_ids_in_the_truth_hide_no_lost_prediction():
    config = (
        "columns: {time: t, id: id}\ntruth: t.csv\nthresholds: {recall: 0.9}\naudit: {every: day}"
    )
    table = "t,id,y_pred\n2026-05-01,1,a\n2026-05-01,1,a\n2026-05-04,2,a\n"
    write("t.csv", "id,y_true\n1,a\n1,a\n2,a\n")
    assert audit(config, table).rows_outside_windows == 2
    write("t.csv", "id,y_true\n1,a\n2,a\n3,a\n")
    assert "needs a prediction" in refusal(config, table, as_of="2026-05-05")
    write("t.csv", "id,y_true\n1,a\n2,a\n2,b\n")
    assert "t.csv: id is repeated" in refusal(config, table, as_of="2026-05-05")


def test_a_schema_binds_the_judged_rows():
    write("s.yaml", "columns: {w: {dtype: int64, less_than: 5}}")
    config, old = DAILY | {"schema": "s.yaml"}, ",k3,7,0.5,a,a\n"
    assert_says(" ".join(audit(config, f"{HEAD}2026-05-01{old}{TODAY}").notes), "less_than")
    assert "less_than" in refusal(config, f"{HEAD}2026-05-04{old}{TODAY}", as_of="2026-05-05")


@pytest.mark.parametrize(
    ("span", "verdict"), [(2, "pass"), ({"min": 3}, "inconclusive"), ({"max": 1}, "inconclusive")]
)
def test_each_window_s_rows(span, verdict):
    report = audit(DAILY | {"audit": {"every": "day", "expect_rows": span}}, HEAD + TODAY)
    assert (report.verdict, by_id(report)["threshold/rows@2026-05-04"].value) == (verdict, 2)


def test_an_age_is_shown_in_its_own_unit():
    report = audit(DAILY | {"audit": {"every": "day", "max_age": "2h"}}, HEAD + TODAY)
    assert "age of the newest row is 1d, over 2h" in str(report.checks[-1])


@pytest.mark.parametrize(
    ("every", "window", "rows"), [("quarter", "2025-10-01", 1), ("year", "2025-01-01", 2)]
)
def test_quarters_and_years(every, window, rows):
    table = "t,y_true,y_pred\n" + "".join(
        f"{day},a,a\n" for day in ["2024-12-31", "2025-09-30", "2025-10-01", "2026-01-01"]
    )
    config = f"columns: {{time: t}}\nthresholds: {{accuracy: 1}}\naudit: {{every: {every}}}"
    (check,) = gate(config, table, as_of="2026-03-31").checks
    assert (check.window, check.rows) == (window, rows)


DRIFT = "columns: {time: t}\nmax_drift: {%s}\naudit: {every: day, %s}\n"
JANUARY = "reference: {from: 2026-01-01, to: 2026-01-31}"
BEFORE = "2026-01-01,x,a,a *8\n2026-01-31T23:59,x,a,b *2\n2026-01-05,z,b,b *10\n"
AFTER = "2026-02-01,x,a,b *9\n2026-05-04,x,a,a *3\n2026-05-04,x,a,b *2\n2026-05-04,y,b,b *5\n"
COLUMNS = "t,g,y_true,y_pred\n"


def test_a_period_and_a_table_are_the_same_reference():
    write("then.csv", COLUMNS + BEFORE)
    rules = "recall: {a: 0.1}, accuracy: 0.2"
    for reference, rows in ((JANUARY, BEFORE + AFTER), ("reference: then.csv", AFTER)):
        report = audit(DRIFT % (rules, reference) + "slices: [{by: g}]", COLUMNS + rows)
        found = {check.rule_id: (check.value, check.status) for check in report.checks}
        assert found["max_drift/recall/a"] == (pytest.approx(-0.2), "fail")
        assert found["max_drift/accuracy"] == (pytest.approx(-0.1), "pass")
        assert found["max_drift/accuracy/g=x"] == (pytest.approx(-0.2), "pass")
        assert found["max_drift/accuracy/g=y"] == (None, "inconclusive")
        assert report.reference["rows"] == 20


def test_the_reference_must_be_valid_and_apart():
    config = DRIFT % ("accuracy: 0.2", JANUARY)
    for row, words in (
        ("2026-01-09,x,a,\n", "y_pred is missing"),
        ("2026-01-09,x,,a\n", "reference period"),
    ):
        assert words in refusal(config, COLUMNS + BEFORE + row + AFTER, as_of="2026-05-05")
    assert "overlaps" in refusal(config, COLUMNS + BEFORE, as_of="2026-02-01")
    assert audit(config, COLUMNS + AFTER).verdict == "inconclusive"
    assert "quality-gate audit" in refusal(config, COLUMNS + BEFORE + AFTER)


@pytest.mark.parametrize(
    ("flagged", "status"), [(0, "fail"), (3, "pass"), (5, "pass"), (7, "fail")]
)
def test_the_selection_rate_is_judged_before_the_labels_arrive(flagged, status):
    late = f"2026-05-04,x,,a *{flagged}\n2026-05-04,x,,b *{10 - flagged}\n"
    judged = "2026-05-03,x,a,a *4\n2026-05-03,x,b,b *6\n"
    config = DRIFT % ("selection_rate: {a: 0.1}, recall: {a: 0.5}", f"delay: 1d, {JANUARY}")
    report = audit(config, COLUMNS + BEFORE + judged + late)
    assert {check.id: check.status for check in report.checks} == {
        "max_drift/recall/a@2026-05-03": "pass",
        "max_drift/selection_rate/a@2026-05-03": "pass",
        "max_drift/selection_rate/a@2026-05-04": status,
    }
    blank = COLUMNS + BEFORE + judged + late + "2026-05-04,x,,\n"
    assert "y_pred is missing" in refusal(config, blank, as_of="2026-05-05")


def test_a_misspelt_class_has_no_selection_rate():
    frame = pl.DataFrame({"t": ["2026-01-02", "2026-05-04"], "y_pred": "fraud"})
    assert audit(DRIFT % ("selection_rate: {fruad: 0.1}", JANUARY), frame).verdict == "inconclusive"


def test_drift_in_scores_against_a_table():
    write("then.csv", "y_true,s\n1,0.9\n0,0.1\n")
    config = "columns: {time: t, score: s}\npositive: 1\nmax_drift: {roc_auc: 0.1, brier: 0.1}\n"
    report = audit(
        config + "audit: {every: day, reference: then.csv}",
        "t,y_true,s\n2026-05-04,1,0.5\n2026-05-04,0,0.5\n",
    )
    assert [check.value for check in report.checks] == pytest.approx([-0.5, 0.24])
    assert report.inputs[-1]["role"] == "reference"


def test_a_feed_that_stopped_before_the_lookback():
    frame = pl.DataFrame({"t": [date(2026, 1, 1)], "y_true": "a", "y_pred": "a"})
    frame.write_parquet("p.parquet")
    config = "columns: {time: t}\nthresholds: {recall: 0, balanced_accuracy: 0}\n"
    config += "slices: [{by: y_true}]\n"
    report = audit(config + "audit: {every: day, lookback: 2, max_age: 1d}", ["p.parquet"])
    assert report.verdict == "inconclusive"
    assert "has the feed stopped" in str(report.checks[-1])


def test_an_old_class_without_a_score_does_not_stop_the_audit():
    report = audit(DAILY, f"{HEAD}2026-05-01,k3,1,0.5,c,a\n{TODAY}")
    assert (report.verdict, report.classes) == ("pass", ["a", "b"])
    assert_says(" ".join(report.notes), "Outside the judged windows", "'c'")


def test_a_failing_slice_is_shown_in_the_earlier_windows():
    days = [f"2026-05-0{n},x,a,{'a' if n < 3 else 'b'}\n2026-05-0{n},y,a,a\n" for n in (1, 2, 3, 4)]
    config = "columns: {time: t}\naudit: {every: day}\nslices: [{by: g, thresholds: {accuracy: 1}}]"
    report = audit(config, COLUMNS + "".join(days))
    assert [(check.slice, check.value) for check in report.earlier] == [
        ({"g": "x"}, v) for v in (1, 1, 0)
    ]
