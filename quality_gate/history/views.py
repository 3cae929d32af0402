"""Views of a history: for the terminal, as JSON and as a page."""

from collections import defaultdict
from itertools import groupby
from typing import TextIO

from quality_gate.history.timeline import Period, Run, Timeline
from quality_gate.report import FORMAT_VERSION, UNMET, Check, Status, Verdict
from quality_gate.report.check import urgency
from quality_gate.reports import trends, wording
from quality_gate.reports.console import Screen
from quality_gate.reports.json import dumps
from quality_gate.text import counted

MAX_LINES = 10  # of one kind, in the terminal
MAX_PERIODS = 24
_MARKS = {
    Status.PASS: ".",
    Status.FAIL: "X",
    Status.INCONCLUSIVE: "?",
    Status.WAIVED: "w",
    Status.WARN: "!",
    Status.SKIPPED: "-",
}
_KEY = {".": "held", "X": "broken", "w": "waived", "?": "undecided", "!": "warned", "-": "skipped"}


class Story:
    """What the terminal and the page tell of one gate's timeline."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self.name = timeline.name
        self.verdict = timeline.verdict
        last = timeline.runs[-1]
        # The run behind the verdict; the last one may have been a backfill.
        self.run = last if self.verdict == Verdict.ERROR else timeline.periods[-1].judged_by
        self.waivers = self.run["waivers"]
        self.trends = trends.trends([period.checks for period in timeline.periods])
        self.metrics = list({trend.last.metric for trend in self.trends})
        newest_first = reversed(timeline.changes)
        self.changes = sorted(newest_first, key=lambda change: not change.loosened)
        self.summary = (
            f"{counted(timeline.run_count, 'run')} over {counted(timeline.period_count, 'period')}"
            f", the last at {last['time'][:16].replace('T', ' ')} UTC"
        )

    @property
    def unmet(self) -> list[Check]:
        """Of the newest period, worst first."""
        checks = self.timeline.periods[-1].checks if self.timeline.periods else []
        unmet = [check for check in checks if check.status in UNMET]
        return sorted(unmet, key=urgency)

    @property
    def worst(self) -> str:
        """The one thing to know, in the summary of a fleet."""
        failing = map(wording.failure, self.timeline.failing[:1])
        return next(iter([*self.run["errors"], *failing, *map(str, self.unmet[:1])]), "")

    def record(self) -> list[tuple[Run, list[list[Period]]]]:
        """Each run, newest first, with the periods whose verdict it gave, grouped by verdict."""
        runs = {run["id"]: run for run in self.timeline.runs}
        periods = defaultdict(list)
        for period in self.timeline.periods:
            runs[period.run] = period.judged_by
            periods[period.run].append(period)
        return [
            (runs[run], [list(same) for _, same in groupby(periods[run], lambda p: p.verdict)])
            for run in sorted(runs, reverse=True)
        ]


def render(kind: str, timelines: list[Timeline]) -> str:
    """As "json" or "html"."""
    if kind == "json":
        gates = [timeline.to_dict() for timeline in timelines]
        return dumps({"format_version": FORMAT_VERSION, "gates": gates})
    from quality_gate.reports import pages  # only a page pays for importing Jinja2

    return pages.render("history.html", _stories(timelines))


def show(timelines: list[Timeline], stream: TextIO) -> None:
    """Print each gate's verdict, failures, changed rules and trends."""
    screen = Screen(stream)
    blocks = []
    for story in _stories(timelines):
        blocks += [_sentences(screen, story), _trends(screen, story)]
    screen.write(*blocks)


def _stories(timelines: list[Timeline]) -> list[Story]:
    worst_first = sorted(timelines, key=lambda each: (each.verdict.rank, -len(each.failing)))
    return [Story(timeline) for timeline in worst_first]


def _sentences(screen: Screen, story: Story) -> list[str]:
    def failures(state: str) -> list[str]:
        return [wording.failure(f) for f in story.timeline.failures if f["state"] == state]

    lines = screen.say(story.verdict.upper(), f"{story.name}: {story.summary}")
    for waiver in story.waivers:
        lines += screen.say("WAIVER", wording.waiver(waiver))
    for tag, texts in [
        ("ERROR", story.run["errors"]),
        ("FAIL", failures("failing")),
        ("WAIVED", failures("waived")),
        ("WARN", [str(change) for change in story.changes if change.loosened]),
        ("note", failures("ended")),
        ("note", [str(change) for change in story.changes if not change.loosened]),
    ]:
        for text in texts[:MAX_LINES]:
            lines += screen.say(tag, text)
        if len(texts) > MAX_LINES:
            lines += screen.say(tag, f"... and {len(texts) - MAX_LINES:,} more")
    return lines


def _trends(screen: Screen, story: Story) -> list[str]:
    periods = story.timeline.periods
    recent = range(len(periods))[-MAX_PERIODS:]
    current = [trend for trend in story.trends if max(trend.checks) in recent]
    rows = []
    for trend in current[:MAX_LINES]:
        marks = (_MARKS[trend.checks[n].status] if n in trend.checks else " " for n in recent)
        first, last = next(trend.checks[n] for n in recent if n in trend.checks), trend.last
        values = first.show(first.value), last.show(last.value)
        rows.append([last.title, "".join(marks), *values, last.shown_limit])
    if not rows:
        return []
    used = [f"{mark} {word}" for mark, word in _KEY.items() if any(mark in row[1] for row in rows)]
    key = f"From {periods[recent[0]].name} to {periods[-1].name}: {', '.join(used)}."
    if len(current) > MAX_LINES:
        key += f" Not shown: {counted(len(current) - MAX_LINES, 'more rule')}."
    table = screen.table(["rule", "trend", "first", "latest", "limit"], rows, words=2)
    return table + screen.say("", key)
