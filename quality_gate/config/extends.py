"""`extends`: a config and its policies as one tree, in which all of their rules hold."""

import os
from dataclasses import replace
from functools import reduce

from quality_gate.config.layers import Layer, as_tree, layer_of, strictest, without_defaults
from quality_gate.config.parsing import parse_settings
from quality_gate.config.policy import classes_beside_strays, faults_of, loosened, outright
from quality_gate.config.source import MAX_BYTES, MAX_FAULTS, Key, Tree, digest, read_text
from quality_gate.errors import Fault, GateError
from quality_gate.text import redact, shorten

MAX_LEVELS = 10
MAX_POLICIES = 50
MAX_ENTRIES = 500  # of `slices`, each of which is compared with the others

Mention = tuple[str, Tree, Key]  # a policy's path, and where it is named


def mentions(tree: Tree) -> list[Mention]:
    typed = tree.data.get("extends", []) if isinstance(tree.data, dict) else []
    keys: dict[str, Key] = {typed: ("extends",)} if isinstance(typed, str) else {}
    if isinstance(typed, list):
        keys = {name: ("extends", n) for n, name in enumerate(typed) if isinstance(name, str)}
    return [(str(tree.place(key).folder / name), tree, key) for name, key in keys.items()]


class Policies:
    """Reads each policy of one config once."""

    def __init__(self) -> None:
        self.files: list[dict[str, str]] = []  # for the report
        self.unvouched: dict[str, str] = {}  # alias: a policy that has neither it nor `classes`
        self.named_classes: dict[str, set[str]] = {}  # by policy, if it counts strays
        self._layers: dict[str, tuple[str, Layer]] = {}  # by real path, with the usual one
        self._characters = 0

    def extend(self, tree: Tree, policies: list[Mention]) -> Tree:
        chain = [os.path.realpath(tree.file)] if tree.file else []
        layer = self._layer(tree, policies, chain)
        for file, policy in self._layers.values():  # none may loosen another either
            if faults := loosened(layer, policy):
                raise GateError(*faults[:MAX_FAULTS])
            for key in layer.settings.keys() - policy.settings.keys():
                if key[0] == "aliases" and not policy.get("classes"):
                    self.unvouched[str(key[1])] = file
            if (named := classes_beside_strays(policy)) is not None:
                self.named_classes[file] = named
        merged = as_tree(layer, tree)
        if "name" in tree.data:
            merged.data["name"] = tree.data["name"]
        return merged

    def _layer(self, tree: Tree, named: list[Mention], chain: list[str]) -> Layer:
        own = layer_of(tree, parse_settings(tree, is_part=True))
        if len(own.slices) > MAX_ENTRIES:
            raise tree.error([(("slices",), f"is past the limit of {MAX_ENTRIES} entries.")])
        if not named:
            return own
        inherited = reduce(strictest, (self._read(each, chain) for each in named))
        own = without_defaults(own, inherited)
        slices, faults = _slices(own, inherited)
        if faults := [*loosened(own, inherited), *faults]:
            raise GateError(*faults[:MAX_FAULTS])
        return replace(strictest(inherited, own), slices=slices)

    def _read(self, mention: Mention, chain: list[str]) -> Layer:
        path, tree, key = mention
        if not os.path.isfile(path):
            advice = "A policy is a local file, and its path is relative to the file that names it."
            problem = "is a URL" if ":/" in path[2:] else f"there is no file {shorten(path, 200)}"
            raise tree.error([(key, f"{problem}. {advice}")])
        real = os.path.realpath(path)
        if real in chain:
            raise tree.error([(key, f"makes a circle, since {path} leads to this file.")])
        if real not in self._layers:
            text = read_text(path)
            self._characters += len(text)
            self.files.append({"path": redact(path), "sha256": digest(text)})
            is_large = len(self.files) > MAX_POLICIES or self._characters > MAX_BYTES
            if is_large or len(chain) > MAX_LEVELS:
                limits = f"{MAX_LEVELS} levels, {MAX_POLICIES} policies or {MAX_BYTES >> 20} MB"
                raise tree.error([(key, f"is past the limit of {limits}.")])
            policy = Tree(path, text)
            layer = self._layer(policy, mentions(policy), [*chain, real])
            self._layers[real] = path, _sealed(layer)
        return self._layers[real][1]


def _sealed(policy: Layer) -> Layer:
    """A lenient entry borrows no later rules, which would raise the proof that its own need."""
    entries = [
        Layer(settings=entry.settings | policy.limits)
        if entry.is_lenient and not entry.limits
        else entry
        for entry in policy.slices
    ]
    return replace(policy, slices=entries)


def _slices(own: Layer, policy: Layer) -> tuple[list[Layer], list[Fault]]:
    """An entry tightens the policy's for the same columns and bins. Any other is added."""
    entries, added, faults = list(policy.slices), [], []
    judges = {key: each for key, each in policy.settings.items() if key[0] == "judge"}
    in_force = [
        Layer(settings=judges | (each.limits or policy.limits) | each.settings) for each in entries
    ]
    for entry in own.slices:
        found = {}
        for number, theirs in enumerate(policy.slices):
            if all(theirs.value(key) == entry.value(key) for key in ("by", "bins")):
                found[number] = list(outright(without_defaults(entry, theirs), in_force[number]))
        if not found:
            added.append(entry)
            continue
        number = min(found, key=lambda number: len(found[number]))
        faults += faults_of(found[number])
        theirs, entry = entries[number], without_defaults(entry, entries[number])
        can_merge = not theirs.is_lenient and (theirs.limits or not entry.limits)
        if can_merge:
            entries[number] = strictest(theirs, entry)
        if not can_merge or (theirs.limits and own.limits and not entry.limits):
            # It stands apart, with rules of its own or those of its top level.
            rules = entry.limits or ({} if own.limits else theirs.limits)
            shared = {key: s for key, s in theirs.settings.items() if key not in theirs.limits}
            added.append(Layer(settings=shared | rules | entry.settings))
    return [*entries, *added], faults
