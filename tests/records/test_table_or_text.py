import pytest

from masm_ray.records.source import MissingColumnError

PROSE = "The tenant, who had paid on time, asked for her deposit, but the landlord kept it.\n"
ROWS = "1|Rent unpaid.\n2|Wages late.\n"


@pytest.mark.parametrize("delimiter", "|\t,;")
@pytest.mark.parametrize("title", ["", "Complaints, March 2024\n\n", "Export\nMade on Monday.\n"])
def test_a_table_is_read_or_refused_but_never_one_record(save, read, title, delimiter):
    rows = [("1", "Rent unpaid."), ("2", "Wages late.")]
    assert read(save("a.txt", title + f"id|text\n{ROWS}".replace("|", delimiter))) == rows
    path = save("a.txt", title + f"ref|Sachverhalt\n{ROWS}".replace("|", delimiter))
    assert read(path, id="ref", text="sachverhalt") == rows
    with pytest.raises(MissingColumnError, match="'ref', 'Sachverhalt'"):
        read(path)


def test_a_broken_row_or_a_footer_does_not_make_a_table_one_record(save, read):
    path = save("a.txt", "Export\nid|text\n1|a | b\n2|c\nThat is all.\n")
    assert read(path) == [("1", None), ("2", "c"), ("a.txt:3", None)]


def test_the_rule_under_a_header_is_no_record(save, read):
    path = save("a.txt", "|id|text|\n|---|---|\n|1|rent|\n")
    assert read(path) == [("1", "rent")]


@pytest.mark.parametrize("content", [ROWS, "C-101\tRent unpaid.\nC-102\tLate.\nC-103\tLate.\n"])
def test_a_table_with_no_header_is_refused(save, read, content):
    with pytest.raises(MissingColumnError, match="header"):
        read(save("a.txt", content))


@pytest.mark.parametrize(
    "content",
    [
        PROSE * 5,
        "Dear Sir,\nI paid, you did not.\nYours truly, Jo\n",
        "Smith, John\nLeeds, England\nRent, unpaid\n",
        "Text, as amended, applies here.\n" + PROSE,
        "JUDGMENT\n" + "".join(f"{n}.\t{PROSE}" for n in range(1, 9)),
        "".join(f"{n}\t{PROSE}" for n in range(1, 9)),
        f"Smith v Jones\nItem\tAmount\nRent\t500\nDeposit\t900\n{PROSE * 3}",
        f"{PROSE * 3}id|text\n{ROWS}{PROSE}",
        "Dear Sir,\nI claim these sums:\nItem\tAmount\nRent\t500\nDeposit\t900\nYours truly,\nJo\n",
        f"Name\tJo Bloggs\nDate\tMonday\nSubject\tRent\nComplaint\t{PROSE}",
        f"Q\tDid you pay?\nA\t{PROSE}" * 3,
        "原告,张三\n原告诉称,被告拖欠工资,至今未付。\n本院认为,被告应当支付。\n",
    ],
    ids=range(12),
)
def test_prose_stays_one_document(save, read, content):
    assert read(save("a.txt", content)) == [("a.txt", content.strip())]
