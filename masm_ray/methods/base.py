"""What every few-shot method offers."""

from abc import ABC, abstractmethod

from torch import Tensor, nn

from masm_ray.episodes.task import Encoded, Task

State = dict[str, Tensor]


class Method(nn.Module, ABC):
    """Adapts to a task once, then scores each record on its own.

    The adapted state is plain tensors, so it is saved without a pickle.
    """

    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.dimension = dimension

    @abstractmethod
    def adapt(self, task: Task) -> State:
        """Learn the task's classes."""

    @abstractmethod
    def score(self, state: State, records: Encoded) -> Tensor:
        """One row a record and one column a class; higher is likelier."""

    def readapt(self, task: Task, earlier: State) -> State:
        """`adapt` to other examples over the same corpus, reusing what labels had no part in."""
        return self.adapt(task)
