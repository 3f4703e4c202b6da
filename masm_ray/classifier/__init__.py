"""Fitting, the student, calibration and the saved format."""

from masm_ray.classifier.classifier import Classifier

__all__ = ["Classifier"]
