"""The JSON report."""

import json
from typing import Any

from quality_gate.report import FORMAT_VERSION, Report, Verdict


def render(reports: list[Report]) -> str:
    if len(reports) == 1:
        return dumps(reports[0].to_dict())
    verdict = Verdict.worst(report.verdict for report in reports)
    listed = [report.to_dict() for report in reports]
    return dumps({"format_version": FORMAT_VERSION, "verdict": verdict, "reports": listed})


def dumps(data: dict[str, Any]) -> str:
    """A line for each key: indenting the rest would switch json to its slow encoder."""
    lines = (
        f" {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in data.items()
    )
    # CI runners obey ##[ anywhere in a log.
    return "{\n" + ",\n".join(lines).replace("##", r"\u0023\u0023") + "\n}\n"
