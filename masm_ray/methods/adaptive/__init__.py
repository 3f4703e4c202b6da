"""The default method: named prototypes and a kernel ridge, self-trained on the corpus."""

from masm_ray.methods.adaptive.method import Adaptive

METHOD = Adaptive
