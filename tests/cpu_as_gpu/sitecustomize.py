"""With this folder in PYTHONPATH, the CPU stands in for any GPU that Ray assigns.

While the file named by GPU_FAULT_FILE exists, the real test is run, on a card that is not there.
"""

import os

from masm_ray.encoders import device

_really_working_gpu = device.working_gpu


def _stand_in(index, place, way_round):
    import torch

    if os.path.exists(os.environ.get("GPU_FAULT_FILE", "")):
        return _really_working_gpu(99, place, way_round)
    return torch.device("cpu")


device.working_gpu = _stand_in
