"""What a history says of verdicts, failures and loosened rules."""

import json
import os
import shutil
import sqlite3
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from support import DRAFT, HALF, ROOT, gate, run, write

from quality_gate.errors import Fault
from quality_gate.history.store import record, retract
from quality_gate.history.timeline import read

DAILY = "columns: {time: t}\naudit: {every: day}\nthresholds: {accuracy: 0.5}\n"
# The south fails on the 2nd and the 3rd, and again on the 5th; the 6th fails as a whole.
DAYS = "t,region,y_true,y_pred\n" + "".join(
    f"2026-05-0{day},north,a,{north} *3\n2026-05-0{day},south,b,{south}\n"
    for day, (north, south) in enumerate(["ab", "aa", "aa", "ab", "aa", "ba"], start=1)
)
AUDIT = ["audit", "gate.yaml", "--history", "h.db", "--as-of"]
WAIVER = "waivers: [{{check: threshold/recall/1, limit: {}, until: {}, reason: Relabelling}}]"


def timeline(last=400):
    (line,) = read("h.db", None, last)
    return line


def audit_day(day, config=DAILY):
    record("h.db", [gate(config, DAYS, as_of=f"2026-05-0{day + 1}")])


def changes_after(*configs, table=DRAFT):
    for config in configs:
        record("h.db", [gate(config, table)])
    return [(each.rule, each.before, each.after, each.loosened) for each in timeline().changes]


def test_the_verdict_is_the_newest_period_s_even_after_a_backfill():
    audit_day(6)
    audit_day(1)
    assert (timeline().verdict, timeline().runs[-1]["verdict"]) == ("fail", "pass")
    assert run("history", "h.db").stdout.startswith("FAIL")


def test_windows_that_wait_for_labels_do_not_end_a_failure():
    waiting = (
        "day, delay: 2d, expect_rows: {min: 1}, reference: {from: 2026-05-01, to: 2026-05-01}}"
    )
    config = DAILY.replace("day}", waiting).replace("0.5", "1") + "max_drift: {selection_rate: 1}"
    report = gate(config, DAYS, as_of="2026-05-06")
    record("h.db", [report])
    assert (report.verdict, timeline().verdict) == ("fail", "fail")


def test_a_feed_that_stopped_leaves_no_passing_period():
    config = DAILY.replace("day}", "day, delay: 5d, max_age: 1h}")
    record("h.db", [gate(config, DAYS, as_of="2026-05-07")])
    assert (timeline().verdict, timeline().periods[0].name) == ("inconclusive", "2026-05-01")


@pytest.mark.parametrize(
    ("options", "variables"),
    [
        (["--html", "p.csv/r.html"], {}),
        (["--html", "/dev/full"], {}),
        ([], {"GITHUB_STEP_SUMMARY": "lost/summary.md"}),
        (["--json", "-"], {}),
    ],
)
def test_a_run_that_cannot_write_an_output_is_stored_as_an_error(options, variables):
    audit_day(6)
    write("gate.yaml", DAILY.replace("0.5", "0") + "predictions: days.csv")
    shutil.copy("p.csv", "days.csv")
    with open("/dev/full" if "-" in options else os.devnull, "w") as output:
        assert run(*AUDIT, "2026-05-07", *options, env=variables, stdout=output).returncode == 2
    line = timeline()
    assert [each["verdict"] for each in line.runs] == ["fail", "error"]
    assert "cannot be written" in line.runs[-1]["errors"][0]
    assert [(period.run, period.verdict) for period in line.periods] == [(1, "fail")]
    assert (line.verdict, line.changes) == ("error", [])


def test_two_runs_that_are_retracted_in_turn_leave_no_period():
    report = gate(DAILY, DAYS, as_of="2026-05-02")
    receipts = [record("h.db", [report]), record("h.db", [report])]
    for receipt in receipts:
        retract(receipt, [replace(report, faults=[Fault(problem="The disk is full")])])
    assert (timeline().run_count, timeline().periods) == (2, [])


def test_failures_begin_and_end_and_their_slices_are_followed():
    for day in range(1, 7):
        audit_day(day, DAILY + "slices: [{by: region}]")
    south = "threshold/accuracy/region=south"
    stretches = [
        (each["since"], each["until"], each["ended"], each["state"])
        for each in timeline().failures
        if each["id"] == south
    ]
    assert stretches == [
        ("2026-05-05", "2026-05-06", None, "failing"),
        ("2026-05-02", "2026-05-03", "2026-05-04", "ended"),
    ]
    values = [[c.value for c in p.checks if c.rule_id == south] for p in timeline().periods]
    assert values == [[1], [0], [0], [1], [0], [0]]
    assert timeline(last=1).failing[0]["since"] == "2026-05-05"


def test_each_period_knows_what_judged_it():
    report = gate(HALF, DRAFT, meta={"model": "v7"})
    record("h.db", [report, replace(report, faults=[Fault(problem="No table")])])
    judged_by = timeline(last=1).periods[0].judged_by
    assert (judged_by["config"]["path"], judged_by["meta"]) == ("gate.yaml", {"model": "v7"})
    assert (judged_by["inputs"], judged_by["version"]) == (report.inputs, report.version)
    assert judged_by["config_sha256"] == report.config["sha256"]


def test_a_window_that_is_audited_again_under_a_looser_limit():
    audit_day(6)
    audit_day(6, DAILY.replace("0.5", "0"))
    assert timeline().verdict == "pass"
    (change,) = timeline().changes
    assert str(change) == "2026-05-06: the limit on accuracy went from 0.5 to 0.0 (loosened)"


def test_which_way_a_limit_loosens():
    config = "columns: {{prediction: y_pred, baseline: old, score: p}}\npositive: 1\n"
    config += "thresholds: {{accuracy: {0}, brier: {0}}}\nmax_regression: {{accuracy: {0}}}\n"
    table = DRAFT.replace("y_pred", "y_pred,old,p").replace(" *", ",0,0.4 *")
    found = changes_after(config.format(0.5), config.format(0.6) + "warn: {f1: 0}", table=table)
    assert {rule: loosened for rule, _, _, loosened in found} == {
        "accuracy": False,
        "brier": True,
        "accuracy (max_regression)": True,
        "f1 of 0 (warn)": False,
        "f1 of 1 (warn)": False,
    }


def test_a_limit_that_a_policy_loosened():
    for floor in (0.9, 0.8):
        write("policy.yaml", f"thresholds: {{accuracy: {floor}}}")
        found = changes_after("extends: policy.yaml")
    assert found == [("accuracy", 0.9, 0.8, True)]


@pytest.mark.parametrize(
    ("strict", "loose"),
    [
        ("judge: strict", ""),
        ("judge: strict", "judge: {thresholds: estimate, max_regression: strict}"),
        ("min_rows: 10", "min_rows: 9"),
        ("min_rows: 10", ""),
        ("", "max_unlabelled: 5%"),
        ("confidence: 0.99", ""),
        ("", "confidence: 0.9"),
        ("", "invalid_predictions: wrong"),
        ("expect_rows: {min: 5}", "expect_rows: {min: 4}"),
        ("expect_rows: {max: 50}", ""),
        ("slices: [{by: region}]", ""),
        ("slices: [{by: region}]", "slices: [{by: region, judge: lenient}]"),
        ("slices: [{by: region}]", "slices: [{by: region, skip_below: 2}]"),
        ("slices: [{by: region, require: [north]}]", "slices: [{by: region}]"),
        (
            "columns: {time: t}\naudit: {every: day, max_age: 36h}",
            "columns: {time: t}\naudit: {every: day, max_age: 2d}",
        ),
    ],
)
def test_settings_that_loosen(strict, loose):
    changes_after(HALF + strict, HALF + loose, HALF + strict, table=DAYS)
    found = [(change.run, change.loosened) for change in timeline().changes]
    assert found == [(2, True), (3, False)]


def test_other_tables_and_classes_are_no_change_but_a_filter_is():
    config = "thresholds: {recall: 0.5}\n"
    record("h.db", [gate(config + f"predictions: {write('old.csv', DRAFT)}")])
    assert changes_after(config + "predictions: p.csv", table=DAYS) == []
    ((rule, _, _, loosened),) = changes_after(config + "where: {region: north}", table=DAYS)
    assert (rule.startswith("where"), loosened) == (True, False)


def test_a_waiver_shows_and_ends_no_failure():
    config = "thresholds: {recall: 0.8}\n"
    waivers = [(0.7, "2999-01-01"), (0.6, "2999-01-01"), (0.6, "2999-02-01"), (0.7, "2999-02-01")]
    found = changes_after(config, *(config + WAIVER.format(*each) for each in waivers))
    assert [loosened for *_, loosened in found] == [True, True, True, False]
    line = timeline()
    (waived,) = (each for each in line.failures if each["state"] == "waived")
    assert (line.verdict, line.failing, line.periods[-1].checks[1].status) == ("pass", [], "waived")
    assert (waived["id"], waived["periods"], waived["waived_periods"]) == (
        "threshold/recall/1",
        1,
        4,
    )


def test_a_run_without_its_baseline_is_a_loosening():
    write("gate.yaml", HALF + "columns: {baseline: old}\nmax_regression: {accuracy: 0}")
    write("p.csv", "y_true,y_pred,old\na,a,a\nb,b,b\n")
    for options in ([], ["--no-baseline"]):
        assert run("check", "gate.yaml", "p.csv", "--history", "h.db", *options).returncode == 0
    assert [each.rule for each in timeline().changes if each.loosened] == ["--no-baseline"]


def test_an_old_history_is_read_without_being_changed_and_its_gate_goes_on():
    shutil.copyfile(ROOT / "tests/fixtures/history-v1.db", "h.db")
    old = timeline()
    assert Path("h.db").read_bytes() == (ROOT / "tests/fixtures/history-v1.db").read_bytes()
    assert (old.verdict, bool(old.runs[0]["config"]["path"])) == ("fail", True)
    audit_day(4, DAILY + "name: fraud")
    limits = [(each["from"], each["to"], each["loosened"]) for each in timeline().limit_changes]
    assert limits == [(0.5, 0.6, False), (0.6, 0.5, True)]
    with closing(sqlite3.connect("h.db")) as db:
        assert db.execute("PRAGMA user_version").fetchone() == (1,)


def test_ten_thousand_runs_are_read_quickly():
    report = gate("thresholds: {recall: 0.8}", DRAFT)
    start = datetime(2025, 1, 1, tzinfo=UTC)
    times = [(start + timedelta(hours=n)).isoformat() for n in range(10_000)]
    record("h.db", [replace(report, time=each) for each in times])
    before = time.process_time()
    line = timeline()
    json.dumps(line.to_dict())
    assert time.process_time() - before < 0.5
    assert (line.failing[0]["since"], line.failing[0]["periods"]) == (times[0][:19], 10_000)


@pytest.mark.parametrize("column", ["confidence", "delay", "max"])
def test_bins_of_a_column_that_is_named_like_a_setting(column):
    table = f"{column},y_true,y_pred\n1,a,a\n9,b,b\n"
    config = "thresholds: {{accuracy: 0}}\nslices: [{{by: {0}, bins: {{{0}: [{1}]}}}}]"
    found = changes_after(config.format(column, 4), config.format(column, 5), table=table)
    assert found == [(f"slices.{column}.bins.{column}", [4], [5], False)]


def test_a_slice_by_a_column_that_is_named_judge():
    config = "thresholds: {{accuracy: 0}}\nslices: [{{by: judge, skip_below: {}}}]"
    found = changes_after(config.format(1), config.format(2), table=DAYS.replace("region", "judge"))
    assert found == [("slices.judge.skip_below", 1, 2, True)]


def test_too_many_rows_in_a_window_change_no_limit():
    config = DAILY.replace("day}", "day, expect_rows: {min: 1, max: 5}}")
    for table in (DAYS, DAYS + "2026-05-01,north,a,a *9\n"):
        record("h.db", [gate(config, table, as_of="2026-05-02")])
    assert (timeline().verdict, timeline().changes) == ("inconclusive", [])


def test_each_of_two_entries_for_one_column_has_its_own_limit():
    entry = "{{by: region, thresholds: {{accuracy: {}}}}}"
    configs = [f"slices: [{entry.format(floor)}, {entry.format(0.1)}]" for floor in (0.5, 0.4)]
    assert changes_after(*configs, table=DAYS) == [("accuracy by region", 0.5, 0.4, True)]


def test_a_footer_that_one_table_begins_to_skip():
    config = "thresholds: {accuracy: 0}\ninvalid_predictions: wrong\nread: {skip_footer: 0}\n"
    skipping = config + "predictions: {read: {skip_footer: 1}}"
    ((rule, _, _, loosened),) = changes_after(config, skipping, table=DRAFT + "Total,\n")
    assert (rule, loosened) == ("predictions.read", True)
