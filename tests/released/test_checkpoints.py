import pytest

from masm_ray.training.checkpoint import resume_or_start
from masm_ray.training.job import TrainingJob
from masm_ray.training.loop import run_loop
from tests.released.conftest import expected


@pytest.mark.parametrize("kind", ["words", "bert"])
def test_training_goes_on_after_step_20_as_the_undisturbed_run_did(released, kind):
    """The steps of `TrainingJob.run`, less Ray."""
    recorded, steps = expected(f"training-{kind}"), []
    job = TrainingJob("inputs/toy.jsonl", f"unfinished/{kind}", **recorded["options"])
    learner = job.learner()
    checkpoint = resume_or_start(job.out, job._fingerprint(learner.model))
    run_loop(learner, checkpoint, save=lambda checkpoint: None, on_step=steps.append)

    assert steps == list(range(21, 41))
    for point, (step, loss, accuracy) in zip(checkpoint.curve, recorded["curve"], strict=True):
        assert (point.step, point.loss) == pytest.approx((step, loss), abs=1e-3)
        # The loss shows that the weights are the same. New validations are by today's teacher.
        assert point.accuracy == pytest.approx(accuracy, abs=1e-6 if step <= 20 else 0.04)
