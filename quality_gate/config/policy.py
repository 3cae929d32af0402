"""How a config's settings would loosen its policy, outright or in a roundabout way."""

from collections.abc import Iterator

from quality_gate.config.layers import Layer, Setting
from quality_gate.config.source import TABLES, Key, dotted
from quality_gate.config.values import EVERY_CLASS, TWINS
from quality_gate.errors import Fault
from quality_gate.kinds import KINDS_BY_KEY
from quality_gate.text import quoted, redact

WAY_OUT = "A config can only tighten what it extends. For a known failure, add a waiver."

_OF_MISSES_ALONE = {"recall", "accuracy", "balanced_accuracy"}
_BALANCED = ("balanced_accuracy",)

Loosening = tuple[Setting, Setting, str]  # the config's setting, the policy's, and how


def loosened(own: Layer, policy: Layer) -> list[Fault]:
    found = [*outright(own, policy), *_tables(own, policy), *_classes(own, policy)]
    return faults_of([*found, *_evidence(own, policy)])


def faults_of(found: list[Loosening]) -> list[Fault]:
    """One for each key as it was typed."""
    faults: dict[Key, Fault] = {}
    for own, theirs, how in found:
        source, line = theirs.place.source, theirs.place.line
        is_written = theirs.typed is not None
        where = f"{source}, line {line}" if line and is_written else source
        if not how:
            how = f"which sets `{dotted(theirs.key)}`"
            if isinstance(theirs.typed, str) and theirs.key[-1] not in ("connection", "query"):
                how += f" to {quoted(redact(theirs.typed))}"
            elif not is_written:
                how = f"which leaves `{dotted(theirs.key)}` at its default"
        fault = Fault(
            source=own.place.source,
            line=own.place.line,
            subject=f"{dotted(own.key)}:",
            problem=f"would loosen {where}, {how}",
            advice=WAY_OUT,
        )
        faults.setdefault(own.key, fault)
    return list(faults.values())


def outright(own: Layer, policy: Layer) -> Iterator[Loosening]:
    """The settings that are less strict than the policy's for the same key, or stand in for it."""
    for key, setting in own.settings.items():
        theirs = policy.get(*key) or policy.get(*_overridden(key))
        if theirs and setting.loosens(theirs):
            yield setting, theirs, ""
        length, other = policy.forms.get(key[:2], (len(key), setting))
        if length != len(key):
            how = "since a limit on the mean and one on each class cannot replace each other"
            yield setting, other, how


def _overridden(key: Key) -> Key:
    """The key in whose place this one applies."""
    if key == ("baseline_cutoff",):
        return ("cutoff",)
    if key[:1] in TABLES:
        return ("columns", "id") if key[1:] == ("id",) else key[1:]
    return key


def _tables(own: Layer, policy: Layer) -> Iterator[Loosening]:
    """A table that the policy names is read as the policy says, with no other version or rows."""
    for table in TABLES:
        names = (policy.get(*table, key) for key in ("path", "table", "query", "from"))
        if named := next(filter(None, names), None):
            for key in own.settings.keys() - policy.settings.keys():
                if key[: len(table)] == table:
                    yield own.settings[key], named, "which names this table"


def _classes(own: Layer, policy: Layer) -> Iterator[Loosening]:
    """Taking a class, or some of its rows, out of the policy's rules."""
    added = {key: each for key, each in own.settings.items() if key not in policy.settings}
    layers = (policy, *policy.slices)
    ruled = {key[2]: s for each in layers for key, s in each.limits.items() if len(key) == 3}
    for key, setting in added.items():
        names = [key[1], TWINS.get(str(key[1]), key[1])] if key[0] == "aliases" else []
        rule = next((ruled[name] for name in names if name in ruled), None)
        if rule and setting.value not in names:
            yield setting, rule, "since it renames a class that has a rule there"
    classes = policy.value("classes") or [EVERY_CLASS]
    is_covered = all(policy.get("thresholds", "coverage", label) for label in classes)
    if (abstain := added.get(("abstain",))) and not is_covered:
        how = "which has no floor on `coverage` for every class, so no row may be left out"
        yield abstain, policy.settings["min_rows",], how
    is_multilabel = "multilabel" in (own.value("task"), policy.value("task"))
    listed, truth = added.get(("classes",)), policy.get("columns", "truth")
    if is_multilabel and listed and truth:
        yield listed, truth, "since it could leave out classes that those columns have"
    means = (s for each in layers for key, s in each.limits.items() if key[1:] == _BALANCED)
    if is_multilabel and (task := added.get(("task",))) and (mean := next(means, None)):
        yield task, mean, "since balanced accuracy then counts true negatives too; set `task` there"


def classes_beside_strays(policy: Layer) -> set[str] | None:
    """The classes that a policy names, if its rules hold other predictions to be false alarms."""
    ruled = [key for each in (policy, *policy.slices) for key in each.limits]
    counts_alarms = any(key[1] not in _OF_MISSES_ALONE for key in ruled)
    if policy.value("invalid_predictions") == "error" or policy.get("classes") or not counts_alarms:
        return None
    named = [s.value for key, s in policy.settings.items() if key[0] in ("aliases", "positive")]
    return {*named, *(str(key[2]) for key in ruled if len(key) == 3)}


def _evidence(own: Layer, policy: Layer) -> Iterator[Loosening]:
    """Wider bounds, or more checks to correct for, make it harder to prove that a slice is bad."""
    judges = (entry.get("judge", key) for entry in policy.slices for key in KINDS_BY_KEY)
    lenient = next((judge for judge in judges if judge and judge.value == "lenient"), None)
    skips = (entry.get("skip_below") for entry in policy.slices if entry.value("skip_below"))
    cluster = ("columns", "cluster")
    for key in (("confidence",), cluster, ("max_weight",), ("audit", "last")):
        setting, theirs = own.get(*key), policy.get(*key)
        if not setting or not (theirs.loosens(setting) if theirs else key[0] != "audit"):
            continue
        if lenient:
            yield setting, lenient, "since its lenient rules would need more proof to fail"
        unlabelled = policy.settings["max_unlabelled",]
        if key in (("confidence",), cluster) and policy.slices and unlabelled.value:
            yield setting, unlabelled, "since a slice could then have more rows without truth"
        if key == cluster and (skip := next(skips, None)):
            yield setting, skip, "since its `skip_below` would count clusters, and skip more"
