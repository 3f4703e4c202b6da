"""Matrix products in 8-bit integers, for x86 CPUs that have no bfloat16.

Each row has its own scale, so a text's vector never depends on its batch.
"""

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn

from masm_ray.text.terms import Array

_ZERO = 128
# Without VNNI, pairs of products are added in 16 bits, which weights of 7 bits cannot overflow.
_LARGEST_WEIGHT = 63


def int8_is_fast() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx2")) and torch.backends.mkldnn.is_available()


class Int8Linear(nn.Module):
    """A linear layer for inference. Its `state_dict` is the original's, in float16."""

    def __init__(self, layer: nn.Linear) -> None:
        super().__init__()
        self.weight = nn.Parameter(layer.weight.half(), requires_grad=False)
        self.bias = nn.Parameter(layer.bias.half().float(), requires_grad=False)
        scales = self.weight.float().abs().amax(1).clamp(min=1e-12) / _LARGEST_WEIGHT
        integers = (self.weight.float() / scales[:, None]).round()
        packed = torch.ops.onednn.qlinear_prepack(integers.to(torch.int8), None)
        offsets = -_ZERO * integers.sum(1) * scales
        self._operands = (packed, scales, torch.zeros(len(scales), dtype=torch.long), offsets)

    def forward(self, rows: Tensor) -> Tensor:
        codes, scales = torch.empty(rows.shape, dtype=torch.uint8), torch.empty(len(rows), 1)
        _quantise(rows.numpy(), codes.numpy(), scales.numpy())
        products = torch.ops.onednn.qlinear_pointwise(
            codes, 1.0, 0, *self._operands, 1.0, 0, torch.float32, "none", [], ""
        )
        return torch.addcmul(self.bias, products, scales, out=products)


# NumPy's error model lets a row with NaN through, for `Encoder.embed` to report.
@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _quantise(rows: Array, codes: Array, scales: Array) -> None:
    # Positive floats sort as their bits do, and a maximum of integers is vectorised.
    bits = rows.view(np.int32)
    for row in range(len(rows)):
        largest = np.int32(0x0D000000)  # about 4e-31, for a row of zeros
        for column in range(rows.shape[1]):
            largest = max(largest, np.int32(bits[row, column] & 0x7FFFFFFF))
        scales[row, 0] = np.int32(largest).view(np.float32) / np.float32(_ZERO - 1)
        inverse = np.float32(1) / scales[row, 0]
        for column in range(rows.shape[1]):
            codes[row, column] = np.int32(rows[row, column] * inverse + np.float32(_ZERO + 0.5))
