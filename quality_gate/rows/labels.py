"""The label rules: what a raw value means."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import narwhals as nw

from quality_gate.config.gate import Gate
from quality_gate.config.values import TWINS
from quality_gate.tables.table import Frame
from quality_gate.text import MISSING_WORDS, NO_VALUE, as_label, shorten

MISSING = ""
LOOKS = "letter case, width or hidden characters"

# What spreadsheets and C libraries show for an error, in any language.
_ERROR = re.compile(
    r"(?i:#n/?[abdv]|#getting_data|err:[0-9]{3})"
    r"|#[¡¿]?[A-ZÀ-ÞА-Я][A-ZÀ-ÞА-Я/_.0]+[!?]|#{4,}|-?1\.#(IND|QNAN)"
)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")  # of a terminal
# No-break and zero-width spaces, which text from a web page brings along.
_PASTED = str.maketrans("\xa0\u202f", "  ", "\u200b\ufeff")
_MIDNIGHT = re.compile(r"([0-9]{4}-[0-9]{2}-[0-9]{2})[T ]00:00:00(\.0+)?")


def is_missing_word(text: str) -> bool:
    return bool(text and (text.lower() in MISSING_WORDS or _ERROR.fullmatch(text)))


@dataclass(frozen=True, kw_only=True)
class LabelReader:
    aliases: dict[str, str]
    named: list[str]  # the classes that the config, or the score columns, name
    abstentions: list[str]

    @classmethod
    def of(cls, gate: Gate, scored: Iterable[str] = ()) -> Self:
        settings = gate.settings
        spelt = [*(settings.classes or ()), *gate.named_classes, *scored]
        named = [settings.aliases.get(name, name) for name in spelt]
        return cls(aliases=settings.aliases, named=named, abstentions=settings.abstain)

    def meaning(self, raw: str | None, *, decimal_comma: bool = False) -> str:
        if raw and decimal_comma and re.fullmatch(r"\s*-?[0-9]+,00?\s*", raw):
            raw = raw.replace(",", ".")
        label = as_label(raw or MISSING)
        label = self.aliases.get(label, label)
        if is_missing_word(label) and label.casefold() not in self._kept_words:
            return MISSING
        return label

    def positions(self, classes: list[str]) -> dict[str, int]:
        """Each label's position among these classes, where true and 1 answer to either name."""
        own = {self.aliases.get(name, name): n for n, name in enumerate(classes)}
        return {TWINS[name]: n for name, n in own.items() if name in TWINS} | own

    @cached_property
    def _kept_words(self) -> set[str]:
        return {name.casefold() for name in (*self.named, *self.abstentions)}


def slice_value(raw: str | None, *, decimal_comma: bool) -> str:
    """The one spelling of a slice or `where` value. Only an empty cell is missing."""
    text = (raw or "").translate(_PASTED).strip()
    if decimal_comma and re.fullmatch(r"-?[0-9]+,[0-9]+", text):
        text = text.replace(",", ".")
    if day := _MIDNIGHT.fullmatch(text):
        return day[1]
    return as_label(text) or NO_VALUE


def recased(labels: Iterable[str], classes: Collection[str]) -> dict[str, str]:
    """The labels that equal another class but for LOOKS, each with that class."""
    by_look: dict[str, list[str]] = {}
    for name in classes:
        by_look.setdefault(_plainly(name), []).append(name)
    pairs = ((label, name) for label in labels for name in by_look.get(_plainly(label), ()))
    return {label: name for label, name in pairs if name != label}


def joining_advice(label: str, other: str) -> str:
    """In YAML's escapes where need be, so that what is hidden can be seen and typed."""
    alias = ": ".join(
        name if name.isprintable() else f'"{name.encode("unicode_escape").decode()}"'
        for name in map(shorten, sorted((label, other), key=str.isprintable))
    )
    return f"Join them with `aliases: {{{alias}}}`, or list both in `classes`."


def _plainly(label: str) -> str:
    if not label.isprintable():
        uncoloured = _COLOUR.sub("", label)
        label = "".join(c for c in uncoloured if unicodedata.category(c) not in ("Cc", "Cf"))
    return unicodedata.normalize("NFKC", label).strip().casefold()


def comparable(frame: Frame, alias: str) -> nw.Expr:
    """A column as whole numbers or text, which every engine can give back unchanged."""
    if frame.collect_schema()[alias].is_integer():
        return nw.col(alias)
    return nw.col(alias).cast(nw.String)


def as_written(value: object, dtype: nw.dtypes.DType) -> str | None:
    """A value of `comparable` as a file would have it. Each engine spells floats its own way."""
    if value is None or not dtype.is_float():
        return None if value is None else str(value)
    number = float(str(value))
    if number != number:
        return None
    return f"{number:.0f}" if number.is_integer() else repr(number)


def natural_order(label: str) -> tuple[int, str]:
    """Whole numbers by size, then the rest by their letters."""
    return (len(label) if label.isdigit() else 1_000), label
