"""What every few-shot method offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

from torch import Tensor, nn

from masm_ray.episodes.task import Encoded, Task
from masm_ray.errors import MasmError

State = dict[str, Tensor]


class Method(nn.Module, ABC):
    """Adapts to a task once, then scores each record on its own.

    The adapted state is plain tensors, so it is saved without a pickle. The constructor's
    keyword-only arguments are the method's settings.
    """

    # The word network of its paper. None is a sentence transformer.
    default_encoder: ClassVar[str | None] = None
    # Settings of the training recipe and of that network, where its paper differs from ours.
    default_settings: ClassVar[Mapping[str, Any]] = {}
    # Whether `adapt` and `score` take a batch of episodes, as a leading dimension.
    batched: ClassVar[bool] = True

    # Whether it attends to single words, and so needs word vectors.
    reads_words: ClassVar[bool] = False
    # Whether training adds `outsider_loss`.
    wants_outsiders: ClassVar[bool] = False

    most_classes: int | None = None
    uses_names = False
    synonym_prototypes = False
    # Whether an episode's queries, without their labels, are among its unlabelled texts.
    transductive = False

    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.dimension = dimension

    @abstractmethod
    def adapt(self, task: Task) -> State:
        """Learn the task's classes.

        A method that fits itself to the unlabelled texts adds `corpus_scores`: what they would
        score as new records.
        """

    @abstractmethod
    def score(self, state: State, records: Encoded) -> Tensor:
        """One row a record and one column a class; higher is likelier."""

    def check_classes(self, count: int) -> None:
        if self.most_classes and count > self.most_classes:
            raise MasmError(
                f"This model's method has an input for each class, so it cannot serve any number: "
                f"it takes up to {self.most_classes}, not {count:,}. Train it with --ways {count}, "
                "or choose another method."
            )

    def readapt(self, task: Task, earlier: State) -> State:
        """`adapt` to other examples over the same corpus, reusing what labels had no part in."""
        return self.adapt(task)

    def points(self, state: State, records: Encoded) -> Tensor:
        """Vectors of length at most 1, whose dot products say how alike two records are."""
        return records.vectors

    def training_scores(self, task: Task, queries: Encoded) -> Tensor:
        """The logits whose cross-entropy meta-training lowers, for a batch of episodes."""
        return self.score(self.adapt(task), queries)

    def outsider_loss(self, queries: Tensor, outsiders: Tensor) -> Tensor:
        """A further loss, from an episode's queries and as many texts of other classes."""
        raise NotImplementedError
