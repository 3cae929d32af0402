"""One rule, judged for one class, slice and window."""

from dataclasses import dataclass, fields
from typing import Any, Self

from quality_gate.kinds import KINDS
from quality_gate.report.outcomes import Status
from quality_gate.text import duration, shorten

TOLERANCE = 1e-12
AGE, ROW_COUNT = "age_in_days", "rows"  # an audit's checks of its data


@dataclass(frozen=True, kw_only=True, slots=True)
class Check:
    """docs/reports.md describes the fields."""

    id: str
    kind: str
    metric: str
    label: str | None = None  # "class" in JSON and in `to_pandas`
    slice: dict[str, str]
    window: str | None = None
    value: float | None = None
    lower: float | None = None
    upper: float | None = None
    limit: float
    rows: int = 0
    status: Status
    judge: str = "estimate"
    higher_is_better: bool = True
    hits: int | None = None
    candidate: float | None = None  # of a change: the value now, and the one it is compared with
    baseline: float | None = None
    rows_needed: int | None = None
    detail: str = ""
    line: int | None = None
    file: str | None = None
    lowest: dict[str, Any] | None = None  # of a gap or a ratio: `slice` and `value`
    highest: dict[str, Any] | None = None

    @property
    def is_change(self) -> bool:
        return KINDS[self.kind].against is not None

    @property
    def edge(self) -> float:
        """The limit on the scale of `value`: a regression of 0.01 is a change of -0.01."""
        return 0.0 - self.limit if self.is_change and self.higher_is_better else self.limit

    @property
    def margin(self) -> float:
        """How far the value is on the good side of the limit; 0 where it is undefined."""
        if self.value is None:
            return 0.0
        return self.value - self.edge if self.higher_is_better else self.edge - self.value

    @property
    def rule(self) -> str:
        if self.metric == AGE:
            return "age of the newest row"
        if self.label is None:
            return KINDS[self.kind].title(self.metric)
        return KINDS[self.kind].title(f"{self.metric} of {shorten(self.label)}")

    @property
    def title(self) -> str:
        if KINDS[self.kind].spans_slices:
            return f"{self.rule} by {', '.join(self.slice)}"
        return f"{self.rule} in {slice_name(self.slice)}" if self.slice else self.rule

    @property
    def subject(self) -> str:
        return f"{self.title} in window {self.window}" if self.window else self.title

    @property
    def rule_id(self) -> str:
        """The id without its window."""
        return self.id.partition("@")[0]

    def show(self, number: float | None) -> str:
        """Four decimals, or as many more as keep a number on its side of the limit."""
        if number is None:
            return "undefined"
        if self.metric == AGE:
            return duration(number * 86_400)
        if self.metric == ROW_COUNT:
            return f"{number:,.0f}"
        gap, digits = number - self.edge, 4
        while abs(gap) > TOLERANCE and digits < 16:
            if (round(number, digits) - self.edge) * gap > 0:
                break
            digits += 1
        return f"{number:{self._sign}.{digits}f}"

    @property
    def shown_limit(self) -> str:
        if self.metric in (AGE, ROW_COUNT):
            return self.show(self.edge)
        digits = ".2f" if round(self.edge, 2) == self.edge else ".10"
        return f"{self.edge:{self._sign}{digits}}"

    @property
    def shown_bounds(self) -> str:
        return "" if self.lower is None else f"{self.show(self.lower)} to {self.show(self.upper)}"

    @property
    def figures(self) -> str:
        """What the value was made from, such as "15 of 20"; or nothing."""
        if self.lowest and self.highest:
            ends = (self.lowest, self.highest)
            return ", ".join(f"{end['value']:.4f} in {slice_name(end['slice'])}" for end in ends)
        if self.baseline is not None and self.candidate is not None:
            return f"{self.baseline:.4f} to {self.candidate:.4f}"
        return "" if self.hits is None else f"{self.hits:,} of {self.rows:,}"

    @property
    def _sign(self) -> str:
        return "+" if self.is_change else ""

    def __str__(self) -> str:
        text = f"{self.subject} is {self.show(self.value)}"
        if self.value is not None:
            if self.figures:
                text += f" ({self.figures})"
            broken = "under" if self.higher_is_better else "over"
            text += f", {broken if self.margin < -TOLERANCE else 'meets'} {self.shown_limit}"
        return f"{text}; {self.detail}" if self.detail else text

    def to_dict(self) -> dict[str, Any]:
        data = {key: getattr(self, name) for key, name in CHECK_KEYS.items()}
        data["status"] = str(self.status)
        return data

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> Self:
        """From a stored report, which may be older than some of the fields."""
        known = {name: data[key] for key, name in CHECK_KEYS.items() if key in data}
        known["status"] = Status(data["status"])
        return cls(**known)


CHECK_KEYS = {"class" if item.name == "label" else item.name: item.name for item in fields(Check)}


def urgency(check: Check) -> tuple[int, int, float]:
    """The key that sorts the worst check first."""
    return check.status.rank, 2 if check.slice else bool(check.label), check.margin


def slice_name(values: dict[str, str]) -> str:
    """As in "region=south, age >=65"."""
    return ", ".join(
        f"{column}{' ' if value.startswith(('<', '>=')) else '='}{shorten(value)}"
        for column, value in values.items()
    )
