"""The kinds of check. Each says what it compares, and how that reads."""

from typing import Protocol, TypeVar

Measured_co = TypeVar("Measured_co", covariant=True)


class Meter(Protocol[Measured_co]):
    """The ways in which one rule's metric can be measured."""

    def value(self) -> Measured_co: ...
    def change_from_baseline(self) -> Measured_co: ...
    def change_from_reference(self) -> Measured_co: ...
    def gap(self) -> Measured_co: ...
    def ratio(self) -> Measured_co: ...


class Kind:
    """A metric's own value against a floor or a ceiling, unless a subclass says otherwise."""

    name = "threshold"  # in reports and ids
    key = "thresholds"  # in a config
    description = "Floors; ceilings for losses"
    blocks = True
    against: str | None = None  # what the value is a change from; the limit is then how much worse
    spans_slices = False  # one check compares all the slices of an entry

    def measure(self, meter: Meter[Measured_co]) -> Measured_co:
        return meter.value()

    def limit_range(self, low: float, high: float) -> tuple[float, float]:
        """The limits that make sense for a metric with this range."""
        return low, high

    def higher_is_better(self, of_metric: bool) -> bool:
        return of_metric

    def title(self, subject: str) -> str:
        return subject


class Warn(Kind):
    name = key = "warn"
    description = "Like thresholds, but never blocks"
    blocks = False


class Regression(Kind):
    name = key = "max_regression"
    description = "How much worse than the baseline"
    against = "baseline"

    def measure(self, meter: Meter[Measured_co]) -> Measured_co:
        return meter.change_from_baseline()

    def limit_range(self, low: float, high: float) -> tuple[float, float]:
        return low - high, high - low

    def title(self, subject: str) -> str:
        return f"change in {subject}"


class Drift(Regression):
    name = key = "max_drift"
    description = "How much worse than in the audit's reference"
    against = "reference"

    def measure(self, meter: Meter[Measured_co]) -> Measured_co:
        return meter.change_from_reference()

    def title(self, subject: str) -> str:
        return f"drift in {subject}"


class Gap(Kind):
    name = key = "max_gap"
    description = "The highest slice's value minus the lowest's"
    spans_slices = True

    def measure(self, meter: Meter[Measured_co]) -> Measured_co:
        return meter.gap()

    def limit_range(self, low: float, high: float) -> tuple[float, float]:
        return 0, high - low

    def higher_is_better(self, of_metric: bool) -> bool:
        return False

    def title(self, subject: str) -> str:
        return f"gap in {subject}"


class Ratio(Kind):
    name = key = "min_ratio"
    description = "The lowest slice's value over the highest's"
    spans_slices = True

    def measure(self, meter: Meter[Measured_co]) -> Measured_co:
        return meter.ratio()

    def limit_range(self, low: float, high: float) -> tuple[float, float]:
        return 0, 1

    def higher_is_better(self, of_metric: bool) -> bool:
        return True

    def title(self, subject: str) -> str:
        return f"ratio of {subject}"


# A report lists its checks in this order.
KINDS = {kind.name: kind for kind in (Kind(), Regression(), Drift(), Gap(), Ratio(), Warn())}
KINDS_BY_KEY = {kind.key: kind for kind in KINDS.values()}
