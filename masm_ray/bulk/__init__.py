"""Classifying whole files: read, classify and write, with Ray Data or in this process."""

from masm_ray.bulk.fitted import FitRequest
from masm_ray.bulk.job import BulkJob
from masm_ray.bulk.summary import IncompleteResultsError, Summary

__all__ = ["BulkJob", "FitRequest", "IncompleteResultsError", "Summary"]
