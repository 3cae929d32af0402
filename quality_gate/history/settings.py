"""Comparing two configs as they were judged, which reports hold as `config.effective`."""

from collections.abc import Iterator
from math import inf
from typing import Any

from quality_gate.kinds import KINDS_BY_KEY

Key = tuple[str, ...]

_TABLES = ("predictions", "truth", "baseline")
# Below these, keys are the user's columns and classes, which may be named like settings.
_USERS_OWN_KEYS = ("where", "aliases", "bins", "cutoff", "baseline_cutoff")
_JUDGED = [key for key, kind in KINDS_BY_KEY.items() if kind.blocks]
_JUDGES = ["lenient", "estimate", "strict"]
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}


def comparable(config: dict[str, Any] | None) -> dict[str, Any] | None:
    """Without what differs from run to run anyway, and with `slices` by their columns."""
    if not config:
        return None
    kept = {key: config[key] for key in config if key not in ("name", "extends", "waivers")}
    for key in _TABLES:
        table = config[key] if isinstance(config.get(key), dict) else {}
        kept[key] = {name: table[name] for name in table if name not in ("path", "version")}
    kept["slices"] = {}
    for entry in config.get("slices") or []:
        name = entry["by"] if isinstance(entry["by"], str) else ", ".join(entry["by"])
        while name in kept["slices"]:
            name += "'"
        kept["slices"][name] = entry | {"judge": _inherited(entry.get("judge"), config["judge"])}
    return kept


def differences(before: Any, after: Any, key: Key = ()) -> Iterator[tuple[Key, Any, Any]]:
    """Each innermost key whose value differs, with both values."""
    if isinstance(before, dict) and isinstance(after, dict) and _within_entry(key) != ("judge",):
        for name in before | after:
            yield from differences(before.get(name), after.get(name), (*key, name))
    elif before != after:
        yield key, before, after


def sets_limits(key: Key) -> bool:
    """Is this a rule, or a whole entry of `slices`?"""
    own = _within_entry(key)
    return not own or own[0] in KINDS_BY_KEY


def loosens(key: Key, before: Any, after: Any) -> bool:
    """Does the change make the gate easier to pass, whatever the data?"""
    key = _within_entry(key)
    if key[0] in _USERS_OWN_KEYS or (key[0] == "columns" and len(key) > 2):
        return False
    match key[-1]:
        case "read":  # a table's own section came or went
            return any(loosens(*each) for each in differences(before or {}, after or {}))
        case "min_rows" | "min" | "confidence" | "last" | "max_weight":
            return _amount(after, unset=0) < _amount(before, unset=0)
        case "max_unlabelled" | "skip_below" | "skip_footer" | "delay":
            return _amount(after, unset=0) > _amount(before, unset=0)
        case "max" | "max_age":
            return _amount(after, unset=inf) > _amount(before, unset=inf)
        case "expect_rows" | "schema" | "classes" | "id" | "cluster":
            return after is None
        case "require":
            return any(item not in (after or []) for item in before or [])
        case "invalid_predictions":
            return bool(after == "wrong")
        case "judge":
            old, new = _by_kind(before), _by_kind(after)
            return any(_JUDGES.index(new[kind]) < _JUDGES.index(old[kind]) for kind in _JUDGED)
    return False


def _within_entry(key: Key) -> Key:
    """Without the steps that lead to an entry of `slices`."""
    return key[2:] if key[:1] == ("slices",) else key


def _by_kind(judge: Any) -> dict[str, str]:
    if isinstance(judge, dict):
        return dict.fromkeys(_JUDGED, "estimate") | judge
    return dict.fromkeys(_JUDGED, judge)


def _inherited(own: Any, top: Any) -> Any:
    """The judge of an entry of `slices`."""
    return _by_kind(top) | own if isinstance(own, dict) else own or top


def _amount(value: Any, *, unset: float) -> float:
    """A number, or a duration such as 2d in seconds."""
    if isinstance(value, str):
        return float(value[:-1]) * _SECONDS[value[-1]]
    return unset if value is None else float(value)
