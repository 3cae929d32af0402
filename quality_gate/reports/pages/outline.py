"""Which of a report's checks go where on its page."""

from collections import defaultdict
from functools import cached_property

from quality_gate.report import UNMET, Check, Report, Status
from quality_gate.reports import trends, wording
from quality_gate.reports.trends import Failure


class Outline:
    """Each list is worst first."""

    def __init__(self, report: Report) -> None:
        self.report = report
        self.name = report.name
        self.verdict = report.verdict
        self.summary = report.summary
        self.waivers = report.waivers
        self.checks = report.worst_first()
        self.unmet = report.unmet()
        self.metrics = list({check.metric for check in self.checks})
        self.others = [check for check in self.checks if check.status not in UNMET]

    @property
    def worst(self) -> str:
        """The one thing to know, in the summary of a fleet."""
        if self.report.faults or not self.unmet:
            return next(iter(self.report.errors), "")
        check = self.unmet[0]
        for failure in self.failures:
            if failure["id"] == check.rule_id and failure["state"] == "failing":
                return f"{check}; failing since {failure['since']}"
        return str(check)

    def passes(self, most: int) -> tuple[list[Check], list[Check]]:
        """The passes that get a gauge, and the other checks that no other part lists."""
        passed = [check for check in self.others if check.status == Status.PASS]
        shown, _ = wording.pick(passed, most if len(passed) <= most else most // 2)
        ids = {check.id for check in shown}
        return shown, [c for c in self.others if c.id not in ids and not trends.is_of_slice(c)]

    @cached_property
    def slices(self) -> list[list[Check]]:
        """The checks of each slice."""
        found = defaultdict(list)
        for check in self.checks:
            if trends.is_of_slice(check):
                found[tuple(check.slice.items())].append(check)
        return list(found.values())

    def slice_checks(self, most: int) -> tuple[list[Check], list[Check]]:
        """Those to list and the rest. Every slice gets a row before any gets a second."""
        each = max(most // len(self.slices), 1)
        shown = [check for checks in self.slices[:most] for check in checks[:each]]
        rest = [check for checks in self.slices[:most] for check in checks[each:]]
        return shown, rest + [check for checks in self.slices[most:] for check in checks]

    @cached_property
    def windows(self) -> dict[str, list[Check]]:
        """An audit's checks by window, oldest first, judged or not."""
        found: dict[str, list[Check]] = {window["window"]: [] for window in self.report.windows}
        for check in self.report.earlier + self.report.checks:
            if check.window:
                found[check.window].append(check)
        return found

    @cached_property
    def trends(self) -> list[trends.Trend]:
        return trends.trends(list(self.windows.values()))

    @cached_property
    def failures(self) -> list[Failure]:
        troubled = [trend.last for trend in self.trends if trend.unmet]
        titles = {check.rule_id: wording.full_title(check) for check in troubled}
        periods = [
            ([window], {check.rule_id: check.status for check in checks})
            for window, checks in self.windows.items()
        ]
        first = {rule: window for (window,), rules in reversed(periods) for rule in rules}
        # Not every rule is measured in every window.
        found = trends.find_failures(periods, titles, unlisted=Status.SKIPPED)
        return [each | {"is_from_the_start": each["since"] == first[each["id"]]} for each in found]
