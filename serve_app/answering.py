"""Classifying across requests in two queues, so the student never waits for the teacher."""

import asyncio
from collections.abc import Callable, Hashable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from ray import serve

from masm_ray.classifier import Classifier
from masm_ray.classifier.answers import Detail
from masm_ray.effort import Effort
from masm_ray.episodes.task import Encoded
from masm_ray.text.terms import as_arrow
from serve_app.errors import unexpected
from serve_app.metrics import Meter

Row = dict[str, Any]

MAX_BATCH = 64
# A long request comes back to the teacher's queue for each piece, and so takes turns.
_CHARACTERS_A_TURN = 20_000


class Job(NamedTuple):
    """`parents` has one for each text, or is None if no text is restricted."""

    classifier: Classifier
    effort: Effort
    detail: Detail
    texts: list[str]
    parents: list[str | None] | None = None

    def only(self, places: list[int]) -> Job:
        parents = [self.parents[at] for at in places] if self.parents else None
        return self._replace(texts=[self.texts[at] for at in places], parents=parents)


class Answering:
    def __init__(self, meter: Meter) -> None:
        self._meter = meter

    async def answer(self, job: Job) -> list[Row]:
        """What `Classifier.predict` gives, as a row a text."""
        drafts = _or_raise(await self._student(job))
        rows = [row for row, _ in drafts]
        for turn in _turns([at for at, (_, deferred) in enumerate(drafts) if deferred], job.texts):
            second = await self._teacher(job.only(turn))
            for at, row in zip(turn, _or_raise(second), strict=True):
                rows[at] = row
        return rows

    @serve.batch(max_batch_size=MAX_BATCH, batch_wait_timeout_s=0.002)  # type: ignore[untyped-decorator]
    async def _student(self, jobs: list[Job]) -> list[Any]:
        self._meter.note("batch_records", sum(len(job.texts) for job in jobs))
        return await asyncio.to_thread(in_groups, jobs, lambda job: job[:3], _ask_student)

    @serve.batch(max_batch_size=MAX_BATCH // 4, batch_wait_timeout_s=0)  # type: ignore[untyped-decorator]
    async def _teacher(self, jobs: list[Job]) -> list[Any]:
        self._meter.note("encoder_batch_records", sum(len(job.texts) for job in jobs))
        return await asyncio.to_thread(in_groups, jobs, _encoder_of, _ask_teachers)


def in_groups(
    jobs: list[Job], key: Callable[[Job], Hashable], work: Callable[[list[Job]], list[Any]]
) -> list[Any]:
    """Each job's result, or else its exception: one raised here would fail the whole batch."""

    def attempt(group: list[Job]) -> list[Any]:
        try:
            return work(group)
        except Exception as error:
            if len(group) == 1:
                return [unexpected(error)]
        return [result for job in group for result in attempt([job])]

    groups: dict[Hashable, list[int]] = {}
    for place, job in enumerate(jobs):
        groups.setdefault(key(job), []).append(place)
    results: dict[int, Any] = {}
    for places in groups.values():
        results.update(zip(places, attempt([jobs[place] for place in places]), strict=True))
    return [results[place] for place in range(len(jobs))]


def _encoder_of(job: Job) -> Hashable:
    return job.classifier.teacher.model.encoder


def _ask_student(jobs: list[Job]) -> list[list[tuple[Row, bool]]]:
    texts = as_arrow([text for job in jobs for text in job.texts])
    parents = None
    if any(job.parents for job in jobs):
        parents = [parent for job in jobs for parent in job.parents or [None] * len(job.texts)]
    classifier, effort, detail = jobs[0][:3]
    answers, deferred = classifier.ask_student(texts, effort, detail, parents)
    drafts = list(zip(answers.to_pylist(), deferred.tolist(), strict=True))
    return [drafts[span] for span in _spans(jobs)]


def _ask_teachers(jobs: list[Job]) -> list[list[Row]]:
    """One pass of the encoder serves all the classifiers that share it."""
    encoder = jobs[0].classifier.teacher.model.encoder
    own = [job.classifier.student.without_boilerplate(as_arrow(job.texts)) for job in jobs]
    vectors = encoder.embed([text for texts in own for text in texts.to_pylist()])
    return [
        job.classifier.ask_teacher(
            Encoded(texts, vectors[span]), job.detail, job.parents
        ).to_pylist()
        for job, texts, span in zip(jobs, own, _spans(jobs), strict=True)
    ]


def _spans(jobs: list[Job]) -> list[slice]:
    return [slice(*ends) for ends in pairwise([0, *accumulate(len(job.texts) for job in jobs)])]


def _turns(places: list[int], texts: Sequence[str]) -> Iterator[list[int]]:
    turn, characters = [], 0
    for place in places:
        turn.append(place)
        characters += len(texts[place])
        if characters >= _CHARACTERS_A_TURN or place == places[-1]:
            yield turn
            turn, characters = [], 0


def _or_raise(result: Any) -> Any:
    if isinstance(result, Exception):
        raise result
    return result
