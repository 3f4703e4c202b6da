import json

import pytest

from masm_ray.errors import MasmError
from masm_ray.notices import notices_sent_to
from masm_ray.records import Columns, find_record_files
from masm_ray.records.preview import preview
from tests.records.workbooks import xlsx

FACTS = "What happened\n(in 2026, briefly)"
ROWS = [["Ref", FACTS], ["a", "The rent was raised, twice."], ["b", "No wages since May."]]
FILES = {
    "a.csv": "".join(f'{ref},"{facts}"\n' for ref, facts in ROWS),
    "titled.csv": "Intake\n" + "".join(f'{ref};"{facts}"\n' for ref, facts in ROWS),
    "a.xlsx": xlsx({"Sheet": [["Intake"], *ROWS]}),
    "a.jsonl": "".join(json.dumps(dict(zip(ROWS[0], row, strict=True))) + "\n" for row in ROWS[1:]),
}


def shown(path, **usual):
    return preview(*find_record_files(path), Columns(**usual))


@pytest.mark.parametrize("name", FILES)
def test_any_heading_is_shown_and_can_then_be_read(save, read, name):
    found = shown(path := save(name, FILES[name]))
    assert [found.columns, *found.rows] == ROWS and found.text_columns == [FACTS]
    assert read(path, text=FACTS, id="Ref") == list(map(tuple, ROWS[1:]))


def test_the_usual_columns_are_suggested_as_the_file_spells_them(save):
    found = shown(save("a.csv", "ID,Body,Notes,Label\n1,x,a long note,c\n"), text="body")
    assert (found.text_columns, found.id_column, found.label_column) == (["Body"], "ID", "Label")


def test_blank_and_repeated_headings_are_left_out_with_a_notice(save):
    with notices_sent_to((notices := []).append):
        found = shown(save("a.csv", ",Facts,Kind,Kind\n0,No wages.,a,b\n"))
    assert (found.columns, found.rows) == (["Facts"], [["No wages."]]) and len(notices) == 1


def test_a_file_with_only_a_header_has_no_records(save):
    with pytest.raises(MasmError, match="has no records"):
        shown(save("a.csv", "Ref,Facts\n"))
