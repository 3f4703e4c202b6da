"""Meta-SN (Han et al., 2023): MASM without attention, position codes and synonyms.

Its convolutions read the words, and the inner loop adapts them. That step is what makes it work:
48 maxima of fixed filters keep too little of a long text to tell new classes apart.

It departs from its paper as `masm` does. Class names are used as they are, never as keyword lists,
and the examples' weights do not depend on the order of the queries.
"""

from typing import ClassVar

from masm_ray.methods.masm import Masm


class MetaSn(Masm):
    default_settings: ClassVar = {
        "head_learning_rate": 1e-2,
        "hard_episodes": True,
        "attention": False,
        "position_codes": False,
        "synonym_prototypes": False,
    }


METHOD = MetaSn
