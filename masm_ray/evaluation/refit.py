"""The next fit: examples and decisions on the same corpus, judged against the live classifier."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from masm_ray.classifier import Classifier
from masm_ray.classifier.examples import Example, ExampleSet, text_key
from masm_ray.classifier.sample import Corpus, rereadable, sample_corpus
from masm_ray.config import FitConfig
from masm_ray.effort import Effort
from masm_ray.evaluation.comparison import Comparison, compare, overturned
from masm_ray.evaluation.feedback import Feedback
from masm_ray.evaluation.judgement import Judgement
from masm_ray.notices import notices_sent_to
from masm_ray.records import Columns, Origin

__all__ = ["Feedback", "Fitter", "Judgement", "Refit", "judge", "refit"]

_ENOUGH_AUDITED, _FEWEST_HELD_OUT, _ENOUGH_HELD_OUT = 30, 6, 300
_FOLDS = 2  # Each costs a fit.


@dataclass(frozen=True)
class Fitter:
    """Fits any examples on one corpus, in one way.

    `fit` is called as `Classifier.fit` is, with an `ExampleSet`, and may do the work elsewhere.
    `settings` are those of its keyword arguments that every fit gets.
    """

    corpus: Corpus | None
    settings: dict[str, Any]
    fit: Callable[..., Classifier] = Classifier.fit

    def fitted(
        self, given: ExampleSet, feedback: Feedback | None = None, reuse: Classifier | None = None
    ) -> Classifier:
        examples = feedback.applied_to(given) if feedback else given
        classifier = self.fit(examples, self.corpus, reuse=reuse, **self.settings)
        if not feedback or examples is given:
            return classifier
        # A model's decision is not learned if a person's example has its text, or it does harm.
        origins = {text_key(row.text): row.origin for row in classifier.examples.rows}
        learned = (x.text for key, x in feedback.to_learn().items() if origins.get(key) is x.origin)
        return classifier.as_refit(given, learned)

    def sample(self) -> list[str]:
        """The corpus records that a fit learns from."""
        columns, config = self.settings.get("columns"), self.settings.get("config")
        columns, seed = (columns or Columns()).where_present(), self.settings.get("seed", 0)
        with notices_sent_to(lambda _: None):  # A fit gives them.
            return sample_corpus(self.corpus, columns, seed, config or FitConfig())

    def without(self, texts: list[str], new: Classifier, feedback: Feedback) -> Classifier:
        """As `new` would be, had it not learned these texts. Nothing is encoded or asked again."""
        hidden, settings = set(map(text_key, texts)), self.settings | {"llm": None, "report": None}
        with notices_sent_to(lambda _: None):
            examples = feedback.applied_to(new.examples)
            rows = [row for row in examples.rows if text_key(row.text) not in hidden]
            return self.fit(replace(examples, rows=rows), self.corpus, reuse=new, **settings)


class Refit(NamedTuple):
    classifier: Classifier
    judgement: Judgement


def refit(
    live: Classifier,
    feedback: Feedback,
    corpus: Corpus | None,
    *,
    examples: ExampleSet | None = None,
    fit: Callable[..., Classifier] = Classifier.fit,
    **settings: Any,
) -> Refit:
    """Fit `live`'s own examples, or these, with the feedback, and judge the outcome.

    Nothing is saved. `settings` go to `fit`, and by default are `live`'s model, settings and
    columns. `fit` is called up to three times, and has the arguments of `Classifier.fit`.
    """
    settings.setdefault("config", live.config)
    settings.setdefault("columns", live.columns)
    if not (settings.get("model") or settings.get("encoder")):
        settings["model"] = live.teacher.model
    fitter = Fitter(rereadable(corpus, settings["columns"] or Columns()), settings, fit)
    new = fitter.fitted(examples or live.given_examples, feedback, live)
    return Refit(new, judge(live, new, feedback, fitter))


def judge(
    live: Classifier,
    new: Classifier,
    feedback: Feedback,
    fitter: Fitter | None = None,
    effort: Effort | str = Effort.BALANCED,
) -> Judgement:
    """Compare the two on people's labels that neither learned.

    Those are the audit's, if there are enough. Otherwise they are decisions since `live` was
    fitted, and `fitter` makes stand-ins for `new` that have not learned them.
    """
    judged = partial(Judgement, loses_student=live.has_student and not new.has_student)
    audited = compare(live, new, feedback.audit, effort, feedback.renamed)
    fresh = [
        each
        for each in feedback.to_learn().values()
        if each.origin is Origin.PERSON and each.labels and not live.has_learned(each.text)
    ]
    # Even a small audit is better evidence of harm than the decisions that may have done it.
    if audited.records >= _ENOUGH_AUDITED or judged(audited, on_audit=True).verdict == "worse":
        return judged(audited, on_audit=True)
    if fitter:
        judged = partial(
            judged, overturned=overturned(live, new, fitter.sample(), feedback.renamed)
        )
    if audited.records < len(fresh):
        held_out = _held_out(live, new, fresh, feedback, fitter, effort)
        if held_out.records > audited.records:
            return judged(held_out, on_audit=False)
    return judged(audited, on_audit=bool(audited.records))


def _held_out(
    live: Classifier,
    new: Classifier,
    fresh: list[Example],
    feedback: Feedback,
    fitter: Fitter | None,
    effort: Effort | str,
) -> Comparison:
    if fitter is None or len(fresh) < _FEWEST_HELD_OUT:
        return compare(live, new, fresh, effort, feedback.renamed)
    comparison = Comparison(live.multi_label or new.multi_label)
    # Each fold gets its share of every class, so that a new class is taught to each stand-in.
    fresh = sorted(fresh, key=lambda each: (str(each.labels), text_key(each.text)))
    folds = max(_FOLDS, len(fresh) // _ENOUGH_HELD_OUT)
    for fold in range(folds):
        if comparison.records < _ENOUGH_HELD_OUT:
            hidden = fresh[fold::folds]
            stand_in = fitter.without([each.text for each in hidden], new, feedback)
            comparison.add(hidden, live, stand_in, effort, feedback.renamed)
    return comparison
