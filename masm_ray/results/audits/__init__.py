"""Audits: a random sample that people decide, and what it says of all the results."""

from masm_ray.results.audits.drawing import draw_sample
from masm_ray.results.audits.report import AuditReport
from masm_ray.results.audits.reporting import audit_report

__all__ = ["AuditReport", "audit_report", "draw_sample"]
