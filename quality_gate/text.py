"""How users' text is read, and how it is quoted back."""

import html
import re
import unicodedata
from collections.abc import Collection, Iterable
from difflib import get_close_matches

NO_VALUE = "(missing)"
# What programs write for nothing, in lower case.
MISSING_WORDS = ["", "na", "n/a", "nan", "-nan", "nat", "null", "none", "<na>", "#n/a", "\\n"]

_WHOLE = re.compile(r"(0|-?[1-9][0-9]*)\.0+")
_SCIENTIFIC = re.compile(r"-?[0-9](\.[0-9]+)?[eE]\+(0[0-9]|1[0-4])")  # NumPy's and Excel's
_UNPRINTABLE = re.compile(
    "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]"
)


def as_label(text: str) -> str:
    """The one spelling of a label, slice value or `where` value."""
    text = unicodedata.normalize("NFC", text.strip())
    if whole := _WHOLE.fullmatch(text):
        return whole[1]
    if text == "-0.0" or (_SCIENTIFIC.fullmatch(text) and float(text).is_integer()):
        return str(int(float(text)))
    return text.lower() if text in ("True", "TRUE", "False", "FALSE") else text


def loosely(name: str) -> str:
    """A column's name without its letter case and outer spaces."""
    return unicodedata.normalize("NFC", name.lstrip("\ufeff").strip()).casefold()


def nearest(word: str, known: Iterable[str]) -> str:
    """A sentence that suggests the closest known spelling, or nothing."""
    spellings = {name[:100].casefold(): name for name in known if name != word}
    close = get_close_matches(word[:100].casefold(), spellings, n=1, cutoff=0.7)
    return f" Did you mean {quoted(spellings[close[0]])}?" if close else ""


def shorten(text: str, width: int = 60) -> str:
    return text if len(text) <= width else text[: width - 3] + "..."


def quoted(value: object) -> str:
    return f"'{shorten(str(value))}'"


def listed(values: Collection[object], most: int = 5) -> str:
    shown = [quoted(value) for value, _ in zip(values, range(most), strict=False)]
    return ", ".join(shown) + (f" and {len(values) - most:,} more" if len(values) > most else "")


def counted(number: float, noun: str = "row") -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{number:,.0f} {noun if number == 1 else plural}"


def duration(seconds: float) -> str:
    """In the unit that a person would choose: 45s, 2h, 3.25d."""
    units = [("d", 86_400), ("h", 3600), ("m", 60)]
    unit, length = next((each for each in units if seconds >= each[1]), ("s", 1))
    return f"{round(seconds / length, 2):g}{unit}"


def visible(text: str) -> str:
    """One line, with control characters spelt out."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


def printable(text: str) -> str:
    """One line that can neither steer a terminal nor give a command to a CI runner."""
    return re.sub(r"(?i)##(?=(vso)?\[)", r"##\\", visible(text))


def markup(text: object) -> str:
    """Text for XML and HTML, safe in attributes and in a CI log too."""
    return html.escape(visible(str(text))).replace("##", "&#35;&#35;")


def redact(text: str) -> str:
    """Text without the credentials and signatures that URLs carry."""
    text = re.sub(
        r"://[^\s@]*\?\S*@\S*", "://***", text
    )  # a ? in a password, or an @ in a signature
    text = re.sub(r"://\S*@", "://***@", text)
    text = re.sub(r"(://[^\s?]*)\?\S*[^\s:,.]", r"\1?***", text)
    return re.sub(r"(?i)\b(password|pwd|token)=[^\s;]+", r"\1=***", text)
