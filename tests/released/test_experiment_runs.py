import csv

from tests.cli.test_commands import masm
from tests.released.conftest import expected


def test_an_experiments_old_runs_are_kept_whole_and_apart_from_new_ones(released, capsys):
    out = released / "experiment"

    def files(folder=out):
        found = (file for file in folder.rglob("*") if file.is_file())
        return {file.relative_to(folder).as_posix(): file.read_bytes() for file in found}

    def rows(file):
        return list(csv.DictReader(file.read_text("utf-8").splitlines()))

    before, old = files(), rows(out / "results.csv")
    command = ("experiment", "inputs", "--out", out, "--vectors=inputs/words.vec", "--no-ray")
    options = [each for each in expected("experiment-options") if "proto" not in each]
    assert masm(*command, *options, "--method=hatt") == 0
    said, (aside,) = capsys.readouterr().err, (out / "outdated").iterdir()
    assert "another version of the methods: 2." in said and aside.name in said
    assert "2 of 2 runs are still to do" in said
    assert [row["method"] for row in rows(out / "results.csv")] == ["avg", "hatt"]
    assert [row["accuracy"] for row in rows(aside / "runs.csv")] == [r["accuracy"] for r in old]

    assert masm(*command, *expected("experiment-options"), "--method=hatt") == 0
    assert "1 of 3 runs are still to do" in capsys.readouterr().err
    assert [row["method"] for row in rows(out / "results.csv")] == ["avg", "hatt", "proto"]
    assert before.items() <= (files() | files(aside)).items()
