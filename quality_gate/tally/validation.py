"""The pandera schemas of the tally. A check on distinct values, or on sums, is a check on every row."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import polars as pl

from quality_gate.config.gate import Gate
from quality_gate.tables.engine import is_local
from quality_gate.tables.values import as_text
from quality_gate.tally.columns import COPIES, TRUTH
from quality_gate.tally.expect import Expectation, unmet
from quality_gate.tally.labels import MISSING, Labels, Raw
from quality_gate.tally.query import WINDOW, Query
from quality_gate.tally.trace import holding
from quality_gate.text import counted, listed, loosely, nearest, quoted

_AS_MISSES = "count them as misses with `invalid_predictions: wrong`"
_LIST = re.compile(r"""[\[({]\s*(['"].*['"],?)\s*[\])}]|\[[0-9., ]*\]""")
_FRACTION = re.compile(r"-?[0-9]*[.,][0-9]+([eE][+-]?[0-9]+)?")


@dataclass
class Validation:
    gate: Gate
    query: Query
    tally: pl.DataFrame  # the whole table's, with raw labels as text
    seen: dict[str, dict[Raw, int]]
    labels: Labels

    def __post_init__(self) -> None:
        self.rows = self.query.rows
        self.total = int(self.tally["rows"].sum())
        self.counts = {alias: self.labels.rows(alias, values) for alias, values in self.seen.items()}

    def faults(self) -> list[str]:
        found = [
            message for alias in self.seen if alias not in COPIES.values() for message in self._labels(alias)
        ]
        return found + self._totals() + self._unlabelled()

    def _labels(self, alias: str) -> list[str]:
        counts, settings = self.counts[alias], self.gate.settings
        names = sorted(counts, key=lambda name: (-counts[name], name))
        strict = alias == TRUTH or settings.invalid_predictions == "error"
        unnamed = counts.keys() - self.labels.named - {MISSING}

        def refuse(bad: Collection[str], problem: str, advice: Callable[[list[str]], str]) -> Expectation:
            def explain(rows: list[int]) -> str:
                found = [names[row] for row in rows]
                return f"{self._fault(alias, found, problem)} {advice(found)}"

            return Expectation("label", lambda labels: ~labels.isin(bad), explain)

        rules = [
            refuse(
                self._header_echoes(alias, unnamed),
                "holds a column's name",
                lambda _: (
                    "A header is repeated among the rows: remove it, or give the files one by one. "
                    "If it is a class, list it in `classes`."
                ),
            ),
            refuse(
                [name for name in unnamed if strict and self._is_list(name)],
                "holds lists of labels",
                lambda _: (
                    "A row has one class: gate each label as a column of its own. "
                    "If these are classes, list them in `classes`."
                ),
            ),
            refuse(
                self._unrelated(alias, unnamed),
                "has values unlike any true label",
                lambda _: (
                    f"The truth has {listed(sorted(self.counts[TRUTH].keys() - {MISSING}))}. If these are "
                    "scores, set `columns.score`, `positive` and `cutoff`; if other names for the classes, `aliases`."
                ),
            ),
            refuse(
                self._recased(unnamed), "differs from another label only in letter case", self._join_advice
            ),
        ]
        if alias != TRUTH and strict:
            advice = f"Fill them in, or {_AS_MISSES}."
            rules.append(refuse([MISSING], "is missing", lambda _: advice + self._word_advice(alias)))
        if settings.classes and strict:
            rules.append(
                refuse(unnamed, "is not in `classes`", lambda found: self._class_advice(alias, found))
            )
        return unmet({"label": names}, rules, first_only=True)

    def _header_echoes(self, alias: str, unnamed: set[str]) -> list[str]:
        headers = {loosely(column.name) for column in self.rows.columns.values()}
        # A column called `spam` may well hold the class spam; then the other side has it too.
        other = self.counts.get("candidate" if alias == TRUTH else TRUTH, Counter())
        alike = {loosely(self.rows.columns[a].name) for a in self.counts if a in (TRUTH, "candidate")}
        return [
            n
            for n in unnamed
            if loosely(n) in headers and (n not in other or (len(alike) == 1 and other[n] == 1))
        ]

    def _is_list(self, name: str) -> bool:
        parts = [part.strip() for part in re.split("[,;|]", name)]
        return bool(_LIST.fullmatch(name)) or (
            len(parts) > 1 and all(p and p in self.counts[TRUTH] for p in parts)
        )

    def _unrelated(self, alias: str, unnamed: set[str]) -> Collection[str]:
        truths, said = self.counts[TRUTH].keys() - {MISSING}, self.counts[alias].keys() - {MISSING}
        if alias == TRUTH or not truths:
            return []
        if not truths & said and not self._recased(said):
            return said or ([MISSING] if self.gate.settings.invalid_predictions == "wrong" else [])
        fractions = [name for name in unnamed - truths if _FRACTION.fullmatch(name)]
        return fractions if len(fractions) > 10 and truths <= {"0", "1", "true", "false"} else []

    def _recased(self, names: Collection[str]) -> list[str]:
        return [name for name in names if self._spellings(name) - {name}]

    def _spellings(self, name: str) -> set[str]:
        """The classes in the table or in `classes` that equal a label but for case."""
        if not hasattr(self, "_by_case"):
            self._by_case: dict[str, set[str]] = defaultdict(set)
            for label in self.labels.names[: self.labels.classes]:
                if self.gate.settings.classes or any(label in counts for counts in self.counts.values()):
                    self._by_case[label.casefold()].add(label)
        return self._by_case.get(name.casefold(), set())

    def _join_advice(self, found: list[str]) -> str:
        other = min(self._spellings(found[-1]) - {found[-1]})
        return f"Join them with `aliases: {{{found[-1]}: {other}}}`, or list both in `classes`."

    def _class_advice(self, alias: str, found: list[str]) -> str:
        ways = "Add it there, or map it with `aliases`" + (f", or {_AS_MISSES}" if alias != TRUTH else "")
        return f"{ways}.{nearest(found[0], self.gate.settings.classes or ())}"

    def _word_advice(self, alias: str) -> str:
        words = self.missing_words(alias)
        return f" If {listed(words)} is a class, list it in `classes`." if words else ""

    def missing_words(self, alias: str) -> list[str]:
        of_raw = self.labels.of_raw[alias]
        return sorted({raw.strip() for raw, label in of_raw.items() if raw and raw.strip() and not label})

    def _fault(self, alias: str, found: list[str], problem: str) -> str:
        wanted, frame = set(found), self.query.frame
        values = "" if found == [MISSING] else f": {listed(found)}"
        rows = sum(self.counts[alias][name] for name in found)
        return (
            f"{self.rows.title(alias)} {problem} in {rows:,} of {counted(self.total)}{values}"
            f"{self._places(alias, wanted, frame)}."
        )

    def _places(self, alias: str, labels: Collection[str], frame: nw.LazyFrame[Any]) -> str:
        if not is_local(frame):
            return ""
        raws = [raw for raw, label in self.labels.of_raw[alias].items() if label in labels]
        text = as_text(alias, frame.to_native().collect_schema()[alias])
        return self.rows.show(alias, holding(frame, text, raws), values=False)

    def _totals(self) -> list[str]:
        data = {"rows": [self.total]}
        rules = []
        if span := self.gate.settings.expect_rows:
            low, high = span.min, math.inf if span.max is None else span.max
            asked = (
                f"{low:,}"
                if low == high
                else f"at least {low:,}"
                if self.total < low
                else f"at most {high:,}"
            )
            message = (
                f"{self.rows.sides['predictions'].table.name}: has {counted(self.total)}, but `expect_rows` "
                f"asks for {asked}. Look for a lost or repeated shard, or a file that was cut short."
            )
            rules.append(Expectation("rows", lambda rows: rows.between(low, high), lambda _: message))
        explainers = {f"flaw_{n}": self._flaw for n in range(len(self.query.flaws))}
        explainers |= {alias: self._disagreement for alias in COPIES.values() if alias in self.seen}
        for name, explain in explainers.items():
            data[name] = [
                int((self._disputed(name)["rows"] if name in self.seen else self.tally[name]).sum())
            ]
            rules.append(
                Expectation(name, lambda rows: rows == 0, lambda _, n=name, e=explain: e(n, data[n][0]))
            )
        return unmet(data, rules) if rules else []

    def _flaw(self, name: str, rows: int) -> str:
        flaw = self.query.flaws[int(name.removeprefix("flaw_"))]
        found = self.rows.show(flaw.alias, self.query.frame.filter(flaw.rows))
        return f"{self.rows.title(flaw.alias)} {flaw.problem} in {rows:,} of {counted(self.total)}{found}. {flaw.advice}"

    def _meaning(self, alias: str) -> pl.Expr:
        known = {raw or "": label for raw, label in self.labels.of_raw[alias].items()}
        return pl.col(alias).fill_null("").replace_strict(known, return_dtype=pl.String)

    def _differs(self, copy: str) -> pl.Expr:
        truth, other = self._meaning(TRUTH), self._meaning(copy)
        return (truth != other) & (truth != MISSING) & (other != MISSING)

    def _disputed(self, copy: str) -> pl.DataFrame:
        return self.tally.filter(self._differs(copy))

    def _disagreement(self, copy: str, rows: int) -> str:
        other, truth = self._disputed(copy).select(copy, TRUTH).sort(pl.all()).row(0)
        places, frame = "", self.query.frame
        if is_local(frame):
            schema = frame.to_native().collect_schema()
            texts = frame.to_native().with_columns(as_text(a, schema[a]).alias(a) for a in (TRUTH, copy))
            places = self.rows.show(copy, nw.from_native(texts.filter(self._differs(copy))), values=False)
        return (
            f"{self.rows.title(copy)} disagrees with {self.rows.table(TRUTH).name} in {rows:,} of "
            f"{counted(self.total)}, such as {quoted(other)} against {quoted(truth)}{places}. "
            "Correct the stale one, or remove that column."
        )

    def _unlabelled(self) -> list[str]:
        """The allowance holds for the table, or for each judged window."""
        windows, allowed = self.query.windows, self.gate.settings.max_unlabelled
        size = pl.col("weight_sum" if self.gate.settings.weights == "frequency" else "rows")
        tally = (
            self.tally.filter(pl.col(WINDOW).is_between(windows.first_judged, len(windows) - 1))
            if windows
            else self.tally
        )
        blank = self._meaning(TRUTH) == MISSING
        shares = tally.group_by(WINDOW).agg(blank=size.filter(blank).sum(), size=size.sum()).sort(WINDOW)
        shares = shares.filter(pl.col("size") > 0).with_columns(share=pl.col("blank") / pl.col("size"))

        def explain(failing: list[int]) -> str:
            window, blank, size, share = max(map(shares.row, failing), key=lambda row: row[3])
            frame = self.query.frame.filter(nw.col(WINDOW) == window) if windows else self.query.frame
            where = f" of the window {windows.name(window)}" if windows else ""
            step = 10 ** math.floor(math.log10(share) - 1)
            enough = f"{math.ceil(share / step - 1e-9) * step:.12g}"
            absent = " or has no row" * ("truth" in self.rows.sides)
            wait = " If labels arrive late, raise `audit.delay`." * bool(windows)
            return (
                f"{self.rows.title(TRUTH)} is missing{absent} in {blank:,.0f} of {counted(size)}{where}"
                f"{self._places(TRUTH, [MISSING], frame)}. Label them, or allow leaving them out with "
                f"`max_unlabelled: {enough}`.{self._word_advice(TRUTH)}{wait}"
            )

        rule = Expectation("share", lambda share: share <= allowed + 1e-12, explain)
        return unmet({"share": shares["share"].to_list()}, [rule])
