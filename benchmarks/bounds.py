"""How often a 95% bound lies on the wrong side of the truth.

    python benchmarks/bounds.py [DRAWS] [WORD]

Every draw of a design becomes a slice, or a day, of one table, so the bounds come from the gate
itself. The truth is the value on all the draws together. WORD picks the designs that have it.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import date, timedelta
from itertools import product

import numpy as np
import polars as pl
from scipy.special import expit, ndtr, softmax

import quality_gate

SUSPECT, AGAIN = 0.05, 5  # a rate this high is measured afresh, on this many times the draws
FIRST_DAY = date(2000, 1, 1)
FAMILIES = {
    "Shares of one class": ["recall", "specificity", "precision", "npv", "selection_rate"],
    "Accuracy, balanced, top k": ["accuracy", "balanced_accuracy", "top_2_accuracy"],
    "F1, macro and micro": ["f1", "macro_f1", "micro_f1"],
    "MCC, kappa": ["mcc", "cohen_kappa"],
    "ROC AUC": ["roc_auc"],
    "Average precision": ["average_precision"],
    "Brier": ["brier"],
    "Calibration error": ["calibration_error"],
}
METRICS = [name for names in FAMILIES.values() for name in names]
OF_ONE_CLASS = [*FAMILIES["Shares of one class"], "f1"]
MEANS = ["balanced_accuracy", "macro_f1", "micro_f1", "roc_auc", "average_precision"]
COMPARED = ["recall", "selection_rate", "balanced_accuracy", "f1"]


@dataclass(frozen=True, kw_only=True)
class Design:
    """A model is right by a margin, which is normal but for blunders. Class 0 is the rarest."""

    units: int
    shares: tuple = (0.1, 0.9)  # of the classes; in a multi-label task, of the rows that have each
    margin: float = 1.0  # in standard deviations: 1 is right 84% of the time, and 3 is 99.9%
    blunders: float = 0.0
    likeness: float = 0.9  # the correlation of the baseline's margins with the candidate's
    sizes: tuple = (1,)  # of a cluster, drawn from these
    correlation: float = 0.0  # of the margins in a cluster, whose blunders are shared
    is_pure: bool = False  # a cluster has one class
    heavy: tuple = (1, 0)  # a weight, and the share of rows that have it; they blunder more
    bias: float | None = None  # if set, outcomes come true this much more often than scored
    is_multilabel: bool = False
    groups: tuple = ()  # each one's margin, less `margin`; the first is a drift's reference
    compete: bool = False  # a cluster has a row of each of two groups, and selects one

    def rows(self, draws, random):
        unit = np.arange(draws * self.units)
        unit = unit.repeat(random.choice(self.sizes, len(unit)))
        size, classes = len(unit), len(self.shares)
        shape = (size, classes if self.is_multilabel else 1)

        def shared(draw):
            return draw(unit[-1] + 1)[unit][:, None]

        def noise():
            own = (1 - self.correlation) ** 0.5 * random.normal(size=shape)
            return own + self.correlation**0.5 * shared(random.standard_normal)

        is_heavy = random.random(size) < self.heavy[1]
        group = unit % max(len(self.groups), 1)
        chance = shared(random.random) if self.is_pure else random.random(shape)
        truth = np.searchsorted(np.cumsum(self.shares)[:-1], chance[:, 0])
        truth = chance < self.shares if self.is_multilabel else truth
        columns = {"draw": unit // self.units, "unit": unit, "group": group}
        columns["w"] = np.where(is_heavy, self.heavy[0], 1)
        new, rival = noise(), (truth + random.integers(1, classes, truth.shape)) % classes
        old = self.likeness * new + (1 - self.likeness**2) ** 0.5 * noise()
        for model, luck, blunders in (("new", new, self.blunders), ("old", old, self.blunders / 4)):
            margin = self.margin + luck + np.take(self.groups or [0], group)[:, None]
            margin[shared(random.random)[:, 0] < blunders + 0.3 * is_heavy * (model == "new")] = -6
            if self.is_multilabel:
                columns[model] = expit(np.where(truth, margin, -margin))
            elif classes == 2:
                columns[model] = expit(np.where(truth == 0, margin[:, 0], -margin[:, 0]))
            else:
                logits = random.normal(-3, 1, (size, classes))
                logits[np.arange(size), rival], logits[np.arange(size), truth] = 0, margin[:, 0]
                columns[model] = softmax(logits, axis=1)
        if self.bias is not None:
            columns["new"] = expit(self.margin * random.normal(size=size))
            columns["old"] = (columns["new"] + 2 * self.bias).clip(0, 1)
            truth = (ndtr(new[:, 0]) > columns["new"] + self.bias).astype(int)
        if self.compete:
            columns["group"] = np.arange(size) % 2
            columns["new"] = (columns["group"] == (shared(random.random)[:, 0] < 0.4)) * 1.0
        return pl.DataFrame(columns | {"y_true": truth.astype(int)})

    def config(self):
        config = {"columns": {"score": "new"}, "classes": list(range(len(self.shares)))}
        if self.is_multilabel:
            config |= {"task": "multilabel", "cutoff": 0.5}
        elif len(self.shares) == 2:
            config |= {"positive": 0, "cutoff": 0.5}
        if self.sizes != (1,) or self.is_multilabel:
            config["columns"]["cluster"] = "unit"
        if self.heavy[1]:
            config["columns"]["weight"] = "w"
            config |= {"weights": "sampling", "max_weight": self.heavy[0]}
        return config

    def rules(self):
        """Each is a kind of check and a metric."""
        if self.compete:
            return list(product(["max_gap", "min_ratio", "max_drift"], ["selection_rate"]))
        if self.groups:
            return list(product(["max_gap", "min_ratio", "max_drift"], COMPARED))
        names = [name for name in METRICS if name != "top_2_accuracy" or len(self.shares) > 2]
        if self.is_multilabel or self.bias is not None:
            names = MEANS if self.is_multilabel else ["brier", "calibration_error"]
        return list(product(["thresholds", "max_regression"], names))

    def cell(self, kind, metric):
        """Where a rule's miss rate goes in the table."""
        column = "Weights" if self.heavy[1] else "Clusters" if self.sizes != (1,) else "Rows"
        line = next(family for family, names in FAMILIES.items() if metric in names)
        if self.groups:
            line = {"max_gap": "Gaps", "min_ratio": "Ratios", "max_drift": "Drift"}[kind]
        return "Multi-label means" if self.is_multilabel else line, column, kind == "max_regression"


def designs():
    uneven, few_large = (1, 1, 2, 3, 5, 8, 20), (1,) * 9 + (40,)
    qualities = [{"margin": 0.3, "likeness": 0}, {"margin": 1.6}, {"margin": 4, "blunders": 0.03}]
    for (units, shares), quality in product(
        [(20, (0.4, 0.6)), (100, (0.06, 0.94)), (400, (0.25, 0.75)), (120, (0.05, 0.15, 0.8))],
        qualities,
    ):
        yield Design(units=units, shares=shares, **quality)
    yield Design(units=600, shares=(0.02, 0.98), margin=2.6, likeness=0.99)
    yield Design(units=300, shares=(0.5, 0.5), margin=4, blunders=0.011)
    yield Design(units=80, shares=(0.125,) * 8, margin=2, blunders=0.03)
    for (units, sizes, is_pure), quality in product(
        [(12, uneven, False), (60, uneven, True), (50, few_large, False)], qualities[1:]
    ):
        yield Design(
            units=units,
            shares=(0.25, 0.75),
            sizes=sizes,
            correlation=0.8,
            is_pure=is_pure,
            **quality,
        )
    yield Design(units=40, shares=(0.5, 0.5), sizes=(10,), margin=4, blunders=0.08)
    yield Design(units=40, shares=(0.1, 0.3, 0.6), sizes=uneven, correlation=0.8, blunders=0.05)
    for units, heavy, margin in [(100, (20, 0.02), 3), (400, (10, 0.03), 1.6), (150, (3, 0.5), 1)]:
        yield Design(units=units, shares=(0.3, 0.7), heavy=heavy, margin=margin)
    yield Design(units=200, shares=(0.1, 0.3, 0.6), heavy=(5, 0.1), margin=3)
    yield Design(units=60, shares=(0.3, 0.7), heavy=(5, 0.1), sizes=uneven, correlation=0.8)
    for units, margin, bias in [(300, 0, 0), (1000, 0, 0.1), (1000, 1.5, 0), (1000, 1.5, 0.05)]:
        yield Design(units=units, margin=margin, bias=bias)
    yield Design(units=100, margin=0.3, bias=0.1, sizes=(8,), correlation=0.95)
    labels = Design(units=100, shares=(0.06, 0.2, 0.5), is_multilabel=True, correlation=0.9)
    yield from (replace(labels, **quality) for quality in qualities)
    yield replace(labels, units=40, sizes=uneven, blunders=0.05)
    for (units, margin), groups in product(
        [(60, 0.3), (600, 0.3), (300, 2.2)], [(0, 0), (0, -0.8), (0, 0, 0, 0, 0), (0, -0.4, -0.8)]
    ):
        yield Design(units=units, shares=(0.4, 0.6), margin=margin, groups=groups)
    pair = Design(units=120, shares=(0.4, 0.6), groups=(0, -0.8))
    yield from (replace(pair, sizes=uneven, correlation=0.8), replace(pair, heavy=(4, 0.2)))
    yield replace(pair, units=200, sizes=(2,), compete=True)


def checks(design, rules, draws, random):
    """The checks of all the draws together, and those of each draw."""
    rows, config, limits = design.rows(draws, random), design.config(), defaultdict(dict)
    for kind, metric in rules:
        limits[kind][metric] = {0: 0.5} if metric in OF_ONE_CLASS else 0.5
    if not design.groups:
        config["columns"] |= {"baseline_score": "old"} if "max_regression" in limits else {}
        found = quality_gate.check(config | limits | {"slices": [{"by": "draw"}]}, rows).checks
        return [c for c in found if not c.slice], [c for c in found if c.slice]

    def audit(day, days, **more):
        table = rows.with_columns(day=pl.lit(FIRST_DAY) + pl.duration(days=day))
        timed = config | {"columns": config["columns"] | {"time": "day"}} | more
        timed["audit"] = {"every": "day", "last": days} | more.get("audit", {})
        end = table["day"].max() + timedelta(days=1)
        return quality_gate.audit(timed, table, as_of=end.isoformat()).checks

    whole, each = [], []
    if drift := limits.pop("max_drift", None):
        reference = {"reference": {"from": FIRST_DAY, "to": FIRST_DAY}}
        found = audit(pl.col("group"), 1, max_drift=drift, slices=[{"by": "draw"}], audit=reference)
        whole, each = [c for c in found if not c.slice], [c for c in found if c.slice]
    if limits:
        slices = [{"by": "group"} | limits]
        whole += quality_gate.check(config | {"slices": slices}, rows).checks
        each += audit(pl.col("draw"), draws, slices=slices)
    return whole, each


def misses(design, rules, draws, random):
    """For each rule, the worse side's miss rate among the draws that have bounds."""
    whole, each = checks(design, rules, draws, random)
    bounds = defaultdict(list)
    for check in each:
        if check.lower is not None:
            bounds[check.kind, check.metric].append((check.lower, check.upper))
    rates = {}
    for check in whole:
        lower, upper = np.array(bounds[check.kind, check.metric]).T
        sides = np.mean(lower > check.value + 1e-9), np.mean(upper < check.value - 1e-9)
        rates["thresholds" if check.kind == "threshold" else check.kind, check.metric] = max(sides)
    return rates


def main(draws=2_000, word=""):
    draws, worst = int(draws), defaultdict(float)
    chosen = [(seed, design) for seed, design in enumerate(designs()) if word in repr(design)]
    for seed, design in chosen:
        random = np.random.default_rng(seed)
        rates = misses(design, design.rules(), draws, random)
        if suspects := [rule for rule, rate in rates.items() if rate > SUSPECT]:
            again = [misses(design, suspects, draws, random) for _ in range(AGAIN)]
            rates |= {rule: np.mean([each[rule] for each in again]) for rule in suspects}
        for rule, rate in rates.items():
            worst[design.cell(*rule)] = max(worst[design.cell(*rule)], rate)
        if high := {rule: f"{rate:.1%}" for rule, rate in rates.items() if rate > 0.055}:
            print(design, high, file=sys.stderr)
    print(
        f"{len(chosen)} designs of {draws:,} draws; {AGAIN * draws:,} where over {SUSPECT:.0%}.\n"
    )
    columns = list(product([False, True], ["Rows", "Clusters", "Weights"]))
    titles = [f"Change, {name.lower()}" if is_change else name for is_change, name in columns]
    print(f"| Bound on | {' | '.join(titles)} |\n{'|---' * (len(titles) + 1)}|")
    for line in dict.fromkeys([*FAMILIES, *(line for line, _, _ in worst)]):
        rates = (worst.get((line, name, is_change)) for is_change, name in columns)
        print(f"| {line} | {' | '.join('' if rate is None else f'{rate:.1%}' for rate in rates)} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
