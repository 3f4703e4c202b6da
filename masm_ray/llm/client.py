"""Many questions at once, none of them paid for twice."""

from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, NamedTuple, Self

from masm_ray.llm.connection import Connection
from masm_ray.llm.question import BudgetSpentError, LLMError, Question, UnusableReply
from masm_ray.llm.replies import KeptReplies
from masm_ray.llm.settings import LLM
from masm_ray.notices import give_notice
from masm_ray.progress import counting

_ATTEMPTS = 2
_MOST_UNUSABLE_IN_A_ROW = 10


class _Outcome(NamedTuple):
    answer: Any = None
    problem: str | None = None
    was_kept: bool = False


class Client:
    """With `may_stop_short`, a spent budget is no error: the other questions get no answer."""

    def __init__(
        self, llm: LLM, report: Callable[[str], None], may_stop_short: bool = False
    ) -> None:
        self._may_stop_short = may_stop_short
        self._llm, self._report, self._reused = llm, report, 0
        self._done_before: set[str] = set()
        self._kept = KeptReplies(llm.replies_folder)
        self._kept.check_writable()
        self._connection = Connection(llm)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        cost = self._connection
        cost.close()
        self._report(
            f"The language model took {cost.calls:,} calls, {cost.prompt_tokens:,} prompt tokens "
            f"and {cost.reply_tokens:,} reply tokens. {self._reused:,} earlier replies were "
            f"reused; all are kept in {self._llm.replies_folder}"
        )

    def ask(self, questions: Sequence[Question], doing: str) -> list[Any]:
        """Each question's checked answer, or None. `doing` names the job, as in "Labelling"."""
        try:
            outcomes = self._outcomes(questions, doing)
            if outcomes and doing not in self._done_before and all(o.problem for o in outcomes):
                raise self._gave_up(outcomes)
        except LLMError as error:
            raise LLMError(f"{error} Usable replies are kept for the next run.") from None
        self._done_before.add(doing)
        # Failures are kept only now. After an error they are asked again, of a mended server.
        for question, outcome in zip(questions, outcomes, strict=True):
            if outcome.problem and not outcome.was_kept:
                self._kept.put(self._identity(question), answer=None, problem=outcome.problem)
        if problems := _problems_in(outcomes):
            give_notice(f"Of the language model's {len(outcomes):,} replies, {problems}.")
        return [outcome.answer for outcome in outcomes]

    def _outcomes(self, questions: Sequence[Question], doing: str) -> list[_Outcome]:
        threads, in_a_row = ThreadPoolExecutor(self._llm.concurrency), list[_Outcome]()
        try:
            futures = [threads.submit(self._outcome, question) for question in questions]
            with counting(doing, "replies", self._report, len(questions)) as show:
                for done, future in enumerate(as_completed(futures), 1):
                    outcome = future.result()
                    show(done)
                    self._reused += outcome.was_kept
                    is_new_failure = outcome.problem and not outcome.was_kept
                    in_a_row = [*in_a_row, outcome] if is_new_failure else []
                    if len(in_a_row) == _MOST_UNUSABLE_IN_A_ROW:
                        raise self._gave_up(in_a_row)
            return [future.result() for future in futures]
        except BaseException:
            self._connection.stop()
            raise
        finally:
            threads.shutdown(cancel_futures=True)  # calls in progress are paid for, so they finish

    def _outcome(self, question: Question) -> _Outcome:
        identity = self._identity(question)
        if kept := self._kept.get(identity):
            return _Outcome(kept.get("answer"), kept.get("problem"), was_kept=True)
        for _ in range(_ATTEMPTS):
            try:
                answer = question.check(self._connection.ask(question))
            except UnusableReply as unusable:
                problem = str(unusable)
            except BudgetSpentError:
                if not self._may_stop_short:
                    raise
                return _Outcome()
            else:
                self._kept.put(identity, answer=answer)
                return _Outcome(answer)
        return _Outcome(problem=problem)

    def _identity(self, question: Question) -> object:
        """With the address, since llama.cpp serves its one model under any name."""
        return [self._llm.url.rstrip("/"), self._llm.model, question.request]

    def _gave_up(self, outcomes: list[_Outcome]) -> LLMError:
        return LLMError(
            f"The language model {self._llm.model} at {self._llm.url} gives no usable replies: "
            f"{_problems_in(outcomes)}. It must follow a JSON Schema in response_format."
        )


def _problems_in(outcomes: list[_Outcome]) -> str:
    counts = Counter(outcome.problem for outcome in outcomes if outcome.problem)
    return ", ".join(f"{count:,} {problem}" for problem, count in counts.most_common(3))
