from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import assert_says, gate, read_json, refusal, run, write


def config(audit, extra=""):
    return f"columns: {{time: t}}\nthresholds: {{accuracy: 0.5}}\naudit: {{{audit}}}\n{extra}"


def table(*times):
    return "t,y_true,y_pred\n" + "".join(f"{time},a,a\n" for time in times)


@pytest.mark.parametrize(
    "zone", ["UTC", "America/New_York", "Asia/Kathmandu", "Australia/Lord_Howe", "America/Santiago"]
)
@pytest.mark.parametrize(("every", "period"), [("day", "D"), ("week", "W"), ("month", "M")])
def test_windows_equal_those_of_pandas(zone, every, period):
    seconds = np.random.default_rng(0).integers(0, 400 * 96, 20_000) * 900 - np.arange(20_000) % 2
    times = pd.Series(pd.Timestamp("2025-01-10", tz="UTC") + pd.to_timedelta(seconds, "s"))
    local = times.dt.tz_convert(zone).dt.tz_localize(None)
    expected = (
        local.dt.to_period(period).dt.start_time.dt.strftime("%Y-%m-%d").value_counts().to_dict()
    )
    for column in (times, local, times.dt.tz_convert("Asia/Tokyo").astype(str), local.astype(str)):
        frame = pd.DataFrame({"t": column, "y_true": "a", "y_pred": "a"})
        report = gate(
            config(f"every: {every}, last: 100, timezone: {zone}"), frame, as_of="2026-03-15"
        )
        assert {
            window["window"]: window["rows"] for window in report.windows if window["rows"]
        } == expected


def test_the_hour_that_happens_twice():
    times = [datetime(2026, 11, 1, 4, 30, tzinfo=UTC) + timedelta(hours=n) for n in range(4)]
    report = gate(
        config("every: hour, last: 4, timezone: America/New_York"),
        table(*times),
        as_of="2026-11-01T08:00Z",
    )
    assert [(check.window[11:], check.rows) for check in report.checks] == [
        ("00:00", 1),
        ("01:00", 1),
        ("01:00-05:00", 1),
        ("02:00", 1),
    ]


@pytest.mark.parametrize(
    ("time", "pattern"),
    [
        *(
            (time, None)
            for time in [
                "2026-05-04",
                " 2026-05-04 23:59",
                "2026-05-04T23:59:59.999999999",
                "2026-05-03T22:00Z",
            ]
        ),
        *(
            (time, None)
            for time in [
                "2026-05-05 01:00:00+0400",
                "2026-05-03T20:30:00.5-02",
                "2026-05-03 22:00:00 UTC",
            ]
        ),
        ("04/05/2026", "%d/%m/%Y"),
        ("5/4/26 11:59 PM", "%m/%d/%y %I:%M %p"),
        ("20260504", "%Y%m%d"),
        ("03.05.2026 22:00:00.25 +0000", "%d.%m.%Y %H:%M:%S.%f %z"),
        ("1777845600.5", "epoch_seconds"),
        ("1777845600000", "epoch_milliseconds"),
    ],
)
def test_ways_to_write_a_time(time, pattern):
    read = f"read: {{time_format: '{pattern}'}}" if pattern else ""
    assert (
        gate(
            config("every: day, timezone: Europe/Paris", read), table(time), as_of="2026-05-05"
        ).rows
        == 1
    )


def test_typed_dates_and_workbooks():
    frame = pl.DataFrame({"t": [datetime(2026, 5, 4, 23)], "y_true": "a", "y_pred": "a"})
    frame.write_excel("p.xlsx")
    for source in (frame.cast({"t": pl.Date}), Path("p.xlsx")):
        assert (
            gate(config("every: day, timezone: Asia/Tokyo"), source, as_of="2026-05-05").rows == 1
        )


@pytest.mark.parametrize(
    ("time", "pattern"),
    [
        *(
            (time, None)
            for time in [
                "",
                "03/04/2026",
                "03-04-26",
                "2026-02-30",
                "2026-05-04 11:00:00 PM",
                "2026-05-04T10:00:00 EST",
                "1777845600",
            ]
        ),
        ("04/05/26", "%d/%m/%Y"),
        ("1777845600000", "epoch_seconds"),
        ("2026", "%Q"),
    ],
)
def test_unreadable_times(time, pattern):
    read = f"read: {{time_format: '{pattern}'}}" if pattern else ""
    assert "time_format" in refusal(config("every: day", read), table(time), as_of="2026-05-05")


def test_earlier_windows_are_shown_and_not_judged():
    rows = "t,y_true,y_pred\n2026-05-03,a,b\n2026-05-03,,b\n2026-05-04,a,a\n"
    rows += "2026-05-10,b,b\n2026-05-12,,a *9\n"
    report = gate(config("every: week, delay: 7d"), rows, as_of="2026-05-19")
    assert (report.verdict, report.rows, report.rows_outside_windows) == ("pass", 2, 11)
    assert [(check.window, check.status) for check in report.earlier] == [("2026-04-27", "fail")]
    assert_says(
        refusal(config("every: week"), rows, as_of="2026-05-19"),
        "9 of 9 rows (of the window 2026-05-11",
        "audit.delay",
    )


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        (config("every: month, max_age: 29d"), "pass"),
        (config("every: month, max_age: 28d"), "inconclusive"),
        (config("every: month, last: 2"), "inconclusive"),
        (
            "columns: {time: t}\naudit: {every: day}\n"
            "slices: [{by: y_true, thresholds: {accuracy: 0}}]",
            "inconclusive",
        ),
    ],
)
def test_silence_is_no_pass(settings, verdict):
    assert gate(settings, table("2026-04-03", "2062-04-03"), as_of="2026-05-02").verdict == verdict


def test_each_window_gets_slices_scores_and_the_baseline():
    random = np.random.default_rng(0)
    frame = pl.DataFrame({name: random.integers(0, 2, 600) for name in ("y_true", "old", "g")})
    frame = frame.with_columns(
        s=random.random(600), t=pl.Series(["2026-05-01", "2026-05-02", "2026-05-03"] * 200)
    )
    rules = {
        "columns": {"score": "s", "baseline": "old", "time": "t"},
        "positive": 1,
        "cutoff": 0.5,
        "slices": [{"by": "g"}],
    }
    rules |= {
        "thresholds": {"roc_auc": 0.5, "recall": 0.5},
        "max_regression": {"accuracy": 0},
        "audit": {"every": "day", "last": 2},
    }
    audited = gate(rules, frame, as_of="2026-05-04")
    for day in ("2026-05-02", "2026-05-03"):
        expected = {
            c.id: (c.value, c.lower, c.status) for c in gate(rules, frame.filter(t=day)).checks
        }
        assert {
            c.rule_id: (c.value, c.lower, c.status) for c in audited.checks if c.window == day
        } == expected


def test_a_fleet_goes_on_past_a_broken_gate_whatever_the_machine_s_zone():
    write("good/p.csv", table("2026-05-04T23:30"))
    write("bad/p.csv", "t,y_true,y_pred\n2026-05-04,a,b\n2026-05-04,b,a\n")
    configs = [
        write(f"{name}/gate.yaml", config("every: day", "predictions: p.csv"))
        for name in ("lost", "bad", "good")
    ]
    done = run(
        "audit",
        *configs,
        "--as-of",
        "2026-05-05",
        "--json",
        "r.json",
        "--html",
        "r.html",
        env={"TZ": "Asia/Tokyo"},
    )
    fleet = read_json("r.json")
    assert (done.returncode, fleet["verdict"]) == (2, "error")
    assert [(r["name"], r["verdict"]) for r in fleet["reports"]] == list(
        zip(configs, ["error", "fail", "pass"], strict=True)
    )
    assert_says(done.stdout, "ERROR 3 gates", "PASS good/gate.yaml 2026-05-04")
    assert Path("r.html").read_text().count('class="chart"') == 2
    assert run("audit", *configs[1:], "--as-of", "2026-05-05").returncode == 1
    assert run("audit", configs[2], "--as-of", "yesterday").returncode == 2


@pytest.mark.parametrize("odd", ["1899-12-31T10:00:00", "0026-05-18 10:00:00+02:00"])
def test_a_time_before_1900_is_no_time(odd):
    rows = table("2026-05-18T10:00:00", " 2026-05-18T11:00:00 ", odd)
    found = refusal(config("every: day"), rows, as_of="2026-05-19")
    assert_says(found, "is missing or no time in 1 of 3 rows", "line 4")
