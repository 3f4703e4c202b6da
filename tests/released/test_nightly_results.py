from masm_ray import Classifier, read_results
from tests.cli.test_commands import masm


def rows_in(office):
    """In the released columns only, so that results may gain others."""
    return read_results(office.results).select(list(office.rows[0])).to_pylist()


def test_read_results_gives_the_recorded_rows(released_office):
    assert len(released_office.rows) == 49
    assert rows_in(released_office) == released_office.rows


def test_a_run_with_no_change_reads_nothing_and_reuses_the_fitted_classifier(
    released_office, monkeypatch, capsys
):
    monkeypatch.delattr(Classifier, "fit")
    assert masm(*released_office.command) == 0
    assert "no new or changed file" in capsys.readouterr().out
    assert rows_in(released_office) == released_office.rows


def test_a_run_with_one_new_file_keeps_every_old_row(released_office):
    office = released_office
    (office.inbox / "new.csv").write_text("id,text\nN-1,topicd0 topicd1 topicd2\n")
    assert masm(*office.command) == 0
    *old, new = rows_in(office)
    assert old == office.rows
    assert (new["id"], new["label"]) == ("N-1", "topicd")
    assert new["classifier_version"] == office.rows[0]["classifier_version"]
