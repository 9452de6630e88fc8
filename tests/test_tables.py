import pytest

from manyseek import tables
from manyseek.errors import InputError
from manyseek.tables import read_table

COLUMNS = {"name": ["title"], "lat": ["latitude"], "note": []}


def read(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    rows = read_table(tmp_path / "t.csv", COLUMNS, required=["name", "lat"])
    return [(row.text("name"), row.number("lat")) for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        "name,lat\nCafé,46.942\nb,-3.5\n",
        "\ufeffname,lat\r\nCafé,46.942\r\nb,-3.5",
        "name,lat\rCafé,46.942\rb,-3.5\r",
        "name;lat\nCafé;46,942\nb;-3,5\n".encode("cp1252"),
        "name\tlat\nCafé\t46.942\nb\t−3.5\n".encode("utf-16"),
        'sep=,\nNames,\n\n TITLE , Latitude (°),x\n"Café" , 46.942,1\n,,\n# checked\nb,-3.5,\n\nTotal,43.442',
        'lat,name,\n"46,942",Café,\nlat,name,\n"-3,5",b,\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, content):
    assert read(tmp_path, content) == [("Café", 46.942), ("b", -3.5)]


@pytest.mark.parametrize(
    ("written", "number"),
    [
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1 234,5", 1234.5),
        ("1,234,567", 1234567),
        ("40 %", 0.4),
        ("1E-3", 0.001),
    ],
)
def test_numbers_as_spreadsheets_show_them(tmp_path, written, number):
    assert read(tmp_path, f"name\tlat\na\t{written}\n") == [("a", number)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('name,lat\na,"1,234"\n', "line 2: '1,234' may have thousands"),
        ("name;lat\na;1.234\n", "line 2: '1.234' may have thousands"),
        ("name,lat\n\na,nan\n", "line 3: lat must be a number"),
        ("name,lat\na,46 56\n", "must be a number"),
        ("name,lat\na,\n", "empty"),
        ("name,lat\na,46,9\n", "3 values for 2 columns"),
        ("name,lat,Lat\na,1,2\n", "two columns"),
        ("name,lon\na,1\n", "no column is named 'lat' or 'latitude'"),
        ('name,lat,note\na,1,"open\nb,2,\nc,3,\n', "quote"),
        ("\n\n", "empty"),
        (b"PK\x03\x04\x00\x00\x81\x8d", "not a text file"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"t\.csv.*{cause}"):
        read(tmp_path, content)


@pytest.mark.parametrize("name", ["Вини Тогида", "累鹤", "№ 7 ✅"])
def test_utf8_is_never_taken_for_another_encoding(tmp_path, name):
    assert read(tmp_path, f"name,lat\n{name},1\n") == [(name, 1)]


def test_a_quoted_value_may_hold_lines_and_separators(tmp_path):
    assert read(tmp_path, 'name,lat\n"a,\nb",1\n') == [("a,\nb", 1)]


def test_an_oversized_table_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_MB", 1e-5)
    with pytest.raises(InputError, match="limit"):
        read(tmp_path, "name,lat\na,1\nb,2\n")
