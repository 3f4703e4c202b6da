"""The settings of a fit. docs/config.md explains each one."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar

from annotated_types import Ge, Gt, Interval

from masm_ray.errors import MasmError

Count = Annotated[int, Gt(0)]
Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
Share = Annotated[float, Interval(ge=0, le=1)]


@dataclass(frozen=True, kw_only=True)
class FitConfig:
    """What `Classifier.fit` can be tuned by, stage by stage. It is saved with the classifier.

    >>> Classifier.fit(examples, corpus, config=FitConfig(review_below_confidence=0.8))
    """

    # The corpus sample
    sample_records: Count = 10_000
    sample_bytes: Count = 4_000_000
    min_sample_records: Count = 300
    min_corpus_records: Annotated[int, Ge(10)] = 100

    # Boilerplate
    boilerplate_share: Share = 0.1
    new_edge_familiarity: Share = 0.5

    # A language model's texts and labels
    invented_weight: Positive = 0.7
    model_label_weight: Positive = 0.8
    model_label_prior_weight: NonNegative = 0.3
    labeller_checks: Count = 50
    labelling_rounds: Count = 6

    # The teacher, under the default method. A pair is for few examples a class, then for many.
    name_weight: Positive = 2.5
    lsa_terms: Count = 50_000
    lsa_dimensions: Count = 256
    lsa_full_coverage: Positive = 0.5
    centre_shrinkage: NonNegative = 50
    centre_corpus_weight: Positive = 10.0
    skew_threshold: Positive = 0.35
    prior_weight_in_training: NonNegative = 0.5
    prior_weight_in_answers: NonNegative = 0.25
    first_rounds: Count = 2
    later_rounds: Count = 3
    pseudo_label_inverse_temperature: Positive = 3.5
    stretch_strength: NonNegative = 6.0
    class_balances: tuple[Share, Share] = (0.2, 0.5)
    prototype_corpus_weight: Positive = 10.0
    max_corpus_weight: Positive = 0.8
    few_and_many: tuple[Count, Count] = (5, 30)
    landmarks: tuple[Count, Count] = (600, 1500)
    kernel_gamma: tuple[Positive, Positive] = (1.5, 2.5)
    linear_scale: tuple[Positive, Positive] = (2.0, 1.0)
    ridge_penalty: tuple[Positive, Positive] = (6e-4, 1e-4)
    ridge_corpus_weight: tuple[Positive, Positive] = (0.07, 0.03)
    prototype_weight: tuple[Positive, Positive] = (1.0, 0.15)

    # Several labels a record, and nested classes
    label_set_inverse_temperature: Positive = 2.3
    label_from_confidence: Annotated[float, Interval(gt=0, le=1)] = 0.4
    sibling_inverse_temperature: Positive = 1.75
    parent_sharpening: Positive = 1.3

    # The calibrator
    folds: Annotated[int, Ge(2)] = 5
    held_out_examples: Count = 300
    prior_inverse_temperature: Positive = 1.2
    label_noise_share: Share = 0.35
    confidence_slope: Positive = 4.4
    fold_bonus: NonNegative = 0.5
    accuracy_per_agreement: Positive = 1.15

    # The novelty detector
    reference_records: Count = 4_000
    reference_examples: Count = 2_000
    min_neighbours: Count = 4
    max_neighbours: Count = 20
    neighbour_hops: Count = 3
    density_weight: NonNegative = 0.5
    novel_class_deviations: Positive = 2.2
    out_of_domain_deviations: Positive = 3.5
    unrelated_similarity: Share = 0.2
    weak_match_share: Share = 0.2
    good_match: Positive = 0.75

    # The student
    student_terms: Count = 150_000
    student_epochs: Count = 12
    cross_entropy_rate: NonNegative = 10.0
    squared_error_rate: Annotated[float, Interval(gt=0, le=1)] = 0.15
    factorised_share: Share = 0.6
    target_spread: Positive = 2.0
    label_bonus: NonNegative = 6.0
    held_out_records: Annotated[int, Ge(10)] = 1_500
    regret_discount: Share = 0.7
    more_records_from_loss: Share = 0.02
    student_records: Count = 40_000

    # The deferral policy
    tolerated_loss: Share = 0.03
    tolerated_loss_with_llm: Share = 0.07
    min_deferral_cost: Share = 0.1
    max_deferral_cost: Share = 0.4
    deferral_coverage: Share = 0.5
    small_corpus_deferral: Share = 0.15

    # An answer's status
    review_below_confidence: Share = 0.7
    review_from_novelty: Share = 0.4
    unknown_from_novelty: Share = 0.5

    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}

    @classmethod
    def checked(cls, settings: Mapping[str, Any]) -> FitConfig:
        """The defaults with these settings, or an error that names the first bad one."""
        from pydantic import TypeAdapter, ValidationError

        try:
            config = TypeAdapter(cls).validate_python(settings)
        except ValidationError as error:
            first = error.errors()[0]
            if first["type"] == "unexpected_keyword_argument":
                raise MasmError(f"There is no setting {first['loc'][0]} for a fit.") from None
            raise MasmError(f"The setting {first['loc'][0]} is wrong. {first['msg']}.") from None
        if config.few_and_many[0] >= config.few_and_many[1]:
            raise MasmError("The setting few_and_many must have the smaller number first.")
        return config
