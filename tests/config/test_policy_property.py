"""Whatever a config says: if it passes without a waiver, so does each policy that it extends."""

import json
import random
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from support import write

import quality_gate
from quality_gate import GateError

LIMITS = [0, 0.3, 0.5, 0.6, 0.7, 0.8]


def table(rng):
    rows = []
    for group in "nsw":
        for truth in "abc":
            skill = rng.choice([0.5, 0.8, 0.9, 1, 1])
            for _ in range(rng.choice([6, 15, 30])):
                prediction = truth if rng.random() < skill else rng.choice("abc")
                rows.append(
                    {"y_true": truth, "y_pred": prediction, "g": group, "h": rng.choice("xy")}
                )
    for key, value in (("y_true", None), ("y_pred", None), ("y_pred", "unsure")):
        for row in rng.sample(rows, 4) if rng.random() < 0.12 else ():
            row[key] = value
    return pl.DataFrame(rows)


def some(rng, share, choices):
    return {key: rng.choice(values) for key, values in choices.items() if rng.random() < share}


def rules(rng, share):
    by_class = some(rng, 0.5, dict.fromkeys("*abc", LIMITS)) or rng.choice(LIMITS)
    metrics = {"recall": [by_class], "precision": LIMITS, "accuracy": LIMITS, "coverage": LIMITS}
    found = some(rng, share, metrics)
    return {"thresholds": found} if found else {}


def entry(rng):
    settings = {
        "judge": ["lenient", "lenient", "estimate", "strict", {"thresholds": "lenient"}],
        "skip_below": [0, 3, 10],
        "max_gap": [{"accuracy": limit} for limit in (0.1, 0.3, 0.5)],
    }
    return {"by": rng.choice(["g", "g", "h"])} | some(rng, 0.4, settings) | rules(rng, 0.2)


def config(rng, share):
    settings = {
        "judge": ["estimate", "strict", {"thresholds": "strict"}, {"max_gap": "estimate"}],
        "min_rows": [1, 5, 20],
        "confidence": [0.8, 0.95, 0.999],
        "max_unlabelled": [0, 0.05],
        "invalid_predictions": ["error", "wrong"],
        "expect_rows": [{"min": 100}, {"min": 150}, {"max": 150}, {"max": 300}],
        "classes": [["a", "b", "c"], ["a", "b"], ["a", "b", "c", "unsure"]],
        "aliases": [{"a": "b"}, {"c": "a"}, {"A": "a"}],
        "abstain": ["unsure"],
    }
    slices = [entry(rng) for _ in range(rng.choice([0, 1, 1, 2]))]
    return some(rng, share, settings) | ({"slices": slices} if slices else {})


def verdict(path, rows):
    try:
        return quality_gate.check(path, rows).verdict
    except GateError:
        return "error"


def told(name, own, alone):
    """The policy with the config's abstentions and, if it cannot read the rows, its aliases."""
    keys = ["abstain", "aliases"] if alone == "error" else ["abstain"]
    return json.loads(Path(name).read_text()) | {key: own[key] for key in keys if key in own}


@pytest.mark.parametrize("seed", [0, 1, 8])
def test_a_config_that_passes_has_passed_its_policies(seed):
    rng, outcomes = random.Random(seed), Counter()
    for _ in range(40):
        rows, policies = table(rng), {}
        for name in ["first.yaml", "second.yaml"][: rng.choice([1, 1, 2])]:
            policy = config(rng, 0.12) | (rules(rng, 0.4) or {"thresholds": {"recall": 0.6}})
            policy.pop("abstain", None)
            if policies and rng.random() < 0.5:
                policy["extends"] = "first.yaml"
            policies[name] = verdict(write(name, json.dumps(policy)), rows)
        for _ in range(8):
            own = config(rng, 0.12) | rules(rng, 0.15) | {"extends": list(policies)}
            found = verdict(write("gate.yaml", json.dumps(own)), rows)
            outcomes[found] += 1
            if found == "pass":
                for name, alone in policies.items():
                    assert alone == "pass" or verdict(told(name, own, alone), rows) == "pass", own
    assert min(outcomes["pass"], outcomes["fail"], outcomes["error"]) >= 10, outcomes
