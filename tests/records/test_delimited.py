import gzip

import pytest

from masm_ray.errors import MasmError
from masm_ray.records import limits

CLEAN = [("007", "Rent, unpaid;\nagain"), ("1234567890123456789", "NA")]
ROWS = '007,"Rent, unpaid;\nagain"\n1234567890123456789,NA'


@pytest.mark.parametrize(
    "content",
    [
        f"id,text\n{ROWS}",
        f"\ufeff ID , Text \r\n{ROWS}\r\n",
        f"Complaints, 2024\n\nid,text\n,\n  \n{ROWS}\n\n,\n",
        f"id,text,note\n{ROWS}\n",
        f"id,text\n{ROWS},,\n",
        'sep=;\nid;text\n007;"Rent, unpaid;\nagain"\n1234567890123456789;NA\n',
        'id\ttext\r007\t"Rent, unpaid;\nagain"\r1234567890123456789\tNA\r',
        '"id", "text"\n"007", "Rent, unpaid;\nagain"\n1234567890123456789, "NA"\n',
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_records(save, read, any_block_size, content):
    assert read(save("a.csv", content)) == CLEAN


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("房东不退押金，多次催要无果。", name) for name in ("gbk", "utf-16", "utf-16-be")),
        ("房東不退押金，多次催討無果。", "big5"),
        ("The café didn’t refund £40", "cp1252"),
        ("He didn’t pay and won’t answer", "cp1252"),
    ],
)
def test_the_encoding_is_found(save, read, text, encoding):
    assert read(save("a.csv", f"id,text\n1,{text}\n".encode(encoding))) == [("1", text)]


def test_the_encoding_is_found_after_blocks_of_ascii(save, read, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 256)
    content = "id,text\n" + "1,plain\n" * 96 + "2,房东不退押金，多次催要无果。\n" * 40
    assert (
        read(save("a.csv", content.encode("gbk")))[96:]
        == [("2", "房东不退押金，多次催要无果。")] * 40
    )


def test_a_named_encoding_overrides_detection(save, read):
    path = save("a.csv", "id,text\n1,залог\n".encode("cp1251"))
    assert read(path, encoding="cp1251") == [("1", "залог")]
    with pytest.raises(MasmError, match="'klingon' is not an encoding"):
        read(path, encoding="klingon")


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (b'2,"never closed', "quote is never closed"),
        (b"2,a comma, unquoted", "more cells"),
        (b"2,bad \xff byte", "encoding"),
        (b"2, ", "empty"),
        (b"2", "empty"),
    ],
)
@pytest.mark.parametrize("last", ["didn’t", '"didn’t"'])
def test_a_broken_row_costs_only_itself(save, read, any_block_size, broken, cause, last):
    content = 'id,text\n1,"it’s\nit’s"\n'.encode() + broken + f"\n\n3,fine\n4,{last}\n".encode()
    first, second, *rest = read(save("a.csv", content), "id text row line problem")
    assert first == ("1", "it’s\nit’s", 1, 2, None)
    assert second[:4] == ("2", None, 2, 4) and cause in second[4]
    assert rest == [("3", "fine", 3, 6, None), ("4", "didn’t", 4, 7, None)]


def test_quotes_inside_a_bare_cell_are_text(save, read):
    texts = ['a 12" pipe', '"No" he said', 'he said "no"']
    path = save("a.tsv", "id\ttext\n" + "".join(f"1\t{text}\n" for text in texts))
    assert read(path, "text") == [(text,) for text in texts]


def test_commas_in_a_single_column_are_text(save, read):
    path = save("a.csv", 'text\nlate, again\n"a ""b"""\n')
    assert read(path) == [("a.csv:1", "late, again"), ("a.csv:2", 'a "b"')]


def test_an_oversized_record_costs_only_itself(save, read, monkeypatch):
    monkeypatch.setattr(limits, "BLOCK_BYTES", 64)
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 200)
    content = f'id,text\n1,{"x" * 999}\n2,"open\n' + "3,ok\n" * 99 + '4,"a\nb"\n' * 99
    records = read(save("a.csv", content), "text problem")
    assert records[:2] == [(None, limits.OVERSIZED), (None, "a quote is never closed")]
    assert records[2:] == [("ok", None)] * 99 + [("a\nb", None)] * 99


def test_the_limit_on_a_text_counts_characters(save, read):
    longest = "案" * limits.MAX_TEXT_CHARACTERS
    fits, too_long = read(save("a.csv", f"text\n{longest}\n{longest}x\n"), "text problem")
    assert fits == (longest, None)
    assert too_long == (None, "the text is over the limit of 1,000,000 characters")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Report\nno;body;kind\n1;late;text\n", "no column 'text'.*: 'no', 'body', 'kind'."),
        ("id,text,text\n1,a,b\n", "2 columns named 'text'"),
        ("7,Mr Secret never paid.\n", r": '7', \(a cell of text\)\.$"),
    ],
)
def test_an_unclear_text_column_is_explained(save, read, content, cause):
    with pytest.raises(MasmError, match=cause):
        read(save("a.csv", content))


def test_a_cut_or_explosive_gzip_file_is_refused(save, read, monkeypatch):
    packed = gzip.compress(b"text\n" + b"a\n" * 100_000)
    with pytest.raises(MasmError, match="incomplete gzip"):
        read(save("a.csv.gz", packed[:-20]))
    monkeypatch.setattr(limits, "GZIP_ALLOWANCE_BYTES", 1000)
    with pytest.raises(MasmError, match="over 200 times"):
        read(save("a.csv.gz", packed))
