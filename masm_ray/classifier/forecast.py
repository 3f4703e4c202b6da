"""How often the teacher will be right on the corpus.

A few held-out examples give a noisy figure, and a low one, since a part of them is missing from
each fit. How few corpus labels self-training changed is a second, independent sign.
"""

import numpy as np

from masm_ray.classifier.calibration import sigmoid
from masm_ray.classifier.quality import Quality, wilson_interval

# A regression of log odds, over nine public tasks at 1, 5 and 25 examples a class.
_BASE, _PER_HELD_OUT, _PER_STABILITY, _FOR_ONE_EXAMPLE = -0.57, 0.76, 0.46, 0.59
# The corpus cannot show that the labels are senseless, so the examples set the bounds.
_DEVIATIONS, _SLACK = 2.6, 0.1


def forecast_accuracy(quality: Quality, examples_a_class: float, stability: float | None) -> float:
    """`stability` is the share of the corpus that gets the class of its nearest prototype."""
    held_out = (quality.right + 1) / (quality.tested + 2)
    if stability is None:
        return held_out
    shares = np.clip([held_out, stability], 0.02, 0.98)
    odds = np.log(shares / (1 - shares)) @ [_PER_HELD_OUT, _PER_STABILITY]
    odds += _BASE + _FOR_ONE_EXAMPLE / max(examples_a_class, 1)
    low, high = wilson_interval(quality.right, quality.tested, _DEVIATIONS)
    return float(np.clip(sigmoid(odds), low - _SLACK, high + _SLACK))


def confidence_ceiling(quality: Quality) -> float:
    """Lower where the examples are hard, or few."""
    return 1 - (0.1 * (quality.tested - quality.right) + 0.5) / (quality.tested + 2)
