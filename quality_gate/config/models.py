"""Every key of a config. The JSON Schema for editors is generated from these models."""

from datetime import timedelta
from math import inf
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import ConfigDict, Field, WithJsonSchema, create_model

from quality_gate.config.limits import limits_type
from quality_gate.config.tables import Duplicates, Names, Read, Source
from quality_gate.config.values import (
    Count,
    Day,
    Duration,
    Label,
    RangeEnd,
    Section,
    Text,
    Words,
    Zone,
    by_label,
    number,
    one_or_map,
    several,
    shorthand,
)
from quality_gate.kinds import KINDS, KINDS_BY_KEY

Judge = Literal["estimate", "strict"]
SliceJudge = Literal["estimate", "strict", "lenient"]
KindKey = Literal[*KINDS_BY_KEY]  # type: ignore[valid-type]


class RowRange(Section):
    min: Count = 0
    max: Count | None = None


def _rules(name: str, *, of_slices: bool) -> Any:
    """A key for each kind of check."""
    fields: dict[str, Any] = {
        kind.key: (limits_type(kind), Field(None, description=kind.description))
        for kind in KINDS.values()
        if of_slices or not kind.spans_slices
    }
    return create_model(name, __base__=Section, **fields)


if TYPE_CHECKING:  # what the values are once they are valid
    Rules = Section
    SliceRules = Section
    Labels = list[str]
    Slices = list[list[str]]
    ClassColumns = str | dict[str, str]
    Aliases = dict[str, str]
    Rows = RowRange
    Fraction = float
    Confidence = float
    Finite = float
    Weight = float
    Cutoff = float | dict[str, float]
    Judges = Judge | dict[str, Judge]
    SliceJudges = SliceJudge | dict[str, SliceJudge]
else:
    Rules, SliceRules = _rules("Rules", of_slices=False), _rules("SliceRules", of_slices=True)
    Labels = several(Label)
    Slices = several(shorthand(list[Label], Label, lambda value: [value], unless=list))
    ClassColumns = one_or_map(Text, by_label(Text))
    Aliases = by_label(Label)
    Rows = shorthand(RowRange, Count, lambda rows: {"min": rows, "max": rows})
    Fraction, Confidence = number(0, 1), number(0.5, 0.999999)
    Finite, Weight = number(-inf, inf), number(1e-100, 1e15)
    Cutoff = one_or_map(Finite, by_label(Finite))
    Judges = one_or_map(Judge, dict[KindKey, Judge])
    SliceJudges = one_or_map(SliceJudge, dict[KindKey, SliceJudge])


class Columns(Section):
    truth: ClassColumns = Field("y_true", description="The true class")
    prediction: ClassColumns | None = Field(None, description="y_pred, unless `score` is set")
    id: Text | None = Field(None, description="Unique and present; tables are joined on it")
    score: ClassColumns | None = Field(
        None, description="A column, a pattern such as proba_*, or a map of class: column"
    )
    ranking: Names | None = Field(None, description="A list column, or columns; best first")
    baseline: ClassColumns | None = Field(None, description="The baseline's predicted class")
    baseline_score: ClassColumns | None = Field(None, description="Written like `score`")
    baseline_ranking: Names | None = Field(None, description="Written like `ranking`")
    weight: Text | None = Field(None, description="Each row's weight; needs `weights`")
    cluster: Text | None = Field(None, description="Rows of one cluster are not independent")
    time: Text | None = Field(None, description="When the row was scored; needs `audit`")


class Condition(Section):
    """What `where` asks of one column."""

    among: Labels | None = Field(None, alias="in", description="One of these values")
    besides: Labels | None = Field(None, alias="not", description="None of these values")
    min: RangeEnd = Field(None, description="A number or a date, itself included")
    max: RangeEnd = Field(None, description="A number or a date, itself included")


class ReferencePeriod(Section):
    first: Day = Field(alias="from")
    last: Day = Field(alias="to")


if TYPE_CHECKING:
    Conditions = dict[str, Condition]
    Reference = ReferencePeriod | Source
else:
    Conditions = dict[str, shorthand(Condition, Text | list[Text], lambda values: {"in": values})]
    Reference = one_or_map(Source, ReferencePeriod, keys=("from", "to"))


class Slicing(SliceRules):
    by: Names = Field(description="One column or several")
    bins: dict[str, list[Finite]] = Field({}, description="Where to cut a numeric column")
    require: Slices = Field([], description="Slices that must be present, and are never skipped")
    skip_below: Count = Field(0, description="Checks that rest on fewer rows are skipped")
    judge: SliceJudges | None = None


class Audit(Section):
    every: Literal["hour", "day", "week", "month", "quarter", "year"]
    last: Annotated[int, Field(ge=1, le=10_000)] = Field(1, description="Windows that are judged")
    lookback: Annotated[int, Field(ge=0, le=10_000)] | None = Field(
        None, description="Read only this many windows before the judged ones"
    )
    delay: Duration = Field(default_factory=timedelta, description="How late labels arrive: 2d")
    max_age: Duration | None = Field(None, description="The newest row may be this old: 3d")
    expect_rows: Rows | None = Field(None, description="For each judged window")
    reference: Reference | None = Field(None, description="A period or a table, for `max_drift`")
    timezone: Zone = "UTC"


class Waiver(Section):
    check: Text = Field(description="The id of a check, without its window")
    limit: Finite = Field(description="What the value must still meet")
    until: Day = Field(description="The last day on which it applies, in UTC")
    reason: Words = Field(description="Shown in every report")


class Settings(Rules):
    """A quality-gate config."""

    model_config = ConfigDict(title="quality-gate config")

    name: Text | None = Field(None, description="The name in reports; default: the file's stem")
    extends: Names | None = Field(None, description="Policies that this config can only tighten")
    task: Literal["multiclass", "multilabel"] = "multiclass"
    predictions: Source | None = Field(None, description="Files, or a database table")
    truth: Source | None = Field(None, description="The true classes, in a second table")
    baseline: Source | None = Field(None, description="The predictions of the model to beat")
    pair: Literal["id", "position"] = Field("id", description="How the tables' rows are matched")
    columns: Columns = Field(default_factory=Columns.model_construct)
    weights: Literal["frequency", "sampling"] | None = None
    max_weight: Weight | None = Field(None, description="The largest possible sampling weight")
    read: Read = Field(default_factory=Read.model_construct)
    where: Conditions = Field({}, description="Keep only the rows that meet all of these")
    duplicates: Duplicates = Field("error", description="What to do with rows that share an id")
    user_schema: Annotated[Any, WithJsonSchema({"type": "string"})] = Field(
        None, alias="schema", description="A pandera YAML schema that the rows must meet too"
    )
    expect_rows: Rows | None = None
    classes: Labels | None = Field(None, description="The complete list")
    aliases: Aliases = Field({}, description="label as written: class")
    positive: Label | None = Field(None, description="The class that a lone score column scores")
    scores: Literal["probability", "logit", "raw", "confidence"] | None = None
    cutoff: Cutoff | None = Field(None, description="A score from this up predicts its class")
    baseline_cutoff: Cutoff | None = Field(None, description="Default: `cutoff`")
    abstain: Labels = Field([], description="Predictions with which the model declines")
    max_unlabelled: Fraction = Field(0, description="The share of rows that may lack truth")
    invalid_predictions: Literal["error", "wrong"] = "error"
    min_rows: Annotated[int, Field(ge=1)] = Field(1, description="Fewer rows are inconclusive")
    judge: Judges = "estimate"
    confidence: Confidence = 0.95
    slices: list[Slicing] = Field([], description="Rules for groups of rows")
    audit: Audit | None = None
    waivers: list[Waiver] = Field([], max_length=1000, description="Failures that do not block")
