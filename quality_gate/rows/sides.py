"""Each table's columns in use, filtered, with sound ids; then all the tables as one frame."""

from dataclasses import replace

import narwhals as nw

from quality_gate import roles
from quality_gate.config.tables import Duplicates, Latest
from quality_gate.errors import GateError
from quality_gate.plan import Plan
from quality_gate.rows import pairing
from quality_gate.rows.attributes import refuse_nested
from quality_gate.rows.fields import id_column
from quality_gate.rows.ids import ORDER, BadIds, with_unique_ids
from quality_gate.rows.shape import RAW_ID, Field, Range, Rows, Side, as_number, place_aliases
from quality_gate.rows.where import Filter
from quality_gate.rows.windows import is_binding, with_window
from quality_gate.tables.engines.queries import collect, is_local
from quality_gate.tables.engines.times import needs_polars
from quality_gate.tables.engines.values import flag, with_id, with_numbers
from quality_gate.tables.table import PART, ROW, Table

SAME_ROWS = "The candidate and the baseline must be scored on the same rows."


def join_tables(
    plan: Plan, tables: dict[str, Table], fields: dict[str, Field], filters: dict[str, Filter]
) -> Rows:
    gate = plan.gate
    sides = {role: _side(plan, role, tables, fields, filters[role]) for role in tables}
    key: str | None = roles.ID
    if gate.settings.pair == "position" and len(sides) > 1:
        sides = pairing.by_position(sides)
        key = pairing.POSITION if gate.settings.where else None
    elif len(sides) > 1:
        sides = pairing.with_ids_of_one_type(sides)
    sides, excused = pairing.filtered(sides, filters, key or pairing.POSITION)
    bad_ids: dict[str, list[BadIds]] = {}
    for role, side in sides.items():
        if (name := id_column(gate, role, side.table)) and not side.has_sound_ids:
            side, bad_ids[role] = with_unique_ids(side, name, _duplicates(plan, role, tables))
        sides[role] = _counted(
            side, is_joined=key is not None and len(sides) > 1, is_excused=role in excused
        )
    faults = [bad.fault for found in bad_ids.values() for bad in found]
    faulty_windows = _earlier_windows(plan, sides, bad_ids) if faults else frozenset()
    if faulty_windows is None:
        raise GateError(*faults)
    for role in (role for role in bad_ids if bad_ids[role] and role != "predictions"):
        sides[role] = replace(sides[role], frame=sides[role].frame.unique(roles.ID))
    rows = Rows(
        frame=pairing.joined(sides, key),
        fields=fields,
        sides=sides,
        join_key=key if len(sides) > 1 else None,
        earlier_faults=tuple(faults),
        faulty_windows=faulty_windows,
    )
    return _with_partner_rules(rows)


def _side(
    plan: Plan, role: str, tables: dict[str, Table], fields: dict[str, Field], where: Filter
) -> Side:
    table = tables[role]
    own = {name: field for name, field in fields.items() if field.table == role and name != RAW_ID}
    names = {alias: name for field in own.values() for alias, name in field.names.items()}
    if name := id_column(plan.gate, role, table):
        names[RAW_ID] = name
    duplicates = _duplicates(plan, role, tables)
    if isinstance(duplicates, Latest):
        names[ORDER] = duplicates.latest
    absent = {alias: name for alias, name in names.items() if not table.has(name)}
    if absent and absent.keys() <= plan.slice_columns.keys():
        table.pick(absent, setting="slices")  # raises, with advice on the right key
    frame = table.pick(names | where.columns)
    schema = frame.collect_schema()
    refuse_nested(plan, schema, names, table.name)
    if is_local(frame):
        frame = frame.rename(dict(zip((PART, ROW), place_aliases(role), strict=True)))
    if RAW_ID in names:
        frame = with_id(frame, RAW_ID, roles.ID)
    numbers = [a for name, f in own.items() if _holds_numbers(plan, name, f) for a in f.aliases]
    if numbers := [alias for alias in numbers if not schema[alias].is_nested()]:
        frame = with_numbers(frame, {alias: as_number(alias) for alias in numbers}, table)
    if plan.windows and roles.TIME in names and not needs_polars(frame, roles.TIME, table):
        frame = with_window(frame, table, plan.windows)
    return Side(role=role, table=table, frame=frame)


def _duplicates(plan: Plan, role: str, tables: dict[str, Table]) -> Duplicates:
    """A `latest` for all the tables applies to those that have its column."""
    duplicates = plan.duplicates(role)
    if isinstance(duplicates, Latest) and not plan.gate.location(role).duplicates:
        having = [other for other, table in tables.items() if table.has(duplicates.latest)]
        return "error" if having and role not in having else duplicates
    return duplicates


def _holds_numbers(plan: Plan, role: str, field: Field) -> bool:
    if role in plan.slice_columns:
        return bool(plan.slice_columns[role].bins)
    if role in roles.LABEL_COLUMNS:  # several columns are a one-hot matrix
        return len(field.names) > 1 and not plan.gate.is_multilabel
    return role == roles.WEIGHT or role.endswith("_scores")


def _counted(side: Side, *, is_joined: bool, is_excused: bool) -> Side:
    """The rows that went with their partners count as filtered too."""
    if side.rows is None and is_joined:
        side = replace(side, rows=collect(side.frame.select(nw.len()))[0].item())
    if not is_excused:
        return side
    held = side.held
    if held is None:
        held = collect(side.table.pick({"any": side.table.columns[0]}).select(nw.len()))[0].item()
    return replace(side, held=held, filtered=held - (side.rows or 0) - side.superseded)


def _earlier_windows(
    plan: Plan, sides: dict[str, Side], bad_ids: dict[str, list[BadIds]]
) -> frozenset[int] | None:
    """The windows that have the bad ids; None if the verdict might rest on one of them."""
    main, windows = sides["predictions"].frame, set[int]()
    columns = main.collect_schema().names()
    if roles.WINDOW not in columns or plan.gate.settings.pair == "position":
        return None
    for role, found in bad_ids.items():
        for bad in found:
            if role != "predictions" and bad.is_missing:
                return None
            rows = bad.rows
            if role != "predictions":
                rows = main.join(bad.rows, on=roles.ID, how="semi")
            touched = rows.select(roles.WINDOW, binds=flag(is_binding(plan, columns))).unique()
            cells = collect(touched)[0]
            if cells["binds"].sum():
                return None
            windows.update(cells[roles.WINDOW])
    return frozenset(windows)


def _with_partner_rules(rows: Rows) -> Rows:
    """Only a prediction without truth may stand alone: it is unlabelled."""
    schema = rows.frame.collect_schema()
    own_fields = [role for role, field in rows.fields.items() if field.table == "predictions"]
    blamed = RAW_ID if RAW_ID in own_fields else own_fields[0]
    for role, side in list(rows.sides.items())[1:]:
        if role == roles.BASELINE and rows.join_key:
            problem = f"has no partner in {side.table.name}"
            there = Range(low=1, high=1, problem=problem, advice=SAME_ROWS)
            rows = rows.with_rule(blamed, nw.col(f"in_{role}"), there)
        if f"id_in_{role}" in schema and roles.ID in schema:
            own, other = (nw.col(alias).cast(nw.String) for alias in (roles.ID, f"id_in_{role}"))
            problem = f"differs from the id at the same position in {side.table.name}"
            advice = "Remove `pair: position` to join on it."
            same = Range(low=0, high=0, problem=problem, advice=advice)
            rows = rows.with_rule(RAW_ID, flag((own != other).fill_null(False)), same)
    return rows
