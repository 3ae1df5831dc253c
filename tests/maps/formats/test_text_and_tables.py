import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from truestep.errors import InputError
from truestep.maps.formats import tables, text


def tokens_of(content, comments=()):
    return [tuple(line) for line in text.tokenise(text.decode(content), comments)]


@pytest.mark.parametrize(
    "encoding", ["ascii", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\r\r\n"])
def test_every_encoding_and_line_end_gives_the_same_tokens(encoding, end):
    content = end.join(['Key \t 1  "a b"', "", 'other ""']).encode(encoding)
    assert tokens_of(content) == [(1, ["Key", "1", "a b"]), (3, ["other", ""])]


@pytest.mark.parametrize(
    ("content", "wanted"),
    [
        (b"", ""),
        (b"\xef\xbb\xbf", ""),
        ("늑대 Zoë".encode(), "늑대 Zoë"),
        ("\ufeff늑대".encode("utf-16-be"), "늑대"),
        ("늑대".encode("cp949"), "\xb4\xc1\xb4\xeb"),
        (b"\xc3\xab \x80\x81", "\xc3\xab \x80\x81"),
        (b'<?xml encoding="cp1251"?>\xe0', '<?xml encoding="cp1251"?>\xe0'),
    ],
)
def test_bytes_give_the_text_that_stored_map_digests_were_taken_of(content, wanted, caplog):
    assert text.decode(content) == wanted
    assert not caplog.records


@given(st.binary(max_size=40))
def test_no_byte_of_a_code_page_is_lost(tail):
    assert text.decode(b"\xb4\xb4" + tail).encode("latin-1") == b"\xb4\xb4" + tail


def test_korean_bytes_that_look_like_blanks_do_not_split_a_word_or_a_line():
    assert tokens_of(b"a\x85b\xa0c d") == [(1, ["a\x85b\xa0c", "d"])]


def test_a_comment_ends_the_line_except_inside_quotes():
    assert tokens_of(b'"a//b" 7//c d\n// e', ("//",)) == [(1, ["a//b", "7"])]


def test_entries_ignore_case_keep_the_first_and_flatten_blocks(tmp_path):
    path = tmp_path / "a.txt"
    path.write_text("SIZE 1 2\nsize 3\nStart Thing\n 1 2\n 3\nEnd Thing\nCount 1")
    assert text.read_entries(path) == {"size": ["1", "2"], "thing": ["1", "2", "3"], "count": ["1"]}


def test_an_oversized_file_and_a_pipe_are_refused_unread(tmp_path):
    (tmp_path / "big").write_bytes(b"x" * 11)
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(InputError, match="big: 11 bytes, over the limit of 10"):
        text.read_bytes(tmp_path / "big", 10)
    with pytest.raises(InputError, match="pipe: not a regular file"):
        text.read_bytes(tmp_path / "pipe", 10)


def test_files_are_found_in_any_case_but_never_outside_the_folder(tmp_path):
    (tmp_path / "Inner").mkdir()
    (tmp_path / "Inner" / "Town.txt").touch()
    assert text.find_file(tmp_path, "inner\\TOWN.TXT") == tmp_path / "Inner" / "Town.txt"
    assert text.find_file(tmp_path / "Inner", "../Inner/Town.txt") is None


@pytest.mark.parametrize("word", ["", "1.5", "1_0", "nan", "\u0663", "9" * 5000, "2147483648"])
def test_a_bad_integer_is_named_briefly(word):
    with pytest.raises(InputError, match=r"^here: .{1,80}$"):
        text.to_integer(word, "here")


def read(tmp_path, content, **options):
    path = tmp_path / "t.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = tables.read_table(path, ["x", "time_ms"], ["name"], **options)
    return [(row.text("name"), row.number("x"), row.integer("time_ms")) for row in rows]


CLEAN = "name,x,time_ms\nZoë,1234.5,12\nbo,-7,12000\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-8-sig").replace(b"\n", b"\r\n"),
        CLEAN.encode("cp1252").replace(b"\n", b"\r"),
        CLEAN.replace(",", "\t"),
        "sep=;\nname;x;time_ms\nZoë;1234,5;12,0\nbo;-7;12.000\n",
        'Export, May\n,,\n Name , X ,Time (ms),\n\nZoë, "1,234.5",12.0,\n,,,\nbo,-7,1.2E+04,\n',
        "time_ms;note;x;name\n12;a,b;1 234,5;Zoë\n# later\ntime_ms;note;x;name\n12000;;\u22127;bo",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == [("Zoë", 1234.5, 12), ("bo", -7, 12000)]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,time_ms\n\n1,2\n#N/A,2\n", "line 4, column x: '#N/A' is not a number"),
        ("x,time_ms\nnan,2\n", "line 2, column x: 'nan' is not a number"),
        ("x,time_ms\n1e99,2\n", "line 2, column x: '1e99' is too large"),
        ("x,time_ms\n1,2.5\n", "line 2, column time_ms: '2.5' is not a whole number"),
        ("x,time_ms\n1\n", "line 2, column time_ms: an empty cell"),
        ("x;time_ms\n1.234;2\n", "line 2, column x: '1.234' could hold a decimal mark or"),
        ('x,time_ms\n"1,234",2\n', "line 2, column x: '1,234' could hold a decimal mark or"),
        ("x,time_ms\n1,5,2\n", "line 2: 3 cells under 2 columns"),
        ('x,time_ms\n1,2\n"3,4\n5,6\n', "line 3: a quotation mark is misplaced"),
        ("x,time_ms,X\n", "two columns are named x"),
        ("x,y\n1,2\n", "no header line names the column time_ms"),
        ("", "no header line"),
        ("PK\x03\x04", "save it as CSV"),
        pytest.param("x,time_ms\n" + "1" * 70_000, "line 2: over the limit", id="long line"),
    ],
)
def test_a_bad_table_is_refused_with_its_place_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"t.csv.*{message}"):
        read(tmp_path, content)


def test_a_table_that_is_not_utf_8_is_in_the_windows_code_page(tmp_path):
    assert read(tmp_path, "name,x,time_ms\nŠœ€,1,2".encode("cp1252")) == [("Šœ€", 1, 2)]


def test_a_table_may_come_through_a_pipe_up_to_the_limit(monkeypatch):
    def piped(content):
        out, into = os.pipe()
        with open(out, "rb"):
            with open(into, "wb") as file:
                file.write(content)
            return [row.text("x") for row in tables.read_table(Path(f"/dev/fd/{out}"), ["x"])]

    monkeypatch.setattr(tables, "TABLE", tables.TABLE._replace(ceiling=4))
    assert piped(b"x\n12") == ["12"]
    with pytest.raises(InputError, match="over the limit of 4 bytes"):
        piped(b"x\n123")


def test_an_oversized_table_is_refused_unread(tmp_path):
    (tmp_path / "t.csv").touch()
    os.truncate(tmp_path / "t.csv", tables.TABLE.ceiling + 1)
    with pytest.raises(InputError, match=r"t\.csv: over the limit of 2,147,483,648 bytes"):
        next(tables.read_table(tmp_path / "t.csv", ["x"]))


def test_rows_past_the_limit_are_refused(tmp_path):
    assert len(read(tmp_path, CLEAN, rows_max=2)) == 2
    with pytest.raises(InputError, match="more than the limit of 1 rows"):
        read(tmp_path, CLEAN, rows_max=1)


@given(st.binary(max_size=60) | st.text('0123456789,;."e- \n\0', max_size=40).map(str.encode))
def test_any_bytes_give_rows_or_an_input_error(tmp_path, body):
    try:
        rows = read(tmp_path, b"x,time_ms\n" + body)
    except InputError as error:
        assert "t.csv" in str(error)
    else:
        assert all(abs(x) < 1e19 for _, x, _ in rows)
