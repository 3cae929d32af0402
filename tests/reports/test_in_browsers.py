"""Each kind of page, small and large, as a reader meets it: on a phone, in the dark, on paper."""

import io
import re
from importlib.resources import files

import browsers
import made
import pytest

from quality_gate.errors import Fault
from quality_gate.history import views
from quality_gate.report import UNMET
from quality_gate.reports import render, wording

pypdf = pytest.importorskip("pypdf")
axe = pytest.importorskip("axe_playwright_python")

LONG = "model-" + "W" * 74
OPEN_ALL = "document.querySelectorAll('details').forEach(part => part.open = true)"
# The page itself, or any part of it that scrolls or clips.
OVERFLOWING = """[...document.querySelectorAll('html, main, article, .scroll, table, pre')]
    .filter(part => part.scrollWidth > Math.min(part.clientWidth + 1, innerWidth))
    .map(part => part.outerHTML.slice(0, 80))"""
# Rows past the twelfth are like the others, and would take the checker minutes.
TRIM = """document
    .querySelectorAll('tbody > :nth-child(n+13):not(.total), article:nth-of-type(n+5)')
    .forEach(part => part.remove())"""
VIOLATIONS = """axe.run({resultTypes: ['violations']})
    .then(found => found.violations.map(each => [each.id, each.nodes[0].html]))"""


def fleet():
    fault = Fault(source=f"{LONG}.csv", problem="is missing", advice="Set `predictions`.")
    lost = made.report([], name="lost", faults=[fault])
    models = [made.audit([0.9, 0.6 if n % 9 == 0 else 0.9], name=f"m{n}") for n in range(38)]
    return [*models, made.everything(name=LONG), lost]


def runs(name):
    values = [0.9, 0.6, 0.9, 0.8, 0.6]
    return [
        made.audit(values[:n], 2, 80, name=name, waivers=[made.WAIVER] if n > 3 else [])
        for n in range(2, 6)
    ]


GATES = {
    "2 classes": lambda: [made.large(2, width=80, name=LONG)],
    "16 classes": lambda: [made.large(16, width=80)],
    "1,000 classes, 500 slices": lambda: [made.large(1000, 500, width=80)],
    "multi-label": lambda: [made.everything(width=80)],
    "audit": lambda: [made.audit(width=80)],
    "40 models": fleet,
}
HISTORIES = {
    "history": lambda: runs(LONG),
    "history of 40 models": fleet,
}


@pytest.fixture(scope="module", params=["chromium", "firefox"])
def browser(request, tmp_path_factory):
    profile = tmp_path_factory.mktemp("profile")
    with browsers.chromium() if request.param == "chromium" else browsers.firefox(profile) as it:
        yield it


@pytest.fixture(params=[*GATES, *HISTORIES])
def reports(request):
    """Writes page.html, and gives the newest report of each of its gates."""
    if request.param in GATES:
        reports = GATES[request.param]()
        page = render("html", reports)
    else:
        reports = HISTORIES[request.param]()
        page = views.render("html", made.history("h.db", reports))
    with open("page.html", "w", encoding="utf-8") as file:
        file.write(page)
    return list({report.name: report for report in reports}.values())


def test_on_a_phone(browser, reports):
    browser.open("page.html", 360)
    browser.evaluate(OPEN_ALL)
    assert browser.evaluate(OVERFLOWING) == []
    assert browser.evaluate("performance.getEntriesByType('resource').length") == 0
    assert browser.evaluate("document.scripts.length") == 0
    assert "`" not in browser.evaluate("document.body.innerText")


def test_accessibility_in_light_and_dark(browser, reports):
    backgrounds = set()
    for scheme in browser.schemes:
        browser.open("page.html", 360 if scheme == "dark" else 1100, scheme)
        for script in (TRIM, OPEN_ALL):
            browser.evaluate(script)
        browser.run((files(axe) / "axe.min.js").read_text(encoding="utf-8"))
        assert browser.evaluate(VIOLATIONS) == []
        backgrounds.add(browser.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert "rgb(18, 22, 29)" in backgrounds and len(backgrounds) == len(browser.schemes)


def test_on_paper(browser, reports):
    browser.open("page.html", 1100)
    pages = pypdf.PdfReader(io.BytesIO(browser.pdf())).pages
    sheets = [re.sub(r"\s", "", page.extract_text()).replace("ﬁ", "fi") for page in pages]
    assert re.match(r".?(FAIL|ERROR)", sheets[0])
    wanted = ["Howtoreadthispage", "Theruleheld"]  # a part that is collapsed on a screen
    for report in reports:
        wanted += [report.name, report.config["sha256"], report.inputs[0]["sha256"], "v7-rc2"]
        wanted += [wording.full_title(c) for c in report.checks if c.status in UNMET]
        wanted += [waiver["reason"] for waiver in report.waivers]
    printed = "".join(sheets)
    assert [text for text in wanted if text.replace(" ", "") not in printed] == []
