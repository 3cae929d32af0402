"""A config as flat settings that remember their file, so that several can be made one."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from quality_gate.config import decisions
from quality_gate.config.decisions import DECISIONS, Decision
from quality_gate.config.gate import judge_of
from quality_gate.config.models import RowRange, Settings
from quality_gate.config.source import VARIABLE, Key, Place, Tree
from quality_gate.config.values import EVERY_CLASS, Section
from quality_gate.kinds import KINDS, KINDS_BY_KEY, Kind
from quality_gate.metrics import METRICS, find_metric


@dataclass(frozen=True, kw_only=True)
class Setting:
    value: Any
    typed: Any  # None for a default
    decision: Decision
    tree: Tree
    key: Key  # as it is written there

    @property
    def place(self) -> Place:
        return self.tree.place(self.key)

    def loosens(self, other: "Setting") -> bool:
        strictness = self.decision.strictness
        if strictness is None:
            return self.decision is not decisions.ADDED and bool(self.value != other.value)
        return bool(strictness(self.value) < strictness(other.value))


@dataclass(frozen=True, kw_only=True)
class Layer:
    """A config or an entry of its `slices`. A limit's key ends in its class, if it has one."""

    settings: dict[Key, Setting]
    slices: list["Layer"] = field(default_factory=list)

    def get(self, *key: str | int) -> Setting | None:
        """The limit for every class stands in for that of a class that is not named."""
        found = self.settings.get(key)
        if found is None and key[0] in KINDS_BY_KEY and len(key) == 3:
            return self.settings.get((*key[:2], EVERY_CLASS))
        return found

    def value(self, *key: str | int) -> Any:
        return getattr(self.get(*key), "value", None)

    @cached_property
    def limits(self) -> dict[Key, Setting]:
        return {key: each for key, each in self.settings.items() if key[0] in KINDS_BY_KEY}

    @cached_property
    def forms(self) -> dict[Key, tuple[int, Setting]]:
        """For each kind and metric: the length of its limits' keys, and one of them."""
        return {key[:2]: (len(key), each) for key, each in self.limits.items()}

    @property
    def is_lenient(self) -> bool:
        return any(self.value("judge", key) == "lenient" for key in KINDS_BY_KEY)


def layer_of(tree: Tree, settings: Settings) -> Layer:
    slices = [
        Layer(settings=dict(_flat(tree, entry, tree.data["slices"][n], ("slices", n))))
        for n, entry in enumerate(settings.slices)
    ]
    return Layer(settings=dict(_flat(tree, settings, tree.data, ())), slices=slices)


def strictest(first: Layer, second: Layer) -> Layer:
    """The second's setting, unless it loosens the first's. The slices are those of both."""
    settings = {}
    for key in first.settings | second.settings:
        one, other = first.get(*key), second.get(*key)
        chosen = one if other is None or (one and other.loosens(one)) else other
        assert chosen
        settings[key] = chosen
    others = [entry for entry in second.slices if entry not in first.slices]
    return Layer(settings=settings, slices=[*first.slices, *others])


def without_defaults(own: Layer, policy: Layer) -> Layer:
    """Where a config is silent, it takes what its policy says."""
    items = own.settings.items()
    kept = {key: each for key, each in items if each.typed is not None or not policy.get(*key)}
    return replace(own, settings=kept)


def as_tree(layer: Layer, own: Tree) -> Tree:
    """The config as if it were one file, with each key at the place where it is written."""
    tree = Tree(own.name, {})
    tree.file, tree.places = own.file, {(): own.place(())}
    tree.data = _nested(layer, tree, ())
    if layer.slices:
        entries = enumerate(layer.slices)
        tree.data["slices"] = [_nested(entry, tree, ("slices", n)) for n, entry in entries]
    return tree


def _flat(tree: Tree, section: Section, typed: Any, at: Key) -> Iterator[tuple[Key, Setting]]:
    if not isinstance(typed, dict):  # a shorthand
        typed = dict.fromkeys(("min", "max") if isinstance(section, RowRange) else ["path"], typed)
    for name, value in section:
        name = type(section).model_fields[name].alias or name
        decision, text = DECISIONS[type(section)].get(name, decisions.SAME), typed.get(name)
        if decision is decisions.NOT_INHERITED or name == "slices":
            continue
        if text is None and (value is None or not decision.binds_default):
            continue
        whole = Setting(value=value, typed=text, decision=decision, tree=tree, key=(*at, name))
        for key, setting in _parts(name, whole):
            yield (name, *key), setting


def _parts(name: str, whole: Setting) -> Iterator[tuple[Key, Setting]]:
    """The smallest parts of one key that another file could set."""
    value, typed = whole.value, whole.typed

    def part(step: str | int, value: Any, decision: Decision = whole.decision) -> Setting:
        key = (*whole.key, step)
        return replace(whole, value=value, typed=typed[step], decision=decision, key=key)

    if whole.decision is decisions.LIMITS:
        for metric, limit in value.items():
            yield from _limits(KINDS_BY_KEY[name], metric, part(metric, limit))
    elif whole.decision is decisions.JUDGE:
        for key, kind in KINDS_BY_KEY.items():
            if judge := judge_of(value, kind):
                yield (key,), replace(whole, value=judge, typed=typed and judge)
            elif whole.key == ("judge",):
                yield (key,), replace(whole, value="estimate", typed=None)
    elif name == "aliases":
        for (alias, label), spelt in zip(value.items(), typed, strict=True):
            yield (alias,), part(spelt, label, decisions.OWN)
    elif whole.decision is decisions.KEY_BY_KEY:
        yield from _flat(whole.tree, value, typed, whole.key)
    elif name == "waivers":
        checks = [each.check for each in value]  # a config's waiver replaces its policy's
        yield from (((c, checks[:n].count(c)), part(n, c)) for n, c in enumerate(checks))
    elif name == "require":
        yield from (((repr(each),), replace(whole, value=each, typed=each)) for each in value)
    elif name in ("path", "schema") and isinstance(value, list | str):
        paths = value if isinstance(value, list) else [value]
        yield (), replace(whole, value=[_resolved(path, whole.place) for path in paths])
    elif name in ("classes", "abstain"):
        yield (), replace(whole, value=set(value))
    else:
        yield (), whole


def _limits(kind: Kind, name: str, whole: Setting) -> Iterator[tuple[Key, Setting]]:
    metric = find_metric(name)
    assert metric
    is_floor = kind.against is None and kind.higher_is_better(metric.higher_is_better)
    whole = replace(whole, decision=decisions.HIGHER if is_floor else decisions.LOWER)
    if not isinstance(whole.value, dict):
        yield (name, EVERY_CLASS) if metric.per_class else (name,), whole
        return
    for (label, limit), (spelt, text) in zip(whole.value.items(), whole.typed.items(), strict=True):
        yield (name, label), replace(whole, value=limit, typed=text, key=(*whole.key, spelt))


def _resolved(path: str, place: Place) -> str:
    is_fixed = "://" in path or path.startswith("~") or VARIABLE.match(path) or "\0" in path
    return path if is_fixed else os.path.realpath(place.folder / path)


def _nested(layer: Layer, tree: Tree, at: Key) -> dict[str, Any]:
    data: dict[Any, Any] = {}
    if by := layer.get("by"):
        tree.places[at] = by.place
    for key, setting in layer.settings.items():
        if setting.typed is None:
            continue
        if setting.decision is decisions.ADDED:
            entries = data.setdefault(key[0], [])
            key = (key[0], len(entries))
            entries.append(setting.typed)
        else:
            inner = data
            for step in key[:-1]:
                inner = inner.setdefault(step, {})
            inner[key[-1]] = setting.typed
        for depth in range(1, len(key)):
            around = setting.tree.place(setting.key[: len(at) + depth])
            tree.places.setdefault((*at, *key[:depth]), around)
        for inside in _keys_in(setting.typed):
            tree.places[*at, *key, *inside] = setting.tree.place((*setting.key, *inside))
    return _with_shorthands(data)


def _with_shorthands(data: dict[str, Any]) -> dict[str, Any]:
    """So that a history sees no change when a rule moves into a policy."""
    judges = list(data.get("judge", {}).values())
    if len(judges) == len(KINDS) and len(set(judges)) == 1:
        data["judge"] = judges[0]
    for limits in (data[key] for key in KINDS_BY_KEY if key in data):
        for name, limit in limits.items():
            if list(limit) == [EVERY_CLASS] and name in METRICS and METRICS[name].per_class:
                limits[name] = limit[EVERY_CLASS]
    return data


def _keys_in(typed: Any) -> Iterator[Key]:
    yield ()
    if isinstance(typed, dict | list):
        for step, item in typed.items() if isinstance(typed, dict) else enumerate(typed):
            yield from ((step, *key) for key in _keys_in(item))
