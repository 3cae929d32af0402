"""What a person reads in five seconds, on one screen: the verdict, what is wrong, the rest."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import TextIO

from quality_gate.kinds import KINDS
from quality_gate.report import UNMET, Check, Report, Status, Verdict
from quality_gate.reports import counts, wording
from quality_gate.reports.console import Screen
from quality_gate.text import counted, printable, shorten

HEIGHT = 24  # lines
SMALL_GATE = 20  # checks; such a gate may take a few more lines, to show each of them
SMALL_GATE_HEIGHT = 30
MAX_MATRIX = 12  # classes
MAX_CLASSES = 5  # in the tables of a large gate
MAX_IN_FLEET = 4  # checks of one gate
_SIGNS = ("<=", ">=")  # not every log is UTF-8

Lines = list[str]


def show(reports: list[Report], stream: TextIO, verbose: bool = False) -> None:
    """Print the reports. `verbose` lists every check, class and note."""
    screen = Screen(stream)
    blocks = _everything if verbose else _one_screen
    if len(reports) == 1:
        screen.write(*blocks(screen, reports[0]))
        return
    reports = wording.worst_gates_first(reports)
    blocks = _everything if verbose else _in_fleet
    details = [block for report in reports for block in blocks(screen, report)]
    screen.write(*details, *_fleet(screen, reports))


def _everything(screen: Screen, report: Report) -> list[Lines]:
    notes = wording.notes(report)
    skipped = [check for check in report.worst_first() if check.status == Status.SKIPPED]
    return [
        _head(screen, report),
        _sentences(screen, report.unmet()),
        _passes(screen, report, _passed(report)),
        _sentences(screen, skipped),
        _counts(screen, counts.four_counts(report, len(report.class_counts))),
        _confusion(screen, report),
        _counts(screen, counts.changes(report, len(report.changes))),
        _findings(screen, report),
        _notes(screen, notes, len(notes)),
    ]


def _one_screen(screen: Screen, report: Report) -> list[Lines]:
    """Errors, waivers and findings are never cut. The other parts share the room that is left."""
    is_small = len(report.checks) <= SMALL_GATE
    head, findings = _head(screen, report), _findings(screen, report)
    room = (SMALL_GATE_HEIGHT if is_small else HEIGHT) - len(head) - _height(findings)

    def fit(make: Callable[[int], Lines], count: int, *, spare: int = 0, least: int = 0) -> Lines:
        """The most of `count` items that leave `spare` lines; `least` of them in any case."""
        nonlocal room
        for most in range(min(count, max(room - spare, least)), 0, -1):
            lines = make(most)
            if _height(lines) <= room - spare or most <= least:
                room -= _height(lines)
                return lines
        return []

    checks, all_notes = report.worst_first(), wording.notes(report)
    found = Counter(check.status for check in checks)
    count = sum(found[status] for status in UNMET)  # these come first, then passes
    unmet = wording.spread(checks[:count], SMALL_GATE_HEIGHT)
    passes = wording.spread(checks[count : count + found[Status.PASS]], SMALL_GATE_HEIGHT)
    if not is_small:  # each rule's closest pass stands for its others
        passes = passes[: len({(check.kind, check.metric, *check.slice) for check in passes})]
    classes = MAX_MATRIX if is_small else MAX_CLASSES
    for_unmet = 8 if unmet else 0
    for_passes = 6 if passes and not is_small else 0
    for_counts = 6 if report.class_counts else 0

    notes = fit(partial(_notes, screen, all_notes), len(all_notes), spare=for_unmet, least=1)
    make = partial(_unmet, screen, unmet, found)
    wrong = fit(make, len(unmet), spare=for_passes + for_counts, least=2)
    make = partial(_some_passes, screen, report, passes, found[Status.PASS])
    held = fit(make, len(passes), spare=for_counts)
    four = fit(lambda most: _counts(screen, counts.four_counts(report, most)), classes, least=1)
    matrix = fit(lambda _: _confusion(screen, report), 1)
    changes = fit(lambda most: _counts(screen, counts.changes(report, most)), classes)
    return [head, wrong, held, four, matrix, changes, findings, notes]


def _in_fleet(screen: Screen, report: Report) -> list[Lines]:
    if report and not report.waivers:
        return []
    unmet = report.unmet()
    found = Counter(check.status for check in unmet)
    lines = _unmet(screen, wording.spread(unmet, MAX_IN_FLEET), found, MAX_IN_FLEET)
    return [_head(screen, report) + lines]


def _fleet(screen: Screen, reports: list[Report]) -> list[Lines]:
    """Last, since that is what stays on the screen."""
    left_out = [
        line
        for report in reports
        if report and not report.waivers and report.left_out
        for line in screen.say("note", f"{report.name}: {report.left_out}")
    ]
    verdicts = [report.verdict for report in reports]
    rows = [
        [
            report.name,
            report.windows[-1]["window"] if report.windows else "",
            report.summary if report.faults else wording.statuses(report.checks),
        ]
        for report in reports
    ]
    tags = [verdict.upper() for verdict in verdicts]
    summary = f"{len(reports):,} gates: {wording.verdicts(verdicts)}"
    return [
        left_out,
        screen.say(Verdict.worst(verdicts).upper(), summary),
        screen.table(["gate", "window", "checks"], rows, words=3, tags=tags),
    ]


def _head(screen: Screen, report: Report) -> Lines:
    lines = screen.say(report.verdict.upper(), f"{report.name}: {report.summary}")
    for waiver in report.waivers:
        lines += screen.say("WAIVER", wording.waiver(waiver))
    if report.left_out:
        lines += screen.say("note", report.left_out)
    errors = [line for error in report.errors for line in screen.say("ERROR", error)]
    return [*lines, "", *errors] if errors else lines


def _sentences(screen: Screen, checks: list[Check]) -> Lines:
    said = (screen.say(check.status.upper(), wording.message(check)) for check in checks)
    return [line for lines in said for line in lines]


def _unmet(screen: Screen, checks: list[Check], found: Counter[Status], most: int) -> Lines:
    shown = sorted(checks[:most], key=lambda check: check.status.rank)
    lines = _sentences(screen, shown)
    rest = found - Counter(check.status for check in shown)
    if parts := [f"{rest[each]:,} more {each.past}" for each in UNMET if rest[each]]:
        lines += screen.say("", f"... and {', '.join(parts)}; -v lists every check.")
    return lines


def _passed(report: Report) -> list[Check]:
    return [check for check in report.checks if check.status == Status.PASS]


def _some_passes(
    screen: Screen, report: Report, closest: list[Check], count: int, most: int
) -> Lines:
    if most == count:
        return _passes(screen, report, _passed(report))
    rest = f"{count - most:,} more passed (-v lists them). "
    return _passes(screen, report, closest[:most], "passed, the closest", rest)


def _passes(
    screen: Screen, report: Report, checks: list[Check], title: str = "passed", remark: str = ""
) -> Lines:
    # A gap is a sentence, which names its two slices.
    lines = _sentences(screen, [check for check in checks if KINDS[check.kind].spans_slices])
    rows = [
        [c.subject, c.show(c.value), wording.limit(c, _SIGNS), c.shown_bounds, f"{c.rows:,}"]
        for c in checks
        if not KINDS[c.kind].spans_slices
    ]
    if rows:
        lines += screen.table([title, "value", "limit", "bounds", "rests on"], rows)
    if any(bounds for _, _, _, bounds, _ in rows):
        remark += report.bounds_note
    return lines + screen.say("", remark) if remark else lines


def _counts(screen: Screen, table: counts.Table | None) -> Lines:
    if table is None:
        return []
    rows = [[shorten(name, 30), *numbers] for name, *numbers in table.rows]
    return screen.table(table.header, rows + table.totals)


def _confusion(screen: Screen, report: Report) -> Lines:
    if not report.confusion or len(report.classes) > MAX_MATRIX:
        return []
    names, rows = counts.matrix(report)
    grid = [["truth \\ predicted", *(shorten(name, 14) for name in names)]]
    for truth, cells in rows.items():
        grid.append([shorten(truth, 20), *(f"{cell:,.0f}" for cell in cells)])
    width = sum(max(map(len, column)) + 2 for column in zip(*grid, strict=True))
    return screen.table(grid[0], grid[1:]) if width <= screen.width else []


def _findings(screen: Screen, report: Report) -> Lines:
    lines = []
    for finding in report.findings:
        lines += screen.say("found", f"{wording.finding(finding)}. To gate it, add to `slices`:")
        # Not wrapped, so that it can be pasted.
        lines += [f"  {printable(line)}" for line in finding["entry"].splitlines()]
    return lines


def _notes(screen: Screen, notes: list[str], most: int) -> Lines:
    shown = notes[:most]
    if len(notes) > most:
        shown.append(f"... and {counted(len(notes) - most, 'more note')}; -v lists them all.")
    return [line for note in shown for line in screen.say("note", note)]


def _height(block: Lines) -> int:
    """With the empty line before it."""
    return len(block) + 1 if block else 0
