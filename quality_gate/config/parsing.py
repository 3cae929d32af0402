"""A tree of text to Settings, with a fault for each key that is wrong by itself."""

from collections.abc import Iterator, Mapping
from typing import Any, get_args

from pydantic import ValidationError

from quality_gate.config.models import Settings, Slicing
from quality_gate.config.source import MAX_FAULTS, TABLES, Key, KeyFault, Tree, empty_values
from quality_gate.config.values import Section, unknown
from quality_gate.text import nearest

_SHAPES = {
    "missing": "is required.",
    "dict_type": "must be a mapping of keys to values.",
    "model_type": "must be a mapping of keys to values.",
    "list_type": "must be a list.",
    "string_type": "must be text here, not a list or a mapping.",
    "int_parsing": "must be a whole number.",
    "int_type": "must be a whole number.",
}


def parse_settings(tree: Tree, *, is_part: bool = False) -> Settings:
    """Raises all the faults at once. A part may leave required keys to another file."""
    data, faults = tree.data, [*tree.faults, *empty_values(tree.data)]
    if is_part and isinstance(data, dict):
        data = {key: _completed(key, value) for key, value in data.items()}
    if isinstance(data, dict) and isinstance(data.get("schema"), dict | list):
        faults.append((("schema",), "must be the path of a pandera YAML schema."))
    try:
        settings = Settings.model_validate(data)
    except ValidationError as error:
        known = {key for key, _ in faults}
        found = (_fault(detail, tree) for detail in error.errors()[:MAX_FAULTS])
        faults += [fault for fault in found if fault[0] not in known]
    if faults:
        raise tree.error(faults)
    return settings


def _completed(key: str, section: Any) -> Any:
    if not isinstance(section, dict):
        return section
    if (key,) in TABLES and "connection" in section and not {"query", "path"} & section.keys():
        return {"table": "any"} | section
    return {"every": "day"} | section if key == "audit" else section


def _fault(detail: Mapping[str, Any], tree: Tree) -> KeyFault:
    key = _as_typed(detail["loc"], tree.data)
    if detail["type"] == "missing":
        key = (*key, detail["loc"][-1])
    if detail["type"] == "extra_forbidden":
        if len(key) == 1 and key[0] in Slicing.model_fields:
            return key, "belongs in an entry of `slices`."
        return key, unknown("key", str(key[-1]), _keys_beside(key))
    if key[:1] == ("judge",) and detail["input"] == "lenient":
        return key, "`lenient` is for slices only; here it is `estimate` or `strict`."
    text = _SHAPES.get(detail["type"]) or detail["msg"].removeprefix("Value error, ")
    if detail["type"] == "literal_error":
        text += "." + nearest(str(detail["input"]), detail["ctx"]["expected"].split("'")[1::2])
    return key, text.replace("Input should", "must")


def _as_typed(key: Key, data: Any) -> Key:
    """A path without the steps that expanding a shorthand added."""
    typed: list[str | int] = []
    for step in key:
        in_list = isinstance(data, list) and isinstance(step, int)
        if in_list or (isinstance(data, dict) and step in data):
            typed.append(step)
            data = data[step]
    return tuple(typed)


def _keys_beside(key: Key) -> list[str]:
    """The keys that are allowed where this one stands."""
    fields = _fields([Settings])
    for step in key[:-1]:
        if isinstance(step, str) and step in fields:
            fields = _fields(list(_sections_in(fields[step])))
    return list(fields)


def _fields(sections: list[type[Section]]) -> dict[str, Any]:
    items = (item for section in sections for item in section.model_fields.items())
    return {field.alias or name: field.annotation for name, field in items}


def _sections_in(annotation: Any) -> Iterator[type[Section]]:
    if isinstance(annotation, type) and issubclass(annotation, Section):
        yield annotation
    for argument in get_args(annotation):
        yield from _sections_in(argument)
