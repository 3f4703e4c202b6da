"""All that a worker needs besides the model and the tokens, worked out once by the driver."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from masm_ray.episodes.names import ClassNames
from masm_ray.episodes.shape import Shape
from masm_ray.evaluation.episodic import EpisodicTest
from masm_ray.methods.base import Method
from masm_ray.text.class_names import describe_class
from masm_ray.training.course import Course
from masm_ray.training.plan import Plan, Recipe


@dataclass(frozen=True)
class Syllabus:
    recipe: Recipe
    seed: int
    shape: Shape
    class_sizes: list[int]
    names: ClassNames
    name_weights: Tensor
    validation: EpisodicTest

    @classmethod
    def of(cls, plan: Plan, course: Course, method: Method) -> Self:
        train, synonyms = course.train, method.synonym_prototypes
        names = ClassNames(list(map(describe_class, train.classes)), synonyms)
        validation = EpisodicTest(
            course.validation_sample(plan.recipe),
            course.validation_shape,
            plan.recipe.validation_episodes,
            plan.seed,
            synonyms,
        )
        weights = names.weights_from(train.texts, train.labels)
        shape = course.train_shape
        return cls(plan.recipe, plan.seed, shape, train.sizes, names, weights, validation)
