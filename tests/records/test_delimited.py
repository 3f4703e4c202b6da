import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from masm_ray.errors import MasmError
from masm_ray.records import limits
from masm_ray.records.source import MissingColumnError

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
        ("ref,body\n", "'ref', 'body'"),
        ("Aktenzeichen;Sachverhalt\n7/24;Miete\n", "'Sachverhalt'"),
        ("留言编号,留言详情\n", "'留言编号', '留言详情'"),
        ("id,Beschwerde\nx,Miete\n", "'id', 'Beschwerde'"),
    ],
)
def test_an_unclear_text_column_is_explained(save, read, content, cause):
    with pytest.raises(MasmError, match=cause):
        read(save("a.csv", content))


@pytest.mark.parametrize(
    "content",
    [
        "7731,Jo Bloggs never paid.\n7732,Nor did Al.\n",
        "Jo Bloggs,110101199003071234,rent\nAl,110101199003075678,pay\n",
        "Jo Bloggs,complaint\nAl,complaint\n",
        "Jo Bloggs,wrong date\n",
        "Bloggs,N/A,rent\nAl,12,pay\n",
        "张三,欠薪\n李四,押金\n",
        "A1,Bloggs\nA2,Al\n",
        "Bloggs\nAl\n",
        "Bloggs,rent unpaid\nAl,owes 500\n",
        "Jo Bloggs,Complaint,Email\nAl,Claim,Phone\n",
    ],
)
def test_a_first_record_is_never_shown_as_a_header(save, read, content):
    path = save("a.csv", content)
    with pytest.raises(MissingColumnError, match="header") as caught:
        read(path)
    message = str(caught.value).replace(str(path), "")
    assert not any(cell in message for cell in content.split("\n")[0].split(","))


LATE = 'Pay was "late", she said.\nAppeal allowed.'


@pytest.mark.parametrize(
    ("delimiter", "row", "text"),
    [
        (",", '"7","Pay was \\"late\\", she said.\nAppeal allowed.","north"', LATE),
        (",", '"7","Pay was \\"late\\", she said.\\\nAppeal allowed.",\\N', LATE),
        (",", '"7","Pay was \\"late\\", she said.\\nAppeal allowed.","north"', LATE),
        (",", '7,Pay was \\"late\\"\\, she said.\\\nAppeal allowed.,north', LATE),
        ("\t", '7\tPay was "late", she said.\\nAppeal allowed.\tnorth', LATE),
        ("\t", '7\tPay was "late", she said.\\\nAppeal allowed.\tnorth', LATE),
        (",", '7,"a 5\\" pipe in C:\\\\",north', 'a 5" pipe in C:\\'),
        (";", '7;"in C:\\Users\\new, \\"lost\\"";north', 'in C:\\Users\\new, "lost"'),
        (",", '"7","Pay was late.\\\nAppeal allowed.","north"', "Pay was late.\nAppeal allowed."),
        ("\t", "7\t\\N\tnorth", None),
    ],
)
def test_backslash_escapes_are_read_however_late_they_start(
    save, read, any_block_size, caplog, delimiter, row, text
):
    header, plain = (delimiter.join(x) + "\n" for x in (("id", "text", "to"), ("1", "ok", "x")))
    records = read(save("a.csv", header + plain * 50 + row + "\n" + plain * 50))
    assert records == [("1", "ok")] * 50 + [("7", text)] + [("1", "ok")] * 50
    assert len(caplog.messages) == 1 and "backslash escapes" in caplog.text


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    texts=st.lists(st.text('\\\\"a, \n', min_size=1, max_size=9).filter(str.strip), min_size=1),
    delimiter=st.sampled_from(",;\t"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    block_bytes=st.integers(32, 200),
)
def test_backslashes_in_ordinary_csv_are_text(
    tmp_path_factory, read, texts, delimiter, quoting, block_bytes
):
    rows = [(str(n), x) for n, x in enumerate(["C:\\new\\", *texts, "\\\\host\\new", "ORG\\tom"])]
    content = io.StringIO()
    csv.writer(content, delimiter=delimiter, quoting=quoting).writerows([("id", "text"), *rows])
    path = tmp_path_factory.getbasetemp() / "backslashes.csv"
    path.write_bytes(content.getvalue().encode())
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(limits, "BLOCK_BYTES", block_bytes)
        assert read(path) == rows


@pytest.mark.parametrize("last", ["fine", 'a pipe of 12"', 'he said "no"', '"No" he said'])
@pytest.mark.parametrize("order", ["id text", "id text to", "text id", "to text id"])
def test_a_stray_quote_in_a_tsv_is_text(save, read, any_block_size, order, last):
    rows = [("1", "ok"), ("2", '"Dear Sir'), ("3", "ok"), ("4", last), ("5", "ok")]
    lines = [order.split()] + [
        [{"id": id, "text": text, "to": "north"}[name] for name in order.split()]
        for id, text in rows
    ]
    assert read(save("a.tsv", "".join("\t".join(line) + "\n" for line in lines))) == rows


def test_a_quoted_tsv_cell_may_hold_tabs_and_lines(save, read):
    text = "Claims:\n1.\trent\n2.\tdeposit"
    assert read(save("a.tsv", f'id\ttext\n7\t"{text}"\n8\tok\n')) == [("7", text), ("8", "ok")]


LETTER = "Dear Sir,\nmy diagnosis was disclosed\n\n1,000 people saw it\nSo, sadly, I sue\nYours, Jo"


@pytest.mark.parametrize("order", ["id,text", "id,text,to", "text,id", "to,text,id", "text,to"])
@pytest.mark.parametrize("before", [0, 2])
def test_the_lines_after_an_unclosed_quote_are_neither_ids_nor_records(
    save, read, any_block_size, order, before
):
    texts = ["ok"] * before + [f'"{LETTER}'] + ["ok"] * 2
    rows = [
        order.replace("id", str(n)).replace("to", "north").replace("text", text)
        for n, text in enumerate(texts, 11)
    ]
    records = read(save("a.csv", "\n".join([order, *rows])), "id text problem")
    assert [text for _, text, _ in records if text] == ["ok"] * (before + 2)
    assert records[before][2] == "a quote is never closed"
    own = {str(n) for n in range(11, 16)}
    assert all(id in own or id.startswith("a.csv:") for id, _, _ in records)


def test_in_one_column_only_a_quoted_row_ends_an_unclosed_text(save, read):
    path = save("a.csv", 'text\n"Dear Sir,\nI am ill\n"rent, unpaid"\nlate\n')
    assert read(path, "text") == [(None,), (None,), ("rent, unpaid",), ("late",)]


def test_an_unclosed_quote_costs_one_record(save, read):
    content = 'id,text\n1,ok\n2,"Dear Sir,\nmy diagnosis was disclosed\nYours truly, Jo\n3,fine\n'
    assert read(save("a.csv", content)) == [("1", "ok"), ("2", None), ("3", "fine")]


@pytest.mark.parametrize(
    ("content", "ids"),
    [
        ("text,id\nok,1\nlate, said Jo,2\nok,3\n", ["1", "a.csv:2", "3"]),
        ("id,text\n1,ok\n2,Dear Sir\nI am ill\nYours, Jo\n3,ok\n", ["1", "2", "a.csv:3", "3"]),
        ("id,text,to\n1,ok,x\nill, said Jo\n3,ok\n", ["1", "a.csv:2", "3"]),
        ("id,text\n1,ok\n07700900123\n3,ok\n", ["1", "a.csv:2", "3"]),
        ("id,text\n1,ok\n2,Sir, I sue\nYours, Jo\n3,ok\n", ["1", "2", "a.csv:3", "3"]),
        ("name,id,text\nJo,1,ok\nLee,Ann,2,ok\n", ["1", "a.csv:2"]),
        ("id,text,to\nCase one,ok\nCase two,ok\n", ["Case one", "Case two"]),
    ],
)
def test_shifted_cells_never_become_ids(save, read, content, ids):
    assert [id for id, _ in read(save("a.csv", content))] == ids


def test_a_cell_keeps_its_crlf_wherever_arrow_ends_a_block(save, read, monkeypatch):
    texts = [f"line {n}\r\nand\r\nmore" + "x" * (300 if n == 50 else n % 7) for n in range(99)]
    path = save("a.csv", "id,text\r\n" + "".join(f'1,"{text}"\r\n' for text in texts))
    for size in range(330, 345):
        monkeypatch.setattr("masm_ray.records.formats.delimited._CACHED_BYTES", size)
        assert read(path, "text") == [(text,) for text in texts]
