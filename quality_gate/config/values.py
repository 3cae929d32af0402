"""The types of a config's values. Each arrives as the text that was typed."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from datetime import date, timedelta
from decimal import Decimal
from math import inf
from typing import Annotated, Any, Literal, TypeVar
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Discriminator,
    Field,
    PlainValidator,
    Tag,
    TypeAdapter,
    WithJsonSchema,
    WrapValidator,
)

from quality_gate.text import as_label, listed, nearest, quoted, shorten

EVERY_CLASS = "*"
TWINS = {"true": "1", "false": "0", "1": "true", "0": "false"}  # one class, if there are just two
T = TypeVar("T")

_NUMBER = re.compile(r"([+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?) ?(%?)")
_DURATION = re.compile(r"([0-9]{1,6}(?:\.[0-9]+)?) ?([smhdw])|0")
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


class Section(BaseModel):
    """A mapping of a config, which has no keys but the declared ones."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class _AlsoInSchema:
    """Another form for editors. `json_schema_input_type` loses references in pydantic 2.11.0."""

    def __init__(self, form: Any) -> None:
        self.form = form

    def __get_pydantic_json_schema__(self, schema: Any, usual: Any) -> dict[str, Any]:
        return {"anyOf": [usual(schema), TypeAdapter(self.form).json_schema()]}


def parse_number(text: object, low: float, high: float) -> float:
    """A finite number in a range, or a percentage."""
    found = _NUMBER.fullmatch(str(text).strip())
    if not found:
        raise ValueError(f"must be a finite number such as 0.85 or 85%, not {quoted(text)}")
    exact = Decimal(found[1]) / (100 if found[2] else 1)
    if max(low, -1e300) <= float(exact) <= min(high, 1e300):
        return float(exact)
    problem = f"must be from {low:g} to {high:g}, not {shorten(str(text))}"
    if low <= exact / 100 <= high and not found[2]:
        problem += f"; for {text}% write {exact / 100}"
    raise ValueError(problem)


def unknown(noun: str, name: str, known: list[str]) -> str:
    """With the nearest spelling, or else all that are known."""
    return f"unknown {noun}." + (nearest(name, known) or f" Known: {', '.join(known)}.")


def number_schema(low: float, high: float) -> dict[str, Any]:
    ends = {key: end for key, end in (("minimum", low), ("maximum", high)) if abs(end) < 1e300}
    percent = {"type": "string", "pattern": f"^{_NUMBER.pattern}$"}
    return {"anyOf": [{"type": "number", **ends}, percent]}


def number(low: float, high: float) -> Any:
    validator = PlainValidator(lambda text: parse_number(text, low, high))
    return Annotated[float, validator, WithJsonSchema(number_schema(low, high))]


def shorthand(full: Any, short: Any, expand: Callable[[Any], Any], unless: type = dict) -> Any:
    """A type that may also be written in a shorter form."""

    def widen(value: Any) -> Any:
        return value if isinstance(value, unless) else expand(value)

    return Annotated[full, BeforeValidator(widen), _AlsoInSchema(short)]


def word_or(words: dict[str, Any], other: Any) -> Any:
    """One of some words, each of which stands for a value, or else the other type."""

    def parse(value: Any, as_other: Callable[[Any], Any]) -> Any:
        if isinstance(value, str) and value.lower() in words:
            return words[value.lower()]
        if isinstance(value, str) and value.lower() == "true" and "false" in words:
            raise ValueError("is true unless it is set; remove it")
        if isinstance(value, str) and hasattr(other, "model_fields"):
            keys = ", ".join(f"{key}: ..." for key in other.model_fields)
            raise ValueError(f"must be {listed(words)} or {{{keys}}}, not {quoted(value)}")
        return as_other(value)

    return Annotated[other, WrapValidator(parse), _AlsoInSchema(Literal[*words.values()])]


def one_or_map(one: Any, mapping: Any, keys: Collection[str] = ()) -> Any:
    """One type, or another that is written as a mapping (with one of `keys`, if given)."""

    def form(value: Any) -> str:
        is_map = isinstance(value, dict) and (not keys or any(key in value for key in keys))
        return "(map)" if is_map else "(one)"

    either = Annotated[one, Tag("(one)")] | Annotated[mapping, Tag("(map)")]
    return Annotated[either, Discriminator(form)]


def several(item: Any) -> Any:
    """A list without repeats, or one item alone."""
    full = Annotated[list[item], AfterValidator(_no_repeats)]
    return shorthand(full, item, lambda value: [value], unless=list)


def by_label(value: Any) -> Any:
    """A mapping whose keys are labels."""
    return Annotated[dict[str, value], AfterValidator(with_label_keys)]


def with_label_keys(mapping: dict[str, T]) -> dict[str, T]:
    typed: dict[str, str] = {}
    for key in mapping:
        first = typed.setdefault(_label(key), key)
        if first != key:
            raise ValueError(f"{quoted(first)} and {quoted(key)} are one class; keep one")
    return {label: mapping[key] for label, key in typed.items()}


def _no_repeats(items: list[T]) -> list[T]:
    if twice := [item for item, times in Counter(map(str, items)).items() if times > 1]:
        raise ValueError(f"has {listed(twice)} twice")
    return items


def _not_blank(text: str) -> str:
    if not text.strip():
        raise ValueError("is blank")
    return text


def _label(text: str) -> str:
    return as_label(_not_blank(text))


def _duration(text: object) -> timedelta:
    found = _DURATION.fullmatch(str(text))
    if not found:
        raise ValueError(
            f"must be a number and a unit (s, m, h, d or w) such as 2d, not {quoted(text)}"
        )
    return timedelta(seconds=float(found[1]) * _SECONDS[found[2]] if found[1] else 0)


def _day(text: object) -> date:
    try:
        return date.fromisoformat(str(text))
    except ValueError:
        raise ValueError(f"must be a date such as 2027-03-01, not {quoted(text)}") from None


def _range_end(text: object) -> float | date:
    is_date = re.match(r"[0-9]{4}-[0-9]{2}-", str(text))
    return _day(text) if is_date else parse_number(text, -inf, inf)


def _zone(name: str) -> str:
    try:
        if name != "localtime":  # the machine's own zone must never matter
            return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        pass
    hint = nearest(name, available_timezones())
    raise ValueError(f"{quoted(name)} is no time zone such as Europe/Paris.{hint}")


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise ValueError(f"{quoted(name)} is no text encoding such as cp1252 or utf-16") from None
    return name


def _separator(text: str) -> str:
    text = "\t" if text in ("tab", r"\t") else text
    if len(text.encode()) != 1 or text in '"\r\n':
        raise ValueError("must be one ASCII character, or `tab`")
    return text


# Editors read YAML 1.2, where 1, true and null are not strings.
_ANY_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean", "null"]})
Text = Annotated[str, _ANY_SCALAR]
Label = Annotated[str, AfterValidator(_label), _ANY_SCALAR]
Count = Annotated[int, Field(ge=0, le=10**15)]
Duration = Annotated[
    timedelta, PlainValidator(_duration), WithJsonSchema({"type": ["string", "integer"]})
]
Zone = Annotated[str, AfterValidator(_zone)]
Encoding = Annotated[str, AfterValidator(_encoding)]
Separator = Annotated[str, AfterValidator(_separator)]
_DAY = WithJsonSchema({"type": "string", "format": "date", "pattern": r"^\d{4}-\d\d-\d\d$"})
Day = Annotated[date, BeforeValidator(_day), _DAY]
Words = Annotated[str, AfterValidator(_not_blank), _ANY_SCALAR]
RangeEnd = Annotated[Any, PlainValidator(_range_end), _ANY_SCALAR]  # a number or a date
