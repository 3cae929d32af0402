"""A config can add to its policy and tighten it, but not loosen it."""

import hashlib
import os
from typing import get_args

import pytest
from support import assert_says, by_id, gate, refusal, write

import quality_gate
from quality_gate.config import load
from quality_gate.config.decisions import DECISIONS, KEY_BY_KEY
from quality_gate.config.models import Settings
from quality_gate.config.values import Section

TABLE = "y_true,y_pred,g\na,a,n *6\na,b,s *4\nb,b,n *5\nb,b,s *5\n"
FLOOR = "thresholds: {recall: 0.5}\n"
AUDIT = FLOOR + "columns: {time: t}\naudit: "
LENIENT = "slices: [{by: g, judge: lenient}]\n"
WRONG = "invalid_predictions: wrong\nthresholds: {precision: {a: 0.9}}\n"
EXTENDS = "extends: org/policy.yaml\n"


def extended(policy, own="", **options):
    write("org/policy.yaml", policy)
    return load(write("gate.yaml", EXTENDS + own), **options)


def error_of(policy, own="", **options):
    with pytest.raises(quality_gate.GateError) as caught:
        extended(policy, own, **options)
    return str(caught.value)


def sections_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation
    for argument in get_args(annotation):
        yield from sections_in(argument)


def test_every_key_has_a_decision():
    """A key that is decided as a whole, such as `where`, covers the keys within it."""
    unread, read = [Settings], set()
    while unread:
        section = unread.pop()
        read.add(section)
        fields = {each.alias or name: each for name, each in section.model_fields.items()}
        assert fields.keys() == DECISIONS[section].keys(), section
        for name, field in fields.items():
            if DECISIONS[section][name] is KEY_BY_KEY or name == "slices":
                unread += sections_in(field.annotation)
    assert read == DECISIONS.keys()


# A policy, the key that loosens it, and the same key tightened or kept.
PAIRS = [
    (FLOOR, "thresholds: {recall: 0.4}", "thresholds: {recall: 0.6}"),
    (FLOOR, "thresholds: {recall: {a: 40%}}", "thresholds: {recall: {a: 50%}}"),
    (
        "thresholds: {recall: {1: 0.5}}",
        "thresholds: {recall: {1.0: 0.4}}",
        "thresholds: {recall: {2: 0}}",
    ),
    (
        "thresholds: {brier: 0.2}\ncolumns: {score: p_*}",
        "thresholds: {brier: 0.3}",
        "thresholds: {brier: 0.1}",
    ),
    (FLOOR + "warn: {accuracy: 0.9}", "warn: {accuracy: 0.8}", "warn: {accuracy: 0.95}"),
    (
        "columns: {baseline: b}\nmax_regression: {recall: 0}",
        "max_regression: {recall: 0.1}",
        "max_regression: {recall: -0.1}",
    ),
    (
        "task: multilabel\nthresholds: {balanced_accuracy: 0.5}",
        "thresholds: {balanced_accuracy: {a: 0.9}}",
        "thresholds: {balanced_accuracy: 0.9}",
    ),
    (FLOOR + "judge: strict", "judge: estimate", "judge: strict"),
    (
        FLOOR + "judge: {thresholds: strict}",
        "judge: {thresholds: estimate}",
        "judge: {max_regression: estimate}",
    ),
    (FLOOR + "min_rows: 10", "min_rows: 9", "min_rows: 11"),
    (FLOOR, "confidence: 0.9", "confidence: 0.99"),
    (FLOOR + LENIENT, "confidence: 0.99", "confidence: 95%"),
    (FLOOR + "max_unlabelled: 0.1\nslices: [{by: g}]", "confidence: 0.99", "max_unlabelled: 0"),
    (FLOOR + LENIENT, "columns: {cluster: c}", "columns: {id: c}"),
    (FLOOR + "slices: [{by: g, skip_below: 9}]", "columns: {cluster: c}", "confidence: 0.99"),
    (FLOOR + "max_unlabelled: 0.1\nslices: [{by: g}]", "columns: {cluster: c}", "min_rows: 2"),
    (
        FLOOR + LENIENT + "columns: {weight: w}",
        "weights: sampling\nmax_weight: 1000",
        "weights: frequency",
    ),
    ("thresholds: {balanced_accuracy: 0.7}", "task: multilabel", "task: multiclass"),
    (FLOOR, "max_unlabelled: 0.01", "max_unlabelled: 0"),
    (FLOOR, "invalid_predictions: wrong", "invalid_predictions: error"),
    (FLOOR + "expect_rows: {min: 10}", "expect_rows: 9", "expect_rows: {max: 20}"),
    (FLOOR + "expect_rows: 10", "expect_rows: {max: 11}", "expect_rows: {min: 10}"),
    (FLOOR + "classes: [a, b, c]", "classes: [a, b]", "classes: [c, b, a]"),
    (
        "task: multilabel\ncolumns: {truth: '*_true'}\n" + FLOOR,
        "classes: [a]",
        "columns: {prediction: '*_p'}",
    ),
    ("thresholds: {recall: {a: 0.9}}", "aliases: {a: b}", "aliases: {A: a}"),
    ("thresholds: {recall: {1: 0.9}}", "aliases: {true: 0}", "aliases: {true: 1}"),
    (FLOOR + "aliases: {x: a}", "aliases: {x: b}", "aliases: {y: b}"),
    (FLOOR, "abstain: unsure\nthresholds: {coverage: 0.1}", "thresholds: {coverage: 0.1}"),
    ("thresholds: {coverage: 0.5}\nabstain: x", "abstain: [x, y]", "abstain: [x]"),
    (FLOOR + "where: {split: test}", "where: {split: test, easy: 1}", "where: {split: [test]}"),
    (FLOOR + "columns: {truth: gold}", "columns: {truth: y_pred}", "columns: {prediction: p}"),
    (
        FLOOR + "read: {skip_rows: 0}",
        "predictions: {read: {skip_rows: 9}}",
        "read: {separator: tab}",
    ),
    (
        FLOOR + "columns: {id: id}\nduplicates: error",
        "predictions: {duplicates: identical}",
        "predictions: p.csv",
    ),
    (FLOOR + "columns: {id: id}\ntruth: t.csv", "truth: t.csv", "truth: org/t.csv"),
    (
        FLOOR + "columns: {id: id}\ntruth: t",
        "truth: {version: 1}",
        "predictions: {path: p, version: 1}",
    ),
    (
        FLOOR + "predictions: {connection: a}",
        "predictions: {table: t, connection: b}",
        "predictions: {table: t}",
    ),
    (FLOOR + "schema: s.yaml", "schema: s.yaml", "schema: ./org/s.yaml"),
    (
        FLOOR + "columns: {weight: w}\nweights: sampling\nmax_weight: 9",
        "max_weight: 2",
        "max_weight: 9.0",
    ),
    (FLOOR + "columns: {weight: w}\nweights: sampling", "weights: frequency", "max_weight: 2"),
    (FLOOR + "columns: {score: s}\npositive: a\ncutoff: 0.5", "cutoff: 0.1", "scores: logit"),
    (
        FLOOR + "slices: [{by: g}]",
        "slices: [{by: g, skip_below: 5}]",
        "slices: [{by: h, skip_below: 5}]",
    ),
    (
        FLOOR + "slices: [{by: g}]",
        "slices: [{by: g, judge: lenient}]",
        "slices: [{by: g, judge: strict}]",
    ),
    (
        FLOOR + "slices: [{by: g}]",
        "slices: [{by: g, thresholds: {recall: 0.1}}]",
        "slices: [{by: g, thresholds: {f1: 0.1}}]",
    ),
    (
        "slices: [{by: g, max_gap: {recall: 0.1}}]",
        "slices: [{by: g, max_gap: {recall: 0.2}}]",
        "slices: [{by: g, max_gap: {recall: 0}}]",
    ),
    (
        "slices: [{by: g, min_ratio: {recall: 0.8}}]",
        "slices: [{by: g, min_ratio: {recall: 0.7}}]",
        "slices: [{by: g, require: n}]",
    ),
    (AUDIT + "{every: day}", "audit: {every: year}", "audit: {last: 3}"),
    (AUDIT + "{every: day, last: 3}", "audit: {last: 2}", "audit: {lookback: 2}"),
    (AUDIT + "{every: day}", "audit: {delay: 30d}", "audit: {max_age: 1d}"),
    (
        AUDIT + "{max_age: 1d}",
        "audit: {every: day, max_age: 25h}",
        "audit: {every: day, max_age: 23h}",
    ),
    (
        AUDIT + "{every: day, expect_rows: {min: 9}}",
        "audit: {expect_rows: 8}",
        "audit: {expect_rows: 9}",
    ),
    (LENIENT + AUDIT + "{every: day}", "audit: {last: 50}", "audit: {last: 1}"),
]


@pytest.mark.parametrize(("policy", "looser", "tighter"), PAIRS)
def test_loosening_is_refused_and_tightening_is_not(policy, looser, tighter):
    assert_says(error_of(policy, looser), "gate.yaml, line", "loosen org/policy.yaml", "waiver")
    assert extended(policy, tighter).rules


def test_a_refusal_gives_both_lines_and_the_policy_s_value():
    message = error_of("min_rows: 2\n" + FLOOR, "thresholds:\n  recall:\n    a: 0.4")
    assert message.startswith(
        "gate.yaml, line 4: thresholds.recall.a: would loosen org/policy.yaml, line 2, "
        "which sets `thresholds.recall` to '0.5'."
    )


def test_each_class_has_the_strictest_limit_and_the_place_of_its_rule():
    write(
        "org/policy.yaml",
        'name: policy\nthresholds:\n  recall:\n    "*": 0.1\n    a: 0.2\n    b: 0.9',
    )
    report = gate(EXTENDS + FLOOR, TABLE + "c,c,n\n")
    assert [(each.label, each.limit, each.file, each.line) for each in report.checks] == [
        ("a", 0.5, "gate.yaml", 2),
        ("b", 0.9, "org/policy.yaml", 6),
        ("c", 0.5, "gate.yaml", 2),
    ]
    assert report.name == "gate"


def test_paths_are_relative_to_the_file_that_has_them():
    write("org/base/rules.yaml", "truth: t.csv\ncolumns: {id: id}\n" + FLOOR)
    write("org/base/t.csv", "id,y_true\n1,a\n2,b\n")
    write("org/policy.yaml", "extends: base/rules.yaml")
    write("models/p.csv", "id,y_pred\n1,a\n2,b\n")
    report = quality_gate.check(
        write("models/m.yaml", "extends: ../org/policy.yaml\npredictions: p.csv")
    )
    assert (report.verdict, report.rows) == ("pass", 2)
    for entry in report.config["extends"]:
        with open(entry["path"], "rb") as file:
            assert entry["sha256"] == hashlib.sha256(file.read()).hexdigest()
    assert len(report.config["extends"]) == 2
    assert report.config["effective"]["thresholds"] == {"recall": 0.5}


@pytest.mark.parametrize("names", ["[a.yaml, b.yaml]", "[b.yaml, a.yaml]"])
def test_of_several_policies_the_strictest_holds(names):
    write("base.yaml", "slices: [{by: g, thresholds: {accuracy: 0.1}}]\nmax_unlabelled: 0.5")
    write("a.yaml", "extends: base.yaml\nmax_unlabelled: 0.1\n" + FLOOR)
    write("b.yaml", "extends: ./base.yaml\nthresholds: {recall: {a: 0.7, b: 0.1}}")
    report = gate(f"extends: {names}", TABLE)
    assert [check.limit for check in report.checks if not check.slice] in ([0.7, 0.5], [0.5, 0.7])
    assert len(report.checks) == 4
    assert report.config["effective"]["max_unlabelled"] == 0.1


def test_a_second_policy_is_no_way_round_the_first():
    write("a.yaml", FLOOR + "where: {g: s}")
    write("b.yaml", "where: {g: n}")
    assert_says(refusal("extends: [b.yaml, a.yaml]", TABLE), "b.yaml, line 1", "loosen a.yaml")
    write("b.yaml", "max_unlabelled: 1")
    assert "y_true" in refusal("extends: [a.yaml, b.yaml]", TABLE + ",a,s\n")
    write("b.yaml", "extends: a.yaml\nthresholds: {coverage: 0}")
    assert_says(refusal("extends: b.yaml\nabstain: x", TABLE), "loosen a.yaml")


def test_a_policy_s_slices_keep_the_rules_that_they_borrow():
    write("org/policy.yaml", FLOOR + "slices: [{by: g}]")
    checks = by_id(gate(EXTENDS + "slices: [{by: g, thresholds: {accuracy: 0.1}}]", TABLE))
    assert checks["threshold/recall/a/g=s"].status == "fail"
    assert checks["threshold/accuracy/g=s"].status == "pass"
    write("org/policy.yaml", "slices: [{by: g}]")
    assert by_id(gate(EXTENDS + FLOOR, TABLE))["threshold/recall/a/g=s"].status == "fail"


def test_more_lenient_checks_do_not_raise_the_proof_that_the_policy_s_need():
    rows = [f"a,{'a' if n < 5 else 'b'},n,{n}\n" for n in range(10)]
    table = "y_true,y_pred,g,h\n" + "".join(rows) + "b,b,s,x *90\n"
    policy = write("org/policy.yaml", "thresholds: {accuracy: 0.85}\n" + LENIENT)
    added = "thresholds: {recall: 0, f1: 0}\nslices: [{by: h, judge: lenient}]"
    for config in (policy, write("gate.yaml", EXTENDS + added)):
        checks = by_id(quality_gate.check(config, write("p.csv", table)))
        assert checks["threshold/accuracy/g=n"].status == "fail"


def test_an_alias_may_respell_a_class_but_not_merge_two():
    write("org/policy.yaml", FLOOR)
    assert gate(EXTENDS + "aliases: {LABEL_0: a}", TABLE.replace("a,a", "a,LABEL_0"))
    assert_says(refusal(EXTENDS + "aliases: {a: b}", TABLE), "line 2", "org/policy.yaml", "waiver")
    write("org/policy.yaml", FLOOR + "classes: [a, b]")
    assert gate(EXTENDS + "aliases: {A: a}", TABLE + "A,a,n\n")


@pytest.mark.parametrize(
    "own",
    [
        "classes: [a, b, junk]",
        "warn: {recall: {junk: 0}}",
        "aliases: {x: junk}",
        "invalid_predictions: error",
    ],
)
def test_a_stray_prediction_cannot_be_made_a_class(own):
    strays = TABLE + "b,junk,n *2\n"
    write("org/policy.yaml", WRONG)
    assert gate(EXTENDS, strays).checks[0].value == 6 / 8
    assert_says(refusal(EXTENDS + own, strays), "gate.yaml", "loosen org/policy.yaml", "'junk'")
    assert gate(EXTENDS + own, TABLE)
    assert gate(EXTENDS + own, strays + "junk,junk,n\n")
    for vouching in ("classes: [a, b, junk]", "warn: {f1: {junk: 0}}"):
        write("org/policy.yaml", WRONG + vouching)
        assert gate(EXTENDS + own, strays).checks[0].value == 1


def test_a_class_with_a_score_is_no_stray():
    policy = write("org/policy.yaml", WRONG + "columns: {score: p_*}")
    table = "y_true,p_a,p_b,p_c\na,1,0,0\nb,0,1,0\nb,0,0,1\n"
    assert quality_gate.check(policy, write("p.csv", table))
    assert gate(EXTENDS, table)


def test_an_entry_for_the_same_columns_tightens_the_policy_s():
    write(
        "org/policy.yaml",
        "slices: [{by: g, skip_below: 10, require: n, thresholds: {accuracy: 0.1}}]",
    )
    report = gate(EXTENDS + "slices: [{by: g, require: s, thresholds: {accuracy: 0.6}}]", TABLE)
    assert [(each.limit, each.status) for each in report.checks] == [(0.6, "pass"), (0.6, "fail")]


@pytest.mark.parametrize(
    "change",
    [
        "thresholds.recall=0.1",
        "thresholds.recall.a=0.1",
        "thresholds={recall: 0}",
        "confidence=0.6",
    ],
)
def test_set_is_held_to_the_policy(change):
    assert_says(error_of(FLOOR, changes=[change]), "--set", "loosen org/policy.yaml", "waiver")


@pytest.mark.parametrize("change", ["extends=easy.yaml", "extends=[easy.yaml]"])
def test_set_adds_a_policy_and_sheds_none(change):
    write("easy.yaml", "thresholds: {recall: 0, f1: 0}")
    assert [rule.limits for rule in extended(FLOOR, changes=[change]).rules] == [
        {"*": 0.5},
        {"*": 0},
    ]


@pytest.mark.parametrize(
    ("policy", "words"),
    [
        ("\nextends: ../gate.yaml", ["org/policy.yaml, line 2", "circle"]),
        ("extends: policy.yaml", ["org/policy.yaml, line 1", "circle"]),
        ("extends:\n- gone.yaml", ["org/policy.yaml, line 2", "no file org/gone.yaml"]),
        ("extends: .", ["no file"]),
        ("extends: https://u:s3cret@example.invalid/p.yaml", ["is a URL", "local file"]),
        ("extends: {a: b}", ["org/policy.yaml, line 1", "extends"]),
        ("\ntresholds: {recall: 1}", ["org/policy.yaml, line 2", "'thresholds'"]),
        ("- a", ["org/policy.yaml", "mapping"]),
        (
            "waivers:\n- {check: threshold/recall/a, limit: 0, until: 2099-01-01}",
            ["org/policy.yaml, line 2", "reason"],
        ),
        ("\nweights: sampling", ["org/policy.yaml, line 2", "does nothing"]),
    ],
)
def test_faults_in_a_policy(policy, words):
    message = error_of(policy, FLOOR)
    assert_says(message, *words)
    assert "s3cret" not in message


def test_a_circle_through_a_link():
    os.symlink("gate.yaml", "link.yaml")
    assert "circle" in refusal("extends: link.yaml\n" + FLOOR, TABLE)


def test_limits_on_depth_and_number():
    for n in range(60):
        write(f"deep{n}.yaml", f"extends: deep{n + 1}.yaml")
        write(f"wide{n}.yaml", FLOOR)
    assert "10 levels" in refusal("extends: deep0.yaml", TABLE)
    assert "50 policies" in refusal({"extends": [f"wide{n}.yaml" for n in range(60)]}, TABLE)
