"""Gaps, ratios and drift."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
from fairlearn import metrics as fair
from references import REFERENCE
from scipy.optimize import brentq
from scipy.stats import beta
from support import gate

RULES = {"max_gap": {"recall": {"a": 0.1}}, "min_ratio": {"recall": {"a": 0.9}}}


def groups(*counts):
    lines = (f"{n},a,a *{hits}\n{n},a,b *{rows - hits}\n" for n, (hits, rows) in enumerate(counts))
    return "g,y_true,y_pred\n0,b,b\n" + "".join(lines)


def test_reference_values():
    gap, ratio = gate(
        {"slices": [{"by": "g"} | RULES]}, groups((40, 100), (60, 100), (45, 90))
    ).checks
    assert (gap.lower, gap.upper) == pytest.approx((0.023973, 0.316636), abs=1e-6)
    assert (ratio.lower, ratio.upper) == pytest.approx((0.512227, 0.953272), abs=1e-6)


def drift(limit, judge="estimate"):
    config = f"""
        columns: {{time: day}}
        judge: {judge}
        audit: {{every: day, reference: {{from: 2026-01-01, to: 2026-01-01}}}}
        max_drift: {{accuracy: {limit}}}
    """
    table = "day,y_true,y_pred\n2026-01-01,b,b *900\n2026-01-01,a,b *100\n"
    table += "2026-01-02,a,a *80\n2026-01-02,a,b *20\n"
    return gate(config, table, as_of="2026-01-03").checks[0]


def test_the_reference_value_of_drift():
    assert (drift(0.2).lower, drift(0.2).upper) == pytest.approx((-0.178685, -0.034422), abs=1e-6)


def test_more_rows_cannot_make_up_for_a_small_reference():
    assert drift(0.15, "strict").rows_needed > 100
    assert drift(0.11, "strict").rows_needed is None


@pytest.mark.parametrize("seed", range(12))
def test_the_bounds_are_the_extremes_over_all_pairs(seed):
    random = np.random.default_rng(seed)
    rows = random.choice([3, 10, 40, 400], random.integers(2, 14))
    hits = random.binomial(rows, random.uniform([0, 0.4, 0.9][seed % 3], 1, len(rows)))
    rate, pairs = hits / rows, list(permutations(range(len(rows)), 2))

    def lowest(i, j, factor, alpha):
        """Of the first rate minus a multiple of the second."""
        down = rate[i] - (beta.ppf(alpha, hits[i], rows[i] - hits[i] + 1) if hits[i] else 0)
        up = beta.isf(alpha, hits[j] + 1, rows[j] - hits[j]) - rate[j] if rate[j] < 1 else 0
        return rate[i] - factor * rate[j] - np.hypot(down, factor * up)

    def lowest_ratio(i, j, alpha):
        return brentq(lambda factor: lowest(i, j, factor, alpha), 0, 1e6) if hits[i] else 0

    gap, ratio = gate(
        {"slices": [{"by": "g"} | RULES]}, groups(*zip(hits, rows, strict=True))
    ).checks
    each = 0.05 / len(pairs)
    assert gap.lower == pytest.approx(max(0, *(lowest(*p, 1, each) for p in pairs)), abs=1e-7)
    assert gap.upper == pytest.approx(-min(lowest(*p, 1, 0.05) for p in pairs), abs=1e-7)
    assert ratio.lower == pytest.approx(min(lowest_ratio(*p, 0.05) for p in pairs), abs=1e-7)
    assert ratio.upper == pytest.approx(
        1 / max(1, *(lowest_ratio(*p, each) for p in pairs)), abs=1e-7
    )


@pytest.mark.parametrize(
    ("kind", "side", "step"), [("max_gap", "lower", 1e-4), ("min_ratio", "upper", -1e-4)]
)
def test_a_lenient_check_fails_just_where_its_bound_is_past_the_limit(kind, side, step):
    def check(limit):
        entry = {"by": "g", "judge": "lenient", kind: {"recall": {"a": limit}}}
        config = {"thresholds": {"accuracy": 0}, "slices": [entry]}
        return gate(config, groups((30, 100), (60, 100), (45, 90))).checks[-1]

    bound = getattr(check(0.5), side)
    assert (check(bound - step).status, check(bound + step).status) == ("fail", "warn")


@pytest.mark.parametrize("rule", [{"max_gap": {"accuracy": 0}}, {"min_ratio": {"accuracy": 1}}])
@pytest.mark.parametrize(("hits", "status"), [(80, "warn"), (50, "fail")])
def test_a_lenient_check_for_no_difference_needs_proof_too(rule, hits, status):
    config = {"thresholds": {"accuracy": 0}, "slices": [{"by": "g", "judge": "lenient"} | rule]}
    assert gate(config, groups((85, 100), (hits, 100))).checks[-1].status == status


def test_a_skipped_slice_is_no_part_of_the_bounds():
    config = {"slices": [{"by": "g", "skip_below": 10} | RULES]}
    assert (
        gate(config, groups((40, 100), (60, 100), (0, 2))).checks
        == gate(config, groups((40, 100), (60, 100))).checks
    )


def test_only_clusters_that_span_slices_widen_a_gap():
    config = {"columns": {"cluster": "c"}, "slices": [{"by": "g", "max_gap": {"accuracy": 0.5}}]}
    row = np.arange(200)
    table = pl.DataFrame({"g": row % 2, "y_true": row // 100, "y_pred": row // 2 % 2})
    apart, together = (gate(config, table.with_columns(c=c)).checks[0] for c in (row, row // 2))
    assert apart.upper == gate({"slices": config["slices"]}, table).checks[0].upper
    assert together.upper == pytest.approx(apart.upper * 2**0.5)


@pytest.mark.parametrize("reference", [{"from": "2026-01-01", "to": "2026-01-01"}, "r.csv"])
def test_drift_allows_for_clusters_that_are_in_both_periods(reference):
    """In the slice `both`, each cluster is right on one of two days, so the days move apart."""
    rows = [
        {"day": f"2026-01-0{day}", "g": g, "c": f"{g}{n}-{day * step}", "y_pred": (n + day) % 2}
        for g, step in (("apart", 1), ("both", 0))
        for day in (1, 2)
        for n in range(100)
    ]
    table = pl.DataFrame(rows).with_columns(y_true=1)
    table.head(100).vstack(table[200:300]).write_csv("r.csv")
    config = {
        "columns": {"time": "day", "cluster": "c"},
        "audit": {"every": "day", "reference": reference},
        "slices": [{"by": "g", "max_drift": {"accuracy": 0.15}, "judge": "strict"}],
    }
    apart, both = gate(config, table, as_of="2026-01-03").checks
    reach = 0.5 - beta.ppf(0.05, 50, 51)
    assert (both.lower, both.upper) == pytest.approx((-2 * reach, 2 * reach))
    assert both.status == "inconclusive"
    assert apart.lower == pytest.approx(-reach * (2 if reference == "r.csv" else 2**0.5))


@pytest.mark.parametrize("is_weighted", [False, True])
def test_gaps_and_ratios_equal_fairlearn_s(is_weighted):
    random = np.random.default_rng(3)
    truth, group = random.integers(0, 2, 900), random.integers(0, 5, 900)
    said = np.where(random.random(900) < 0.6 + group / 20, truth, 1 - truth)
    weight = random.random(900) if is_weighted else np.ones(900)
    functions = {
        "recall": fair.true_positive_rate,
        "specificity": fair.true_negative_rate,
        "selection_rate": fair.selection_rate,
    }
    limits = {name: {1: 0.5} for name in functions}
    for name in ("accuracy", "balanced_accuracy", "macro_f1"):
        functions[name], limits[name] = REFERENCE[name], 0.5
    frame = fair.MetricFrame(
        metrics=functions,
        y_true=truth,
        y_pred=said,
        sensitive_features=group,
        sample_params={name: {"sample_weight": weight} for name in functions},
    )
    config = {"slices": [{"by": "g", "max_gap": limits, "min_ratio": limits}]}
    config |= {"columns": {"weight": "w"}, "weights": "sampling"} if is_weighted else {}
    checks = gate(
        config, pl.DataFrame({"y_true": truth, "y_pred": said, "g": group, "w": weight})
    ).checks
    expected = {"max_gap": frame.difference(), "min_ratio": frame.ratio()}
    assert len(checks) == 2 * len(functions)
    for check in checks:
        assert check.value == pytest.approx(expected[check.kind][check.metric], abs=1e-12)
