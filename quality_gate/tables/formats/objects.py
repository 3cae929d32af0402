"""Python's and pandas' values as a Polars column. Polars' own way may drop values."""

import json
import math
from collections.abc import Collection, Mapping
from contextlib import suppress
from itertools import chain
from typing import Any

import numpy as np
import polars as pl
from polars.exceptions import PolarsError

from quality_gate.errors import refusal
from quality_gate.tables.formats.arrays import from_array
from quality_gate.tables.formats.json.jsontext import MAX_DEPTH

_CONTAINERS = (list, tuple, set, frozenset, Mapping)


def from_pandas(name: str, column: Any) -> pl.Series:
    """A Series or an Index."""
    import pandas as pd

    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iufbM":
        return from_array(name, column.to_numpy())
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        in_utc = pd.DatetimeIndex(column).tz_convert(None)
        return from_pandas(name, in_utc).dt.replace_time_zone("UTC")
    if getattr(column.dtype, "storage", None) == "pyarrow":
        return pl.Series(pd.Series(column))
    if column.dtype == object or isinstance(column.dtype, pd.StringDtype):
        return from_objects(name, column.to_numpy())
    return _from_codes(*column.factorize())


def from_objects(name: str, cells: Collection[Any]) -> pl.Series:
    """Any values. Lists, arrays and dicts give a nested column, or JSON text if they are mixed."""
    import pandas as pd

    if any(map(_is_container, set(map(type, cells)))):
        return _from_containers(name, cells)
    # Given only text, pandas 2 would compare it up to the first NUL.
    codes, values = pd.factorize(np.fromiter(chain(cells, [None]), object, len(cells) + 1))
    return _from_codes(codes[:-1], values)


def _is_container(kind: type) -> bool:
    is_array = hasattr(kind, "tolist") and not issubclass(kind, np.generic)
    return is_array or issubclass(kind, _CONTAINERS)


def _from_codes(codes: Any, values: Any) -> pl.Series:
    plain = np.asarray(values)
    distinct = pl.Series(plain) if plain.dtype.kind in "iufb" else _scalars(values.tolist())
    return distinct.extend_constant(None, 1).gather(codes)  # a missing value's code is -1


def _scalars(values: list[Any]) -> pl.Series:
    """Numbers if all are, and none is rounded on the way; else text."""
    if values and all(isinstance(value, int | float | np.number | np.bool_) for value in values):
        numbers = np.array(values)
        if numbers.dtype.kind in "iufb" and numbers.tolist() == values:
            return pl.Series(numbers)
    return pl.Series(list(map(_text, values)), dtype=pl.String)


def _text(value: Any) -> str:
    encoded = value if isinstance(value, bytes) else str(value).encode(errors="backslashreplace")
    return encoded.decode(errors="backslashreplace")


def _from_containers(name: str, cells: Collection[Any]) -> pl.Series:
    with suppress(ValueError, TypeError, RuntimeError):  # the quick way, for a matrix's rows
        if np.asarray(next(iter(cells))).dtype.kind in "iufb":
            matrix = np.array(list(cells))
            if matrix.ndim == 2 and matrix.size and matrix.dtype.kind in "iufb":
                return pl.Series(matrix).arr.to_list()
    values = [_plain(name, cell, 0) for cell in cells]
    kinds = set(map(type, values)) - {type(None)}
    if not kinds & {list, dict}:  # such as tensors of one number each
        return from_objects(name, values)
    texts = [each if isinstance(each, str | None) else json.dumps(each) for each in values]
    column = pl.Series(texts, dtype=pl.String)
    if len(kinds) == 1:
        with suppress(PolarsError):
            return column.str.json_decode(infer_schema_length=None)
    return column


def _plain(name: str, value: Any, depth: int) -> Any:
    """As JSON has it."""
    if isinstance(value, str):
        return value if value.isascii() else _text(value)
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if depth > MAX_DEPTH:
        raise refusal(name, f"has a cell that is nested more than {MAX_DEPTH} levels deep")
    if isinstance(value, Mapping):
        return {_text(key): _plain(name, inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, _CONTAINERS):
        return [_plain(name, inner, depth + 1) for inner in value]
    if hasattr(value, "tolist"):
        return _plain(name, value.tolist(), depth + 1)
    import pandas as pd

    return None if pd.isna(value) else _text(value)
