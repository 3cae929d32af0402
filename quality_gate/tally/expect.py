"""Running pandera, whatever the environment says."""

from collections.abc import Callable
from typing import Any, NamedTuple


class Expectation(NamedTuple):
    """A pandera check on one column, and the message for the index entries that fail it."""

    column: str
    holds: Callable[[Any], Any]  # from a pandas Series to a Series of booleans
    explain: Callable[[list[Any]], str]


def schema_errors(schema: Any, frame: Any) -> list[Any]:
    from pandera.config import ValidationDepth, config_context
    from pandera.errors import SchemaErrors

    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        try:
            schema.validate(frame, lazy=True, inplace=True)
        except SchemaErrors as errors:
            return list(errors.schema_errors)
    return []


def unmet(data: dict[str, list[Any]], expectations: list[Expectation], *, first_only: bool = False) -> list[str]:
    """A message for each expectation that some row fails. With `first_only`, a row is blamed only once."""
    import pandas as pd
    import pandera.pandas as pa

    checks: dict[str, list[Any]] = {}
    for n, expectation in enumerate(expectations):
        checks.setdefault(expectation.column, []).append(pa.Check(expectation.holds, name=str(n)))
    schema = pa.DataFrameSchema({column: pa.Column(checks=each) for column, each in checks.items()})
    messages: list[str] = []
    blamed: set[int] = set()
    for error in sorted(schema_errors(schema, pd.DataFrame(data)), key=lambda error: int(error.check.name)):
        if rows := [row for row in error.failure_cases["index"] if not (first_only and row in blamed)]:
            messages.append(expectations[int(error.check.name)].explain(rows))
            blamed.update(rows)
    return messages
