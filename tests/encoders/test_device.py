"""Cards that torch cannot use. What it says of them is replayed, as only a GPU could say it."""

import pytest
import torch

from masm_ray import MasmError
from tests.toy import toy_model

NO_KERNEL = (
    "CUDA error: no kernel image is available for execution on the device\n"
    "CUDA kernel errors might be asynchronously reported at some other API call"
)


@pytest.mark.parametrize(
    ("is_built", "error", "cause"),
    [
        (False, "", "is built for CPUs only"),
        (True, NO_KERNEL, "has no kernels for the card's architecture"),
        (True, "The NVIDIA driver on your system is too old (found version 11040). Please", "old"),
        (True, "CUDA error: uncorrectable ECC error encountered\nMore", "ECC.*nvidia-smi"),
    ],
)
def test_a_visible_card_that_cannot_compute_is_explained(monkeypatch, is_built, error, cause):
    def fail(_):
        raise RuntimeError(error)

    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: is_built)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "set_device", fail)
    with pytest.raises(MasmError, match=f"GPU of this machine: .*{cause}.*CUDA_VISIBLE_DEVICES"):
        toy_model().for_inference()
