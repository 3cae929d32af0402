"""What a gate found, as values. Every output format is a view of them."""

from quality_gate.report.check import TOLERANCE, Check
from quality_gate.report.outcomes import UNMET, Status, Verdict
from quality_gate.report.result import FORMAT_VERSION, LEDGER, Report

__all__ = ["FORMAT_VERSION", "LEDGER", "TOLERANCE", "UNMET", "Check", "Report", "Status", "Verdict"]
