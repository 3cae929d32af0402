"""Matching the rows of the truth and the baseline with the predictions, by id or by position."""

from dataclasses import replace

import narwhals as nw
import polars as pl
import polars.selectors as cs

from quality_gate.errors import refusal
from quality_gate.roles import ID, LABEL_COLUMNS
from quality_gate.rows.ids import may_have_whole_ids, whole_ids
from quality_gate.rows.shape import RAW_ID, Side
from quality_gate.rows.where import Filter
from quality_gate.tables.engines.queries import collect, is_local
from quality_gate.tables.engines.values import flag
from quality_gate.tables.table import Frame, Table, lazy
from quality_gate.text import counted

POSITION = "position"
Sides = dict[str, Side]


def by_position(sides: Sides) -> Sides:
    """Adds POSITION, before `where` removes any row."""
    for side in sides.values():
        if not side.table.is_ordered:
            problem = "has its rows in no defined order, so `pair: position` cannot be used"
            raise refusal(side.table.name, problem, "Name the files one by one, or join on an id.")
    lengths = {role: length(side.table, side.frame) for role, side in sides.items()}
    main = sides["predictions"]
    for role, side in sides.items():
        if lengths[role] != lengths[main.role]:
            problem = (
                f"has {counted(lengths[main.role])}, but {side.table.name} has {lengths[role]:,}"
            )
            advice = (
                "`pair: position` needs as many in each. Look for a header that counts as a row."
            )
            raise refusal(main.table.name, problem, advice)
    return {
        role: replace(
            side, frame=lazy(side.frame.to_native().with_row_index(POSITION)), held=lengths[role]
        )
        for role, side in sides.items()
    }


def with_ids_of_one_type(sides: Sides) -> Sides:
    """Whole numbers where all ids are such, since they join three times as fast as text."""
    if all(map(may_have_whole_ids, sides.values())):
        found = {role: whole for role, side in sides.items() if (whole := whole_ids(side))}
        if len(found) == len(sides):
            is_small = max(whole.highest for whole in found.values()) < 2**32
            sides = _with_ids(sides, nw.col(RAW_ID).cast(nw.UInt32 if is_small else nw.Int64))
            return {
                role: replace(side, rows=found[role].rows, has_sound_ids=found[role].are_unique)
                for role, side in sides.items()
            }
    types = {side.frame.collect_schema()[ID] for side in sides.values()}
    if len(types) == 1:
        return sides
    are_small = all(dtype.is_integer() and dtype != nw.UInt64 for dtype in types)
    return _with_ids(sides, nw.col(ID).cast(nw.Int64 if are_small else nw.String))


def filtered(sides: Sides, filters: dict[str, Filter], key: str) -> tuple[Sides, set[str]]:
    """Each table after its own `where`, and without the partners of the rows that others lost.

    Also gives the tables that lost such partners.
    """
    frames = {role: filters[role].kept(side.frame) for role, side in sides.items()}
    excused = set()
    for role, own in filters.items():
        splits = _splitting(sides[role], own, key) if own.matches and len(sides) > 1 else {}
        for other in sides.keys() - {role}:
            # A row that meets a condition itself is not excused by its partner's failing it.
            tests = [test for alias, test in splits.items() if alias not in filters[other].matches]
            if tests:
                lost = own.measured(sides[role].frame).filter(~_all(tests))
                frames[other] = missing_from(frames[other], lost, key)
                excused.add(other)
    kept = {}
    for role, side in sides.items():
        own = filters[role]
        frame = frames[role].select(c for c in side.frame.collect_schema() if c not in own.columns)
        held = side.held if own.rows is None else own.rows
        rows = None if own.matches or role in excused else side.rows
        kept[role] = replace(side, frame=frame, held=held, rows=rows, filtered=own.removed)
    return kept, excused


def joined(sides: Sides, key: str | None) -> Frame:
    """The predictions with their partners; `in_<role>` is 1 where that table has the row.

    Without a key, row n stands beside row n.
    """
    frames = {role: side.frame for role, side in sides.items()}
    if not (key and len(sides) > 1 and is_local(frames["predictions"])):
        return _joined(frames, key)
    # A join holds its rows in memory, where a code takes a quarter of the room of a text.
    labels = cs.string() & cs.by_name(*LABEL_COLUMNS, require_all=False)
    coded = pl.Categorical(pl.Categories.random())
    frames = {role: lazy(each.to_native().cast({labels: coded})) for role, each in frames.items()}
    return lazy(_joined(frames, key).to_native().cast({coded: pl.String}))


def _joined(frames: dict[str, Frame], key: str | None) -> Frame:
    frame = frames["predictions"]
    for role, partner in list(frames.items())[1:]:
        partner = partner.with_columns(nw.lit(1, nw.Int8).alias(f"in_{role}"))
        if key != ID and ID in partner.collect_schema():
            partner = partner.rename({ID: f"id_in_{role}"})
        shared = set(frame.collect_schema()) - {key}
        partner = partner.select(c for c in partner.collect_schema() if c not in shared)
        if key and is_local(frame):  # else Polars buffers both sides, to see which is smaller
            own, other = frame.to_native(), partner.to_native()
            frame = lazy(own.join(other, on=key, how="left", build_side="force_right"))
        elif key:
            frame = frame.join(partner, on=key, how="left")
        else:
            frame = lazy(pl.concat([frame.to_native(), partner.to_native()], how="horizontal"))
    return frame


def missing_from(rows: Frame, other: Frame, key: str) -> Frame:
    return rows.join(other.select(key), on=key, how="anti")


def _splitting(side: Side, own: Filter, key: str) -> dict[str, nw.Expr]:
    """The conditions that split the ids in two. One that varies within an id picks a model."""
    if key == POSITION:
        return own.matches
    flags = own.measured(side.frame).select(
        ID, **{a: flag(test) for a, test in own.matches.items()}
    )
    spreads = {alias: nw.col(alias).max() - nw.col(alias).min() for alias in own.matches}
    by_id = flags.drop_nulls(ID).group_by(ID).agg(**spreads)
    varies = collect(by_id.select(nw.col(alias).max() for alias in own.matches))[0]
    return {alias: test for alias, test in own.matches.items() if not varies[alias].item()}


def _all(tests: list[nw.Expr]) -> nw.Expr:
    return nw.all_horizontal(tests, ignore_nulls=False)


def length(table: Table, frame: Frame) -> int:
    """Of a frame of all the table's rows. The reader may have counted them already."""
    counts = table.row_counts()
    if counts.held is not None:
        return counts.held - counts.blank - counts.skipped
    return int(collect(frame.select(nw.len()))[0].item())


def _with_ids(sides: Sides, ids: nw.Expr) -> Sides:
    return {
        role: replace(side, frame=side.frame.with_columns(ids.alias(ID)))
        for role, side in sides.items()
    }
