"""MAPN-LC: multi-attention prototypical networks for legal consulting questions.

A class's examples first attend to each other, which plays down an odd one. Dimension attention
then reads the result, and weighs the features in the distance to that class's mean.
"""

from torch import Tensor, nn

from masm_ray.methods.dapn import Dapn


class Mapn(Dapn):
    def __init__(self, dimension: int, *, dropout: float = 0.1) -> None:
        super().__init__(dimension, dropout=dropout)
        self.query, self.key, self.value = (nn.Linear(dimension, dimension, False) for _ in "qkv")
        # At the start an example attends to those like it, and passes them on unchanged.
        for layer, gain in ((self.query, 8.0), (self.key, 8.0), (self.value, 1.0)):
            nn.init.eye_(layer.weight).data.mul_(gain)

    def instance_attention(self, examples: Tensor) -> Tensor:
        affinity = self.query(examples) @ self.key(examples).mT / self.dimension**0.5
        attended: Tensor = affinity.softmax(-1) @ self.value(examples)
        return attended

    def feature_weights(self, examples: Tensor) -> Tensor:
        return super().feature_weights(self.instance_attention(examples))


METHOD = Mapn
