"""The papers' equations on small cases, worked out by hand or in plain Python."""

import math

import numpy as np
import pytest
import torch

from masm_ray.episodes.task import Encoded
from masm_ray.methods.dapn import Dapn
from masm_ray.methods.mapn import Mapn
from masm_ray.methods.parts.dimension_attention import DimensionAttention
from masm_ray.methods.proto import Proto
from tests.toy import task_of

QUERY = Encoded.textless(torch.tensor([[1.0, 3]]))
TASK = task_of([[0, 0], [5, 5], [2, 2]], [0, 1, 0], names=[[9, 9], [9, 9], [1, 4]])


def test_proto_scores_squared_distance_to_the_mean_or_else_to_the_name():
    method = Proto(2)
    assert method.adapt(TASK).score(QUERY)[0].tolist() == pytest.approx([-40, -200, -10])


def test_dapn_weighs_each_feature_for_each_class():
    method = Dapn(2)
    fitted = method.adapt(TASK).fitted | {
        "feature_weights": torch.tensor([[1, 0.5], [0, 2], [3, 3]])
    }
    assert method(QUERY, **fitted)[0].tolist() == pytest.approx([-20, -80, -30])


def test_dimension_attention_is_hatts_convolutions_with_the_taps_tied():
    torch.manual_seed(0)
    attention, examples = DimensionAttention(4, 0.5).eval(), torch.randn(3, 4)
    weights = {name: p.detach().numpy() for name, p in attention.named_parameters()}
    for feature, found in enumerate(attention(examples).tolist()):
        column = [np.array([2 * float(example[feature])]) for example in examples]
        for n in "01":
            rest = weights[f"shared.{n}.weight"] @ sum(column) / 3 + weights[f"own.{n}.bias"]
            column = [np.maximum(weights[f"own.{n}.weight"] @ x + rest, 0) for x in column]
        beta = weights["collapse.weight"][0] @ sum(column) / 3 + weights["collapse.bias"][0]
        assert found == pytest.approx(max(beta, 0), abs=1e-5)


def test_instance_attention_is_scaled_dot_product_attention_within_a_class():
    method = Mapn(4)
    for layer, gain in ((method.query, 2.0), (method.key, math.log(3)), (method.value, 4.0)):
        layer.weight.data = gain * torch.eye(4)
    # Each example's affinity to itself is 2 log 3 / sqrt(4), so the odds are 3 to 1.
    found = method.instance_attention(torch.eye(4)[:2])
    assert torch.allclose(found, torch.tensor([[3.0, 1, 0, 0], [1, 3, 0, 0]]))
