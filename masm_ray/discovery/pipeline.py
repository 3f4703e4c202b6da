"""The steps of `discover`, in order: sample, encode, cluster, describe and name."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from masm_ray.classifier import Classifier
from masm_ray.classifier.sample import Corpus, sample_corpus
from masm_ray.config import FitConfig
from masm_ray.discovery.clustering import Dendrogram
from masm_ray.discovery.identities import ids_in, rereadable_with_ids
from masm_ray.discovery.keywords import keywords_of
from masm_ray.discovery.novel_groups import novel_groups
from masm_ray.discovery.reading import read_sample, read_task
from masm_ray.discovery.result import Discovery, Group, TypicalRecord
from masm_ray.discovery.space import Space
from masm_ray.discovery.typical import typical_rows
from masm_ray.episodes.task import Encoded
from masm_ray.errors import MasmError
from masm_ray.llm import LLM
from masm_ray.model import Model
from masm_ray.notices import give_notice
from masm_ray.records import Columns
from masm_ray.storage import Pattern
from masm_ray.text.terms import Array

# Ward's clustering holds the distance of every pair: 250 MB at this size.
SAMPLE_RECORDS = 5_000

type _Grouped = tuple[Encoded, Tensor, list[Array]]


@torch.no_grad()
def discover(
    records: Corpus,
    classifier: Classifier | Pattern | None = None,
    groups: int | None = None,
    llm: LLM | None = None,
    *,
    columns: Columns | None = None,
    encoder: str | None = None,
    model: Model | Pattern | None = None,
    seed: int = 0,
    report: Callable[[str], None] | None = None,
) -> Discovery:
    """Group a sample of unlabelled records. The same inputs and seed give the same groups.

    >>> found = discover("records.csv")
    >>> found.write_sheet("groups.xlsx")

    Args:
        records: a path, a table or texts. A sample of up to 5,000 distinct ones is grouped.
        classifier: a classifier or its path. Only records that fit none of its classes are grouped.
        groups: how many groups to make. By default the records decide.
        llm: an `LLM`, which is sent each group's keywords and proposes its name.
        columns: which columns hold the id and the text.
        encoder: a sentence-transformers name or folder. By default the text decides.
        model: a trained model or its path, whose encoder is used instead of `encoder`.
        seed: chooses the sample.
        report: is called with a line of progress at each step.
    """
    if seed < 0:
        raise MasmError(f"The seed must be 0 or more, not {seed}.")
    if groups is not None and groups < 1:
        raise MasmError(f"The number of groups must be 1 or more, not {groups}.")
    if classifier is not None and (encoder is not None or model is not None):
        raise MasmError("A classifier has its own encoder, so give no encoder or model with it.")
    if classifier is not None and not isinstance(classifier, Classifier):
        classifier = Classifier.load(classifier)
    columns, report = columns or Columns(), report or (lambda line: None)
    columns = columns.or_else(classifier.columns) if classifier else columns
    records = rereadable_with_ids(records, columns)
    sample = _sample(records, columns, seed, classifier.config if classifier else FitConfig())

    if classifier:
        report(f"Looking among {len(sample):,} records for those that fit no class")
        encoded, points, members = _novel(sample, classifier, groups)
    else:
        chosen = Model.chosen(model, encoder, report, sample)
        report(f"Grouping {len(sample):,} records")
        encoded = read_sample(sample, chosen, report)
        points = Space.fit(encoded).embed(encoded)
        members = Dendrogram.fit(points).cut(groups)
    if groups and 0 < len(members) < groups:
        give_notice(f"There are only enough different records for {len(members):,} of the groups.")

    members.sort(key=len, reverse=True)
    keywords = keywords_of(encoded.texts.to_pylist(), members)
    typical = [[sample[row] for row in typical_rows(points, rows)] for rows in members]
    ids = ids_in(records, [text for texts in typical for text in texts], columns)
    found = _described(sample, members, keywords, typical, ids)
    return with_suggested_labels(found, llm, report) if llm else found


def _sample(records: Corpus, columns: Columns, seed: int, config: FitConfig) -> list[str]:
    """The start of the sample that a fit would draw, less the records that have no word."""
    drawn = sample_corpus(records, columns, seed, config)
    sample = [text for text in drawn if any(map(str.isalnum, text))][:SAMPLE_RECORDS]
    if not sample:
        raise MasmError("There is no record with any text to group.")
    return sample


def _novel(sample: list[str], classifier: Classifier, groups: int | None) -> _Grouped:
    task = read_task(sample, classifier)
    space = Space.fit(task.unlabelled)
    points = space.embed(task.unlabelled)
    members = novel_groups(classifier, task, space, points)
    if members and groups:
        novel = np.sort(np.concatenate(members))
        members = [novel[rows] for rows in Dendrogram.fit(points[novel]).cut(groups)]
    return task.unlabelled, points, members


def _described(
    sample: list[str],
    members: list[Array],
    keywords: list[list[str]],
    typical: list[list[str]],
    ids: Mapping[str, str],
) -> Discovery:
    groups, numbers = [], np.full(len(sample), None)
    for number, (rows, words, texts) in enumerate(zip(members, keywords, typical, strict=True), 1):
        records = [TypicalRecord(ids.get(text), text) for text in texts]
        groups.append(Group(number, len(rows), len(rows) / len(sample), words, records))
        numbers[rows] = number
    return Discovery(groups, sample, numbers.tolist())


def with_suggested_labels(found: Discovery, llm: LLM, report: Callable[[str], None]) -> Discovery:
    from masm_ray.llm.naming import propose_names  # loads the OpenAI client

    names = propose_names(llm, [group.keywords for group in found.groups], report)
    named = zip(found.groups, names, strict=True)
    return replace(found, groups=[replace(group, suggested_label=name) for group, name in named])
