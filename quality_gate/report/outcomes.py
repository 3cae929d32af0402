"""How a check and a gate can end. Both enums equal their strings, and list the worst first."""

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum


class Status(StrEnum):
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    WAIVED = "waived"
    WARN = "warn"
    PASS = "pass"
    SKIPPED = "skipped"

    @property
    def rank(self) -> int:
        """0 is the worst."""
        return _RANKS[self]

    @property
    def blocks(self) -> bool:
        return self in (Status.FAIL, Status.INCONCLUSIVE)

    @property
    def past(self) -> str:
        """As in "2 failed"."""
        return {"fail": "failed", "warn": "warned", "pass": "passed"}.get(self, self.value)


class Verdict(StrEnum):
    ERROR = "error"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"
    PASS = "pass"

    @property
    def exit_code(self) -> int:
        return {"pass": 0, "fail": 1, "error": 2, "inconclusive": 3}[self]

    @property
    def rank(self) -> int:
        """0 is the worst."""
        return list(Verdict).index(self)

    @classmethod
    def worst(cls, outcomes: Iterable[str]) -> "Verdict":
        """Of some statuses or verdicts. A status that is no verdict does not block."""
        found = set(outcomes)
        return next((verdict for verdict in cls if verdict in found), cls.PASS)


UNMET = (Status.FAIL, Status.INCONCLUSIVE, Status.WAIVED, Status.WARN)
_RANKS = {status: rank for rank, status in enumerate(Status)}


def count_statuses(statuses: Iterable[Status]) -> str:
    """Such as "2 failed, 11 passed"."""
    found = Counter(statuses)
    return ", ".join(f"{found[status]:,} {status.past}" for status in Status if found[status])
