"""The pages of gates, audits, fleets and histories. Their layout is in `templates/`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import jinja2
from markupsafe import Markup

from quality_gate import text
from quality_gate.kinds import KINDS
from quality_gate.report import UNMET, Verdict
from quality_gate.report.check import slice_name
from quality_gate.reports import counts, trends, wording
from quality_gate.reports.pages import charts, record

MAX_BYTES = 2_000_000
MIN_ROWS, MAX_ROWS = 10, 5_000  # of one table
MAX_GATES = 200  # with a section of their own


@dataclass(frozen=True, kw_only=True)
class Room:
    """How much one gate may show. A page says what it had no room for."""

    rows: int  # of a collapsed table
    lines: int  # of a list that is open, such as checks with their gauges
    charts: int

    @classmethod
    def of(cls, rows: int, gates: int) -> "Room":
        """The more gates share a page, the less of each is open."""
        lines = max(min(20, 200 // gates, rows // 10), 3)
        return cls(rows=rows, lines=lines, charts=lines * 3 // 5)


def render(template: str, gates: Sequence[object]) -> str:
    """The page of these gates, which come worst first. It shrinks until it fits.

    Each has a `name`, `verdict`, `summary`, `waivers`, `metrics` and its `worst` problem.
    """
    layout = _environment().get_template(template)
    sections = min(len(gates), MAX_GATES)
    rows = min(MAX_ROWS, 4 * MAX_ROWS // sections)
    while True:
        room = Room.of(rows, sections)
        page = _without_commands(layout.render(gates=gates, room=room, sections=sections))
        excess = len(page.encode()) / MAX_BYTES
        if excess >= 1 and rows > MIN_ROWS:
            rows = max(int(rows * 0.85 / excess), MIN_ROWS)
        elif excess >= 1 and sections > 1:
            sections //= 2
        else:
            return page


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__),
        autoescape=True,
        finalize=_spelt_out,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "counted": text.counted,
        "shorten": text.shorten,
        "number": "{:,.0f}".format,
        "place": slice_name,
        "prose": _prose,
        "time": lambda moment: moment[:16].replace("T", " "),
    }
    environment.globals |= {
        "charts": charts,
        "counts": counts,
        "record": record,
        "trends": trends,
        "wording": wording,
        "KINDS": KINDS,
        "UNMET": UNMET,
        "Verdict": Verdict,
    }
    return environment


def _spelt_out(value: object) -> object:
    """Autoescaping leaves control characters alone."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return text.visible(value)
    return value


def _prose(message: str) -> Markup:
    """One of our messages, with its keys and options set as code."""
    parts = wording.CODE.split(text.visible(message))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(part) if n % 2 else part for n, part in enumerate(parts))


def _without_commands(page: str) -> str:
    """A page may be printed into a CI log, where ##[ and a leading :: are obeyed."""
    return re.sub(r"(?m)^([^\S\n]*):(?=:)", r"\1&#58;", page.replace("##", "&#35;&#35;"))
