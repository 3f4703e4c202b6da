import pytest

from masm_ray.errors import MasmError
from masm_ray.records import limits
from masm_ray.records.decoding import UNDECODABLE

SIMPLIFIED = "房东不退押金，多次催要无果，请求法院判决返还。"
TRADITIONAL = "房東不退押金，多次催討無果，請求法院判決返還。"
RUSSIAN = "Арендодатель не вернул залог после окончания договора"
KOREAN = "집주인이 계약이 끝난 뒤에도 보증금을 돌려주지 않습니다"
JAPANESE = "大家が契約の終了後も敷金を返してくれません"


def read_or_name(read, path, fields, encoding):
    """As a user would: naming the encoding only when told to. UTF-8 never needs that."""
    try:
        return read(path, fields)
    except MasmError as error:
        assert "--encoding" in str(error) and encoding != "utf-8"
        return read(path, fields, encoding=encoding)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(("房东不退押金，多次催要无果。", name) for name in ("gbk", "utf-16", "utf-16-be")),
        ("房東不退押金，多次催討無果。", "big5"),
        ("The café didn’t refund £40", "cp1252"),
        ("He didn’t pay and won’t answer", "cp1252"),
        ("He didn’t pay\0\0\0", "cp1252"),
        ("It was late\xa0and it broke", "cp1252"),
        *((RUSSIAN, name) for name in ("cp1251", "koi8-r", "cp866", "utf-32")),
        *((JAPANESE, name) for name in ("cp932", "euc-jp")),
        (KOREAN, "cp949"),
        ("Wynajmujący nie zwrócił kaucji po zakończeniu umowy", "cp1250"),
        ("Pronajímatel nevrátil kauci ani po skončení nájemní smlouvy", "cp1250"),
        ("Ev sahibi sözleşme bittiği halde depozitoyu iade etmediğini söylüyor", "cp1254"),
        ("Ο ιδιοκτήτης δεν επέστρεψε την εγγύηση μετά τη λήξη", "cp1253"),
    ],
)
@pytest.mark.parametrize("english", [0, 3000])
def test_the_encoding_is_found_and_told(save, read, caplog, text, encoding, english):
    content = "id,text\n" + "0,The rent was never paid\n" * english + f"1,{text}\n"
    assert read(save("a.csv", content.encode(encoding)))[english:] == [("1", text)]
    (notice,) = caplog.messages
    assert "a.csv is read as" in notice and "--encoding" in notice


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
    ("text", "encoding"),
    [
        (SIMPLIFIED, "gbk"),
        (TRADITIONAL, "big5"),
        (KOREAN, "cp949"),
        (JAPANESE, "cp932"),
        (SIMPLIFIED, "utf-8"),
    ],
)
@pytest.mark.parametrize("count", [1, 200])
def test_a_character_cut_in_two_costs_only_its_record(save, read, text, encoding, count):
    whole = text.encode(encoding)
    rows = b'1,"%s"\n' % whole * count
    path = save("a.csv", b"id,text\n" + rows + b'2,"%s"\n' % whole[:7] + rows)
    sound = [("1", text, None)] * count
    found = read_or_name(read, path, "id text problem", encoding)
    assert found == [*sound, ("2", None, UNDECODABLE), *sound]


@pytest.mark.parametrize(
    ("text", "encoding", "euro"), [(SIMPLIFIED, "gbk", b"\x80"), (TRADITIONAL, "big5", b"\xa3\xe1")]
)
@pytest.mark.parametrize("count", [0, 200, 5000])
def test_the_euro_sign_that_windows_writes_is_read(save, read, text, encoding, euro, count):
    rows = "text\n" + f"{text}\n" * count + text
    path = save("a.csv", rows.encode(encoding) + euro + b"5\n")
    assert read_or_name(read, path, "text", encoding) == [(text,)] * count + [(text + "€5",)]


def test_one_bad_byte_does_not_spoil_the_one_accent_of_a_utf8_file(save, read, caplog):
    path = save("a.csv", b"text\nbad \xff byte\n" + "café\n".encode())
    assert read(path, "text") == [(None,), ("café",)]
    assert not caplog.messages


def test_bytes_that_are_no_language_are_refused(save, read):
    noise = bytes(128 + n * n % 127 for n in range(300))
    with pytest.raises(MasmError, match="--encoding"):
        read(save("a.csv", b"id,text\n1," + noise))


def test_a_named_encoding_spares_the_utf8_files_of_a_folder(save, read, tmp_path):
    for name in ("cp1251", "utf-8", "utf-16"):
        save(f"{name}.csv", f"text\n{RUSSIAN}\n".encode(name))
    assert read(tmp_path, "text", encoding="cp1251") == [(RUSSIAN,)] * 3
