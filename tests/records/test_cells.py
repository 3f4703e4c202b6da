import json

import pyarrow as pa

from masm_ray.records.cells import column_as_text


def test_lists_of_text_are_spelled_as_pythons_json_spells_them():
    lists = [["skipped"], ["a", 'b"\\'], None, [], [None, ""], ["盗窃\n\x00\x7f", "=1"]]
    array = pa.array(lists, pa.list_(pa.string()))
    column = pa.chunked_array([array[1:], array[:0], array[2:3]])
    assert column_as_text(column).to_pylist() == [
        None if items is None else json.dumps(items, ensure_ascii=False)
        for items in column.to_pylist()
    ]


def test_lists_of_confidences_are_short_and_valid_json():
    lists = pa.array([[0.9, 1e-9], None, [float("nan")]], pa.list_(pa.float32()))
    assert column_as_text(pa.chunked_array([lists])).to_pylist() == ["[0.9, 1e-9]", None, "[null]"]
