import pytest

from masm_ray import MasmError
from masm_ray.storage import Location
from masm_ray.training.checkpoint import Checkpoint, checkpoint_file, resume_or_start
from masm_ray.training.job import TrainingJob
from masm_ray.training.loop import run_loop
from tests.released.conftest import expected


@pytest.mark.parametrize("kind", ["words", "bert", "masm", "meta-sn"])
def test_training_goes_on_after_step_20_as_the_undisturbed_run_did(released, wordnet, kind):
    """The steps of `TrainingJob.run`, less Ray."""
    recorded, steps = expected(f"training-{kind}"), []
    job = TrainingJob("inputs/toy.jsonl", f"unfinished/{kind}", **recorded["options"])
    job._keep_earlier_defaults()
    learner = job.learner()
    checkpoint = resume_or_start(job.out, job._fingerprint(learner.model))
    run_loop(learner, checkpoint, save=lambda checkpoint: None, on_step=steps.append)

    assert steps == list(range(21, 41))
    for point, (step, loss, accuracy) in zip(checkpoint.curve, recorded["curve"], strict=True):
        assert (point.step, point.loss) == pytest.approx((step, loss), abs=1e-3)
        # The loss shows that the weights are the same. New validations are by today's teacher.
        assert point.accuracy == pytest.approx(accuracy, abs=1e-6 if step <= 20 else 0.04)


def test_a_released_run_keeps_its_method_when_stopped_again_and_refuses_other_settings(
    released, wordnet
):
    options = expected("training-masm")["options"]
    file = checkpoint_file(Location.of("unfinished/masm"))
    file.write_bytes(Checkpoint.from_bytes(file.read_bytes()).to_bytes())

    def resumed(**settings):
        changed = options | {"settings": options["settings"] | settings}
        job = TrainingJob("inputs/toy.jsonl", "unfinished/masm", **changed)
        job._keep_earlier_defaults()
        return resume_or_start(job.out, job._fingerprint(job.prepare()[0]))

    assert resumed().fingerprint["method"] == "masm-last-layer"
    with pytest.raises(MasmError, match="differs in heads:"):
        resumed(heads=2)
