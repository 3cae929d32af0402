"""Several classes to a row: each form of labels and scores as the answers to their questions."""

from dataclasses import replace

import narwhals as nw

from quality_gate import roles
from quality_gate.config.gate import Gate
from quality_gate.errors import refusal
from quality_gate.rows.cells import shape_of
from quality_gate.rows.label_lists import LabelLists, read_label_lists
from quality_gate.rows.labels import (
    LOOKS,
    MISSING,
    LabelReader,
    joining_advice,
    natural_order,
    recased,
)
from quality_gate.rows.questions import BLANK, NO, answer, with_whole_rows, yes_or_no
from quality_gate.rows.score_rules import stored_cutoff, with_score_rules
from quality_gate.rows.shape import Range, Rows, scores_field
from quality_gate.rows.summaries import sigmoid
from quality_gate.rows.vectors import Vector, read_vector
from quality_gate.tables.engines.queries import is_local
from quality_gate.tables.engines.values import flag
from quality_gate.text import listed, quoted

MAX_CLASSES = 2_000


def with_answers(rows: Rows, gate: Gate) -> Rows:
    sources: dict[str, LabelLists | Vector] = {}
    for role in (roles.TRUTH, *gate.outputs):
        if role in rows.fields:
            rows, sources[role] = _read_labels(rows, gate, role)
    for model in (model for model, output in gate.outputs.items() if output.scores):
        rows, sources[scores_field(model)] = _read_scores(rows, gate, model)
    rows = replace(rows, classes=_classes(rows, gate, sources))
    if truth := sources.get(roles.TRUTH):
        written = truth.classes if isinstance(truth, Vector) else truth.written
        rows = replace(rows, written_truths=written)
    for role, source in sources.items():
        if isinstance(source, LabelLists):
            rows = _from_lists(rows, gate, role, source)
        elif role in (roles.TRUTH, *gate.outputs):
            columns = _in_class_order(rows, gate, role, source)
            schema = rows.frame.collect_schema()
            made = [yes_or_no(rows.frame, nw.col(column), schema[column]) for column in columns]
            rows = rows.with_columns({answer(role, n): each for n, each in enumerate(made)})
        else:
            rows = _from_scores(rows, gate, role.removesuffix("_scores"), source)
    return with_whole_rows(rows, gate)


def _read_labels(rows: Rows, gate: Gate, role: str) -> tuple[Rows, LabelLists | Vector]:
    field, schema = rows.fields[role], rows.frame.collect_schema()
    if role not in field.names:  # its columns may hold words, so they are not read as numbers
        rows, vector = read_vector(rows, gate, role, as_columns=True)
        return rows, replace(vector, columns=field.aliases)
    shape = shape_of(rows.frame, role)
    is_object = shape.keys and not shape.is_list
    if not (is_object or isinstance(schema[role], nw.Array)):
        rows, lists = read_label_lists(rows, gate, role)
        if not lists.is_multi_hot:
            return rows, lists
    return read_vector(rows, gate, role, as_columns=True)


def _read_scores(rows: Rows, gate: Gate, model: str) -> tuple[Rows, Vector]:
    role = scores_field(model)
    if role in rows.fields[role].names and shape_of(rows.frame, role).is_scalar:
        problem = (
            f"{rows.name_of(role)} is one score, but `task: multilabel` needs one for each class"
        )
        raise refusal(rows.side_of(role).table.name, problem)
    rows, vector = read_vector(rows, gate, role, as_columns=True)
    schema, raw = rows.frame.collect_schema(), rows.fields[role].aliases
    if is_local(rows.frame) and all(schema[alias] == nw.Float32 for alias in raw):
        vector = replace(vector, columns=raw)  # half as much to copy and to sort
    return with_score_rules(rows, gate, model, vector), vector


def _classes(rows: Rows, gate: Gate, sources: dict[str, LabelLists | Vector]) -> list[str]:
    reader = LabelReader.of(gate)
    found = [*reader.named] if gate.settings.classes else []
    for role, source in sources.items() if not found else ():
        if isinstance(source, Vector):
            found += [reader.aliases.get(name, name) for name in source.classes]
        elif role == roles.TRUTH or gate.settings.invalid_predictions == "error":
            found += sorted(set(source.labels.values()) - {MISSING}, key=natural_order)
    classes = list(dict.fromkeys([*found, *reader.named]))
    table = rows.sides["predictions"].table.name
    if not 0 < len(classes) <= MAX_CLASSES:
        limit = f"`task: multilabel` takes from 1 to {MAX_CLASSES:,}"
        raise refusal(table, f"has {len(classes):,} classes, but {limit}")
    for label, other in recased(set(classes) - set(reader.named), classes).items():
        problem = f"{quoted(label)} and {quoted(other)} differ only in {LOOKS}"
        raise refusal(table, problem, joining_advice(label, other))
    return classes


def _in_class_order(rows: Rows, gate: Gate, role: str, vector: Vector) -> list[str]:
    positions = LabelReader.of(gate).positions(vector.classes)
    if absent := [name for name in rows.classes if name not in positions]:
        problem = f"{rows.name_of(role)} has nothing for the classes {listed(absent)}"
        advice = "List the classes in `classes`: those that count, and in a matrix's order."
        raise refusal(rows.side_of(role).table.name, problem, advice)
    return [vector.columns[positions[name]] for name in rows.classes]


def _from_lists(rows: Rows, gate: Gate, role: str, lists: LabelLists) -> Rows:
    positions = LabelReader.of(gate).positions(rows.classes)
    strangers = sorted({*lists.labels.values()} - positions.keys() - {MISSING})
    size = len(rows.classes)
    positions |= dict.fromkeys(strangers, size) | {MISSING: size + 1}
    aliases = [*(answer(role, n) for n in range(size)), f"{role}_has_stranger", f"{role}_has_blank"]
    rows = replace(rows, frame=lists.with_flags(rows.frame, positions, aliases))
    is_blank = nw.col(lists.alias).is_null() | (nw.col(aliases[-1]) == 1)
    blank = nw.when(is_blank).then(nw.lit(BLANK, nw.Int8))
    rows = rows.with_columns({a: blank.otherwise(nw.col(a).cast(nw.Int8)) for a in aliases[:size]})
    if role != roles.TRUTH and gate.settings.invalid_predictions == "wrong":
        return rows
    advice = f"Add {listed(strangers)} there, or map them with `aliases`."
    known = Range(low=0, high=0, problem="has a label that is not in `classes`", advice=advice)
    return rows.with_rule(role, nw.col(aliases[size]).fill_null(0), known) if strangers else rows


def _from_scores(rows: Rows, gate: Gate, model: str, vector: Vector) -> Rows:
    columns = _in_class_order(rows, gate, scores_field(model), vector)
    if gate.settings.scores == "logit":
        rows = rows.with_columns(
            {f"{each}_sigmoid": sigmoid(nw.col(each).cast(nw.Float64)) for each in columns}
        )
        columns = [f"{each}_sigmoid" for each in columns]
    rows = replace(rows, score_columns=rows.score_columns | {model: columns})
    output = gate.outputs[model]
    if output.prediction or output.cutoff is None:
        return rows
    cutoffs = output.cutoff if isinstance(output.cutoff, dict) else {"*": output.cutoff}
    cutoffs = {gate.settings.aliases.get(name, name): value for name, value in cutoffs.items()}
    if "*" not in cutoffs and (absent := [name for name in rows.classes if name not in cutoffs]):
        problem = f'has none for {listed(absent)}. Add them, or "*" for every other class.'
        raise gate.tree.error([(("cutoff",), problem)])
    made = {}
    for number, (name, column) in enumerate(zip(rows.classes, columns, strict=True)):
        cutoff = stored_cutoff(cutoffs.get(name, cutoffs.get("*", 0)), gate, vector.stored_as)
        made[answer(model, number)] = flag(nw.col(column) >= cutoff).cast(nw.Int8).fill_null(NO)
    return rows.with_columns(made)
