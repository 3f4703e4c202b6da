"""What a classifier of format 1 stored, under today's names, with the settings that it assumed."""

from typing import Any

import numpy as np

from masm_ray.classifier.calibration import Calibrator
from masm_ray.classifier.deferral import DeferralPolicy
from masm_ray.classifier.evidence import Threshold
from masm_ray.storage.arrays import Arrays, to_arrays
from masm_ray.text.lexicon import Lexicon

_STATUS = {"review_below_confidence": 0.7, "review_from_novelty": 0.4, "unknown_from_novelty": 0.5}
SUMMARY_DEFAULTS = {"format": 1, "columns": {}, "config": _STATUS}

_ADAPTIVE_NAMES = {
    "topics": "views.lsa_axes",
    "meaning_centre": "views.dense_centre",
    "wording_centre": "views.lsa_centre",
    "share": "lsa_share",
    "landmarks": "head.landmarks",
    "kernel_decay": "head.gamma",
    "point_weights": "head.point_weights",
    "landmark_weights": "head.landmark_weights",
    "term_weights": "term_head.weights",
    "term_bias": "term_head.bias",
}


def examples(old: dict[str, Any]) -> dict[str, Any]:
    rows = [
        {"text": text, "labels": [old["classes"][number]], "origin": "person", "weight": 1.0}
        for text, number in zip(old["texts"], old["labels"], strict=True)
    ]
    return {"descriptions": old["details"], "rows": rows}


def student(old: Arrays, summary: dict[str, Any]) -> Arrays:
    """Its last column was the novelty head, and its weights were already scaled."""
    arrays = {
        "student.class_weights": old["weights"][:, :-1],
        "student.class_bias": old["bias"][:-1],
        "student.novelty_weights": old["weights"][:, -1:],
        "student.novelty_bias": old["bias"][-1:],
    }
    deferral, *coverage = old["thresholds"]
    parts = {
        "lexicon": Lexicon(old["term_slots"].view(np.uint64), old["term_rarity"]),
        "calibrator": Calibrator(1.0, *old["curve"]),
        "min_coverage": Threshold(*coverage),
    }
    policy = DeferralPolicy(deferral, summary["teacher_share"])
    return arrays | to_arrays(parts, "student") | to_arrays(policy, "deferral")


def teacher(old: Arrays, summary: dict[str, Any]) -> Arrays:
    calibrator = Calibrator(float(old.pop("scale")), *old.pop("curve"))
    sample, anchors = old.pop("novelty/crowd"), old.pop("novelty/anchors")
    novelty = {
        "anchors": anchors,
        "reference.points": sample,
        "reference.similarity": old.pop("novelty/crowd_kinship"),
        "reference.neighbours": min(max(len(sample) // len(anchors) // 4, 4), 20),
        "reference.density_weight": 0.5,
        "in_domain": old.pop("novelty/known"),
        "min_similarity": Threshold(*old.pop("novelty/least_kinship")),
        "min_closeness": Threshold(*old.pop("novelty/least_closeness")),
    }
    scorer: dict[str, Any] = old
    if summary["method"] == "adaptive":
        slots = old.pop("term_slots").view(np.uint64)
        scorer["views.lexicon"] = Lexicon(slots, old.pop("term_rarity"))
        scorer["views.full_coverage"] = 0.5
        if "telling_rarity" in old:
            scorer["term_head.lexicon"] = Lexicon(slots, old.pop("telling_rarity"))
        scorer = {_ADAPTIVE_NAMES.get(name, name): value for name, value in scorer.items()}
    stages = to_arrays(calibrator, "calibrator") | to_arrays(novelty, "novelty")
    return to_arrays(scorer, "scorer") | stages
