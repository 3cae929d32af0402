"""`init` from end to end: a starting config, worked out from the tables and measured on them."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from quality_gate.config.changes import changed
from quality_gate.config.parsing import parse_settings
from quality_gate.config.source import Tree
from quality_gate.errors import GateError, refusal
from quality_gate.starter import ids, trials
from quality_gate.starter.answers import find_answers
from quality_gate.starter.draft import Draft
from quality_gate.starter.floors import add_floors
from quality_gate.starter.samples import read_sample
from quality_gate.starter.sources import can_be_named, local_copy, place_paths
from quality_gate.starter.write import conclusions, config_text
from quality_gate.tables.engines.queries import blaming
from quality_gate.text import redact


@dataclass(frozen=True, kw_only=True)
class Start:
    """A config, and what to tell the user of it."""

    text: str
    conclusions: list[str]
    unnamed: list[str]  # the tables that it cannot name, which `check` must be given


def start(
    sources: dict[str, str], output: str, asked: dict[str, Any], changes: Sequence[str]
) -> Start:
    """`sources` has the predictions, and perhaps the truth. `asked` has keys of the config."""
    draft = _first_draft(sources, asked, changes)
    with ExitStack() as cleanup:
        copies = {role: local_copy(source, cleanup) for role, source in sources.items()}
        tables = sources | {role: file.location for role, file in copies.items() if file}

        def renamed(text: str) -> str:
            for file in filter(None, copies.values()):
                text = text.replace(file.location, file.name)
            return text

        try:
            _work_out(draft, tables, cleanup)
        except GateError as error:
            raise GateError(*map(renamed, error.errors)) from None
    draft.notes[:] = map(renamed, draft.notes)
    unnamed = [role for role, source in sources.items() if not can_be_named(source)]
    place_paths(draft, unnamed, Path(output).parent)
    return Start(text=config_text(draft), conclusions=conclusions(draft), unnamed=unnamed)


def _work_out(draft: Draft, tables: dict[str, str], cleanup: ExitStack) -> None:
    samples = {role: read_sample(draft, role, source, cleanup) for role, source in tables.items()}
    sample = samples["predictions"]
    truths = samples.get("truth", sample)
    with blaming([each.table for each in samples.values()]):
        used, depth = find_answers(draft, sample, truths)
        if truths is sample:
            ids.find_id(draft, sample, used)
        else:
            ids.find_pairing(draft, sample, truths, used)
        for each in samples.values():
            ids.offer_groups(draft, each, used)
    report, name = trials.measure(draft, tables, depth), sample.table.name
    trials.refuse_chance(draft, report, name)
    trials.refuse_copies(draft, report, name)
    trials.allow_what_is_there(draft, report)
    add_floors(draft, report)
    trials.confirm(draft, tables, report, name)


def _first_draft(sources: dict[str, str], asked: dict[str, Any], changes: Sequence[str]) -> Draft:
    if not all(sources.values()):
        raise GateError("The path of a table is empty.")
    if any(redact(change) != change for change in changes):
        raise refusal("--set", "would write a secret into the config", "Write it as ${NAME}.")
    paths = {role: {"path": source} for role, source in sources.items()}
    tree = changed(Tree("init", asked | paths), changes)
    draft = Draft(asked=parse_settings(tree), config=tree.data)
    for role in ("predictions", "truth"):
        if draft.get(role) and draft.get(f"{role}.path") != sources.get(role, ""):
            raise refusal("--set", f"cannot name the {role}", "Give PREDICTIONS and --truth.")
    return draft
