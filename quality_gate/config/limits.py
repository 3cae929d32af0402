"""The grammar that every kind of rule shares: a limit for each metric, or for each class."""

from typing import Annotated, Any

from pydantic import PlainValidator, ValidationError, WithJsonSchema
from pydantic_core import InitErrorDetails

from quality_gate.config.values import number_schema, parse_number, unknown, with_label_keys
from quality_gate.kinds import Kind
from quality_gate.metrics import METRICS, TOP_K, find_metric

Limits = dict[str, float | dict[str, float]]  # by metric


def limits_type(kind: Kind) -> Any:
    """The type of one kind's key in a config."""
    validator = PlainValidator(lambda typed: _parse(kind, typed))
    return Annotated[Any, validator, WithJsonSchema(_json_schema(kind))]


def _parse(kind: Kind, typed: Any) -> Limits:
    if not isinstance(typed, dict):
        raise ValueError("must be a mapping of metrics to limits")
    limits: Limits = {}
    faults: list[InitErrorDetails] = []
    for name, limit in typed.items():
        try:
            limits[name] = _limit(kind, name, limit)
        except ValueError as error:
            faults.append(
                {"type": "value_error", "loc": (name,), "input": limit, "ctx": {"error": error}}
            )
    if faults:
        raise ValidationError.from_exception_data(kind.key, faults)
    return limits


def _limit(kind: Kind, name: str, typed: Any) -> float | dict[str, float]:
    metric = find_metric(name)
    if metric is None:
        raise ValueError(unknown("metric", name, [*METRICS, "top_5_accuracy"]))
    low, high = kind.limit_range(metric.low, metric.high)
    if isinstance(typed, dict) and metric.takes_classes:
        return {
            label: parse_number(text, low, high) for label, text in with_label_keys(typed).items()
        }
    return parse_number(typed, low, high)


def _json_schema(kind: Kind) -> dict[str, Any]:
    metrics = {}
    for name, metric in METRICS.items():
        limit = number_schema(*kind.limit_range(metric.low, metric.high))
        by_class = {"type": "object", "additionalProperties": limit}
        metrics[name] = {"anyOf": [limit, by_class]} if metric.takes_classes else limit
    return {
        "type": "object",
        "properties": metrics,
        "patternProperties": {f"^{TOP_K.pattern}$": metrics["accuracy"]},
        "additionalProperties": False,
    }
