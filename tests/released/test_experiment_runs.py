import csv

from tests.cli.test_commands import masm
from tests.released.conftest import expected


def test_an_experiment_keeps_its_finished_runs_and_adds_a_new_one(released, capsys):
    out = released / "experiment"

    def runs():
        return {file.stem: file.read_bytes() for file in out.glob("runs/toy/*.json")}

    def table():
        rows = csv.DictReader((out / "results.csv").read_text("utf-8").splitlines())
        return {row["method"]: row["accuracy"] for row in rows}

    finished, accuracies = runs(), table()
    command = ("experiment", "inputs", "--out", out, "--vectors=inputs/words.vec", "--no-ray")
    assert masm(*command, *expected("experiment-options"), "--method=hatt") == 0
    assert "1 of 3 runs are still to do" in capsys.readouterr().err
    # A run records the seconds that it took, so one that was repeated would differ.
    assert finished.items() < runs().items()
    assert runs().keys() - finished.keys() == {"hatt-5-way-1-shot-seed-0"}
    assert accuracies.items() < table().items()
