"""A YAML file or a mapping to a validated Gate."""

import json
import os
import re
from collections.abc import Collection, Mapping, Sequence
from datetime import date, timedelta
from itertools import islice
from typing import Any

from quality_gate.config.changes import changed, recorded
from quality_gate.config.conflicts import conflicts
from quality_gate.config.gate import Gate
from quality_gate.config.models import Settings
from quality_gate.config.outputs import may_be_unnamed, output_conflicts
from quality_gate.config.parsing import parse_settings
from quality_gate.config.source import MAX_FAULTS, VARIABLE, Tree, digest, read_text
from quality_gate.config.tables import Location
from quality_gate.config.values import Section
from quality_gate.errors import GateError
from quality_gate.text import duration, redact

Config = str | os.PathLike[str] | Mapping[str, Any]


def read_config(config: Config) -> tuple[Tree, str]:
    """What was typed, and its hash."""
    if isinstance(config, Mapping):
        tree = Tree("config", config)
        text = json.dumps(tree.data, default=repr)
    elif isinstance(config, str | os.PathLike):
        text = read_text(os.fspath(config))
        tree = Tree(os.fspath(config), text)
    else:
        raise GateError(f"A config is a path or a mapping, not a {type(config).__name__}.")
    return tree, digest(text)


def load(
    config: Config,
    given: Collection[str] = (),
    *,
    changes: Sequence[str] = (),
    no_baseline: bool = False,
) -> Gate:
    """`given` names the tables that the caller supplies; `changes` are as for --set."""
    written, sha256 = read_config(config)
    tree = changed(written, changes)
    policies: list[dict[str, str]] = []
    unvouched: dict[str, str] = {}
    policy_classes: dict[str, set[str]] = {}
    if isinstance(tree.data, dict) and "extends" in tree.data:
        from quality_gate.config.extends import Policies, mentions

        reader = Policies()
        # --set can add a policy, but not shed one.
        tree = reader.extend(tree, [*mentions(written), *mentions(tree)])
        policies, unvouched, policy_classes = reader.files, reader.unvouched, reader.named_classes
    settings = parse_settings(tree)
    tables = {"truth"} if no_baseline else {"truth", "baseline"}
    named = {role for role in tables if getattr(getattr(settings, role), "is_named", False)}
    provenance = {
        "path": tree.file,
        "sha256": sha256,
        "extends": policies,
        "set": [recorded(change) for change in changes],
        "effective": _plain(settings),
    }
    gate = Gate(
        settings=settings,
        tree=tree,
        tables=frozenset(named | tables.intersection(given)),
        no_baseline=no_baseline,
        provenance=provenance,
        unvouched_aliases=unvouched,
        policy_classes=policy_classes,
    )
    faults = [
        *islice(conflicts(gate), MAX_FAULTS),
        *(() if may_be_unnamed(gate) else output_conflicts(gate)),
    ]
    if faults:
        raise tree.error(faults)
    return gate


def json_schema() -> dict[str, Any]:
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return dialect | Settings.model_json_schema()


def _plain(value: Any) -> Any:
    """Settings as JSON values under their own keys, without secrets."""
    if isinstance(value, Section):
        fields = type(value).model_fields
        items = ((fields[name].alias or name, item) for name, item in value)
        plain = {key: _plain(item) for key, item in items if item not in (None, [], {})}
        return plain | _without_secrets(value) if isinstance(value, Location) else plain
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, timedelta):
        return duration(value.total_seconds())
    if isinstance(value, str | date):
        return redact(str(value))
    return value if isinstance(value, int | float) else type(value).__name__


def _without_secrets(table: Location) -> dict[str, str]:
    """Drivers spell a password in too many ways to find it, so all that may hold one is hidden."""
    shown = {}
    if table.connection and not VARIABLE.fullmatch(table.connection):
        is_url = re.match(r"[\w+]+://", table.connection)
        shown["connection"] = redact(re.sub(r"\s", "+", table.connection)) if is_url else "***"
    if table.query and re.search(r"(?i)passw|pwd|secret|token|credential|key|s3", table.query):
        shown["query"] = redact(re.sub(r"(?s)'[^']*'|\$(\w*)\$.*?\$\1\$", "'***'", table.query))
    return shown
