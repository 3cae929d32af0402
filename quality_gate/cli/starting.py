"""The command `init`."""

import os
import shlex
from typing import Annotated, Literal

from typer import Argument, Option

from quality_gate.cli.inputs import find_inputs
from quality_gate.cli.options import Truth
from quality_gate.cli.outputs import path_fault, unwritable
from quality_gate.cli.process import load_polars
from quality_gate.errors import GateError, refusal
from quality_gate.reports.files import STDOUT, write_file
from quality_gate.text import printable

Column = Annotated[str | None, Option(metavar="NAME", help="Default: found by its usual names.")]


def init(
    predictions: Annotated[
        str, Argument(metavar="PREDICTIONS", help="A file, glob, folder or URL.")
    ],
    output: Annotated[
        str, Option("--output", "-o", metavar="CONFIG", help="Where to write; - prints it.")
    ] = "gate.yaml",
    force: Annotated[bool, Option("--force", help="Replace an existing config.")] = False,
    truth: Truth = None,
    truth_column: Column = None,
    prediction_column: Column = None,
    score_column: Column = None,
    id_column: Column = None,
    classes: Annotated[
        str | None,
        Option(metavar="A,B,...", help="In the order of the scores; default: the truth's."),
    ] = None,
    positive: Annotated[
        str | None, Option(metavar="CLASS", help="The class that the score column scores.")
    ] = None,
    cutoff: Annotated[
        str | None, Option(metavar="SCORE", help="Predict the positive class from this score up.")
    ] = None,
    task: Annotated[
        Literal["multiclass", "multilabel"] | None, Option(help="One class to a row, or several.")
    ] = None,
    pair: Annotated[
        Literal["id", "position"] | None, Option(help="How rows are matched with --truth.")
    ] = None,
    scores: Annotated[
        Literal["probability", "logit", "raw", "confidence"] | None,
        Option(help="What the scores mean."),
    ] = None,
    changes: Annotated[
        list[str] | None,
        Option("--set", metavar="KEY=VALUE", help="Any other key of the config; repeatable."),
    ] = None,
) -> int:
    """Write a commented starting config that this table passes."""
    if fault := path_fault("-o", output, find_inputs([], [predictions, truth], changes or ())):
        raise GateError(fault)
    if output != STDOUT and os.path.lexists(output) and not force:
        advice = "Replace it with --force, or choose another with -o."
        raise refusal(output, "exists already", advice)
    load_polars()
    from quality_gate.starter.start import start

    columns = _given(
        truth=truth_column, prediction=prediction_column, score=score_column, id=id_column
    )
    asked = _given(columns=columns, classes=classes and classes.split(","), positive=positive)
    asked |= _given(cutoff=cutoff, task=task, pair=pair, scores=scores)
    sources = {"predictions": predictions} | ({} if truth is None else {"truth": truth})
    found = start(sources, output, asked, changes or ())
    try:
        write_file(output, found.text)
    except OSError as error:
        raise GateError(unwritable("-o", output, error)) from None
    if output != STDOUT:
        given = {"predictions": "PREDICTIONS", "truth": "--truth TRUTH"}
        command = " ".join([shlex.quote(output), *(given[role] for role in found.unnamed)])
        last = f"Wrote {output}. Read it, then run: quality-gate check {command}"
        print(*map(printable, ["Concluded:", *found.conclusions, last]), sep="\n")
    return 0


def _given(**values: object) -> dict[str, object]:
    return {key: value for key, value in values.items() if value}
