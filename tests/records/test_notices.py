from masm_ray.notices import give_notice, notices_sent_to
from masm_ray.records import Columns, find_record_files, read_records, sample_texts
from masm_ray.records.reader import ReadAttempt

RENAMED = Columns(text="facts").where_present()


def test_an_attempt_keeps_its_files_notices_and_none_of_its_callers(save):
    (file,), heard = find_record_files(save("a.csv", "text\nThe rent is late.")), []
    attempt = ReadAttempt(read_records(file, RENAMED))
    with notices_sent_to(heard.append):
        for _ in attempt:
            give_notice("The caller's own.")
    assert heard == ["The caller's own."]
    assert attempt.notices == [
        f"{file.location} has no column 'facts', so the default name is used."
    ]
    assert attempt.error is None


def test_sampling_gives_the_notices_of_each_file_and_names_an_unreadable_one(save, tmp_path):
    good, damaged = save("a.csv", "text\nThe rent is late."), save("b.parquet", "PAR1")
    heard = []
    with notices_sent_to(heard.append):
        assert sample_texts(tmp_path, RENAMED, 5, seed=0) == ["The rent is late."]
    assert heard == [
        f"{good} has no column 'facts', so the default name is used.",
        f"A file is left out of the sample: {damaged} is damaged, or is not a Parquet file.",
    ]
