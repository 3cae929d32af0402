"""The bounds of MCC, kappa and macro F1, from plain formulas and numerical slopes."""

from collections import Counter

import numpy as np
import pytest
from references import REFERENCE
from scipy.stats import beta
from support import gate

INVALID = "?"


def cells(text):
    """From "ab3": three rows of the truth a, predicted as b."""
    return Counter({(each[0], each[1]): int(each[2:]) for each in text.split()})


def by_size(counts):
    sizes = Counter(truth for truth, _ in counts.elements())
    return sorted(sizes, key=sizes.get)


def by_scikit_learn(name):
    def metric(counts):
        truth, said = zip(*counts, strict=True)
        return REFERENCE[name](truth, said, sample_weight=list(counts.values()))

    return metric


def mcc_with_invalid(classes):
    """An invalid prediction is the largest wrong class. Of several, it spreads the predictions
    as widely as can be under a positive MCC, and not at all under a negative one."""

    def metric(counts):
        total, actual, said, valid = counts.total(), Counter(), Counter(), Counter()
        for (truth, prediction), count in counts.items():
            wrong = [name for name in classes if name != truth][-1]
            actual[truth] += count
            said[wrong if prediction == INVALID else prediction] += count
            valid[prediction] += count * (prediction != INVALID)
        valid = said if len(classes) == 2 else valid
        excess = sum(total * counts[name, name] - actual[name] * said[name] for name in classes)
        compared = valid.total() if excess < 0 else total
        truths = total**2 - sum(each**2 for each in actual.values())
        return excess / (truths * (compared**2 - sum(n**2 for n in valid.values()))) ** 0.5

    return metric


def slope(metric, counts, cell):
    step = Counter({cell: 1e-4})
    return (metric(counts + step) - metric(counts - step)) / 2e-4


def beta_bound(value, variance, level, low=-1, high=1):
    if value == pytest.approx(high):
        return high
    mean = (value - low) / (high - low)
    size = mean * (1 - mean) / (variance / (high - low) ** 2)
    return low + (high - low) * beta.ppf(level, mean * size, (1 - mean) * size)


def added_units(counts):
    (rarest, rare, *_), largest = by_size(counts), by_size(counts)[-1]
    misses = [(rarest, largest), (largest, rarest), (rare, rarest)]
    return misses, [(name, name) for name in (rarest, rare, largest)]


def bounds(metric, counts, low=-1, max_weight=1, cluster=lambda truth: 1):
    """The steps of docs/evidence.md. `cluster` gives the equal rows in each unit of a class."""

    def bound(added, level):
        weight = max_weight * cluster(added[0])
        more = counts + Counter({added: weight})
        squares = Counter({cell: n * cluster(cell[0]) for cell, n in counts.items()})
        squares[added] += weight**2
        variance = sum(n * slope(metric, more, cell) ** 2 for cell, n in squares.items())
        return beta_bound(metric(more), variance, level, low)

    misses, hits = added_units(counts)
    return min(bound(each, 0.05) for each in misses), max(bound(each, 0.95) for each in hits)


def checked(name, counts, **settings):
    truth, said = zip(*counts.elements(), strict=True)
    table = {"y_true": truth, "y_pred": said, "w": np.ones(len(truth))}
    check = gate({"thresholds": {name: 0}} | settings, table).checks[0]
    return check.value, check.lower, check.upper


@pytest.mark.parametrize(("name", "low"), [("mcc", -1), ("cohen_kappa", -1), ("macro_f1", 0)])
@pytest.mark.parametrize(
    "text",
    [
        "aa40 ab3 ac2 ba1 bb4 bc1 ca4 cb2 cc14",
        "aa2 ab9 ac1 ba5 bb1 bc14 ca22 cb9 cc3",
        "aa3 ab5 bb50 ba1 bd4 cc6 cb1 dd9 db11",
        "aa5 bb6 cc30",
        "aa1 ab7 bb60",
        "aa9 ba30 bb3",
        "aa3 ba9 bb1 ca20 cc4",
        "ab5 ac9 bb2 bc9 cb1 cc9",
    ],
)
def test_valid_predictions(name, low, text):
    counts, metric = cells(text), by_scikit_learn(name)
    expected = metric(counts), *bounds(metric, counts, low)
    assert checked(name, counts) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "aa40 ab3 a?6 bb7 b?2 ca4 cc14 c?3",
        "aa1 ab9 a?2 ba5 bc14 b?4 ca22 cb9 cc2 c?5",
        "aa9 ab2 a?3 ba4 bb30 b?5",
        "aa2 ab9 a?3 ba25 bb4 b?5",
    ],
)
def test_mcc_of_invalid_predictions(text):
    counts = cells(text)
    metric = mcc_with_invalid(by_size(counts))
    expected = metric(counts), *bounds(metric, counts)
    assert checked("mcc", counts, invalid_predictions="wrong") == pytest.approx(expected, abs=1e-6)


def test_mcc_adds_the_heaviest_row_that_could_be_drawn():
    counts = cells("aa40 ab3 ac2 ba1 bb4 bc1 ca4 cb2 cc14")
    found = checked("mcc", counts, columns={"weight": "w"}, weights="sampling", max_weight=3)
    assert found[1:] == pytest.approx(
        bounds(by_scikit_learn("mcc"), counts, max_weight=3), abs=1e-6
    )


@pytest.mark.parametrize("sizes", [{"a": 10, "b": 1, "c": 2}, {"a": 1, "b": 3, "c": 2}])
def test_mcc_adds_a_cluster_as_large_as_its_true_class_has(sizes):
    counts = cells("aa40 ab10 ac10 ba3 bb6 bc3 ca4 cb2 cc14")
    rows = [
        {"y_true": truth, "y_pred": said, "c": f"{truth}{said}{n // sizes[truth]}"}
        for (truth, said), count in counts.items()
        for n in range(count)
    ]
    check = gate("columns: {cluster: c}\nthresholds: {mcc: 0}", rows).checks[0]
    expected = bounds(by_scikit_learn("mcc"), counts, cluster=sizes.get)
    assert (check.lower, check.upper) == pytest.approx(expected, abs=1e-6)


def test_a_change_of_mcc_has_the_difference_of_the_two_influences():
    rows = ["aaa"] * 12 + ["aab"] * 4 + ["aba", "abb", "bab"] + ["bbb"] * 30 + ["bba", "baa"] * 3
    new, old = (Counter((row[0], row[n]) for row in rows) for n in (1, 2))
    metric = by_scikit_learn("mcc")
    variance = sum(
        count * (slope(metric, new, (y, p)) - slope(metric, old, (y, q))) ** 2
        for (y, p, q), count in Counter(rows).items()
    )

    def furthest(counts):
        misses, hits = (
            [metric(counts + Counter([cell])) - metric(counts) for cell in each]
            for each in added_units(counts)
        )
        return np.array([min(misses), max(hits)])

    shifts = 1.25 * (furthest(new) - furthest(old)[::-1])
    expected = [
        beta_bound(metric(new) - metric(old) + shift, variance + shift**2, level, -2, 2)
        for shift, level in zip(shifts, (0.05, 0.95), strict=True)
    ]
    table = [dict(zip(("y_true", "y_pred", "old"), row, strict=True)) for row in rows]
    check = gate("columns: {baseline: old}\nmax_regression: {mcc: 0}", table).checks[0]
    assert [check.lower, check.upper] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("text", "value"), [("aa9 ba5 ca3", 0), ("aa9 ba5 c?3 a?9", -1)])
def test_mcc_of_one_answer_is_0_unless_invalid_ones_make_it_negative(text, value):
    found, lower, upper = checked("mcc", cells(text), invalid_predictions="wrong")
    assert -1 <= lower <= found == value < upper < 1
