"""--set KEY=VALUE: keys changed for one run."""

from collections.abc import Sequence
from copy import copy
from typing import Any

from quality_gate.config.source import TABLES, Key, Place, Tree
from quality_gate.config.values import EVERY_CLASS
from quality_gate.errors import refusal
from quality_gate.kinds import KINDS_BY_KEY
from quality_gate.text import quoted, redact


def changed(written: Tree, changes: Sequence[str]) -> Tree:
    """A copy of the tree, with each KEY=VALUE applied."""
    tree = copy(written)
    tree.data = copy(written.data)
    for change in changes:
        _apply(tree, change)
    return tree


def recorded(change: str) -> str:
    """For the report. The effective config has a connection or a query without its secrets."""
    if "connection" in change or "query" in change:
        return change.partition("=")[0] + "=***"
    return redact(change)


def _apply(tree: Tree, change: str) -> None:
    """The key is dotted, and a number steps into a list. The value is YAML."""
    path, equals, text = change.partition("=")
    if not (path and equals):
        raise refusal("--set", f"takes KEY=VALUE, not {quoted(redact(change))}")
    source = f"--set {path}"
    typed = Tree(source, text)
    if typed.faults:
        raise typed.error(typed.faults)
    data, place = tree.data, Place(source="--set")
    key: Key = ()
    *outer, last = _steps(path)
    tree.places = dict(tree.places)
    for name in outer:
        step = _step(data, name, source)
        key = (*key, step)
        if isinstance(data, dict) and step not in data:
            data[step], tree.places[key] = {}, place
        data[step] = _in_full(key, data[step])
        data = data[step]
    step = _step(data, last, source)
    data[step], key = typed.data, (*key, step)
    tree.places = {old: each for old, each in tree.places.items() if old[: len(key)] != key}
    tree.places[key] = place


def _steps(path: str) -> list[str]:
    """The name of a column or a class may have dots itself."""
    steps = path.strip().replace("[", ".").replace("]", "").split(".")
    start, end = len(steps), len(steps)
    if steps[0] in ("where", "aliases"):
        start = 1
        end -= steps[0] == "where" and end > 2 and steps[-1] in ("in", "not", "min", "max")
    elif kinds := [n for n, step in enumerate(steps) if step in KINDS_BY_KEY]:
        start = kinds[0] + 2
    name = ".".join(steps[start:end])
    return [*steps[:start], name, *steps[end:]] if name else steps


def _step(data: Any, name: str, source: str) -> Any:
    if isinstance(data, list) and name.isdecimal() and int(name[:9]) < len(data):
        return int(name[:9])
    if not isinstance(data, dict):
        raise refusal(source, f"there is no {quoted(name)} there to change")
    return name


def _in_full(key: Key, value: Any) -> Any:
    """A copy, in which a shorthand is written out so that one of its keys can be set."""
    if isinstance(value, dict):
        return dict(value)
    if key in TABLES:
        return {"path": value}
    if len(key) == 2 and key[0] == "where":
        return {"in": value}
    if len(key) > 1 and key[-2] in KINDS_BY_KEY:
        return {EVERY_CLASS: value}
    if key[-1] == "expect_rows":
        return {"min": value, "max": value}
    if key[-1] == "judge":
        return {name: value for name, kind in KINDS_BY_KEY.items() if kind.blocks}
    return copy(value)
