"""For every key: what it would mean for a config to loosen it against its policy."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import neg
from typing import Any

from quality_gate.config.models import Audit, Columns, ReferencePeriod, RowRange, Settings, Slicing
from quality_gate.config.tables import Location, Read
from quality_gate.config.values import Section
from quality_gate.kinds import KINDS, KINDS_BY_KEY


@dataclass(frozen=True, kw_only=True, eq=False)
class Decision:
    strictness: Callable[[Any], Any] | None = None  # without it, any other value loosens
    binds_default: bool = False  # a policy that is silent has set the default


OWN = Decision()  # describes the model or its data: the config's own, unless the policy sets it
HIGHER = Decision(strictness=lambda value: value)
LOWER = Decision(strictness=neg)
SAME = Decision(binds_default=True)
AT_LEAST = Decision(strictness=float, binds_default=True)
AT_MOST = Decision(strictness=neg, binds_default=True)
JUDGE = Decision(strictness=["lenient", "estimate", "strict"].index, binds_default=True)
LIMITS = Decision()  # for each metric and class: HIGHER or LOWER, as the kind and metric have it
KEY_BY_KEY = Decision()  # each inner key has its own decision; an alias is OWN
ADDED = Decision()  # the policy's entries stay, beside the config's
NOT_INHERITED = Decision()

_TOP_RULES = {kind.key: LIMITS for kind in KINDS.values() if not kind.spans_slices}


def _own(keys: str) -> dict[str, Decision]:
    return dict.fromkeys(keys.split(), OWN)


# policy.py refuses what loosens another key's rules in a roundabout way.
DECISIONS: dict[type[Section], dict[str, Decision]] = {
    Settings: {
        **_TOP_RULES,
        **_own("task pair weights max_weight where duplicates schema classes abstain"),
        **_own("positive scores cutoff baseline_cutoff"),
        **dict.fromkeys(["predictions", "truth", "baseline", "columns", "read"], KEY_BY_KEY),
        **dict.fromkeys(["expect_rows", "aliases", "audit"], KEY_BY_KEY),
        "name": NOT_INHERITED,
        "extends": NOT_INHERITED,
        "max_unlabelled": AT_MOST,
        "invalid_predictions": Decision(strictness=["wrong", "error"].index, binds_default=True),
        "min_rows": AT_LEAST,
        "judge": JUDGE,
        "confidence": AT_LEAST,
        "slices": ADDED,
        "waivers": ADDED,
    },
    Slicing: {
        **dict.fromkeys(KINDS_BY_KEY, LIMITS),
        **_own("by bins"),  # other columns or bins make another entry
        "require": ADDED,
        "skip_below": AT_MOST,
        "judge": JUDGE,
    },
    Audit: {
        "every": OWN,
        "last": AT_LEAST,
        "lookback": HIGHER,
        "delay": SAME,  # a shorter one judges other windows, as does another zone
        "timezone": SAME,
        "max_age": LOWER,
        "expect_rows": KEY_BY_KEY,
        "reference": KEY_BY_KEY,
    },
    RowRange: {"min": HIGHER, "max": LOWER},
    ReferencePeriod: _own("from to"),
    Location: {**_own("path version table query connection id duplicates"), "read": KEY_BY_KEY},
    Columns: {
        **_own("truth prediction score ranking baseline baseline_score baseline_ranking"),
        **_own("id weight cluster time"),
    },
    Read: {
        **_own("format separator quote multiline encoding decimal skip_rows skip_footer header"),
        **_own("sheet records label_separator time_format"),
    },
}
