import bz2
import datetime
import gzip
import io
import lzma
import subprocess
import sys
import zipfile

import openpyxl
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from leadline._errors import InputError
from leadline._tables import limits
from leadline._tables.file_options import ReadOptions
from leadline._tables.files import read_table

CLEAN = """\
id,name,income,joined,member,job,paid
1,José,52000.5,2024-01-15,yes,?,True
2,Ann,NA,2023-11-02,no,clerk,False
3,Zoë,-1234567.25,2022-03-04,yes,,True
"""
EXPECTED = pd.read_csv(io.StringIO(CLEAN), parse_dates=["joined"])
SEMICOLONS = CLEAN.replace(",", ";")


def respell(text, *pairs):
    for old, new in pairs:
        text = text.replace(old, new)
    return text


def with_dates(*dates):
    return respell(CLEAN, *zip(["2024-01-15", "2023-11-02", "2022-03-04"], dates, strict=True))


def zipped(data, names=("rows.csv", "__MACOSX/._rows.csv")):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, data)
    return packed.getvalue()


def workbook(**sheets):
    book, packed = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(packed)
    return packed.getvalue()


@pytest.fixture
def notes():
    return []


@pytest.fixture
def read(tmp_path, notes):
    def read(content, name="rows.csv", parse_dates=True, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, ReadOptions(note=notes.append, **options), parse_dates=parse_dates)

    return read


SAVED_AS = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "German thousands": respell(SEMICOLONS, ("52000.5", "52.000,5"), ("1234567.25", "1.234.567,25")),
    "French thousands": respell(SEMICOLONS, ("52000.5", "52\xa0000,5"), ("1234567.25", "1 234 567,25")),
    "English thousands": CLEAN.replace("52000.5", '"52,000.5"'),
    "minus sign": CLEAN.replace(",-", ",\N{MINUS SIGN}"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "empty rows": CLEAN.replace("\n2,", "\n\n  \n2,") + ",,,,,,\n",
    "empty columns": CLEAN.replace("\n", ",,\n"),
    "separator after rows only": CLEAN.replace("e\n", "e,\n"),
    "title": "Members, 2024\n\n" + CLEAN,
    "title from a sheet": "Members;;;;;;\nSaved;2024;;;;;\n" + SEMICOLONS,
    "sep line": "sep=;\n" + SEMICOLONS,
    "padding": CLEAN.replace(",", " , "),
    "day first": with_dates("15/01/2024", "02/11/2023", "04/03/2022"),
    "month first": with_dates("1/15/2024", "11/2/2023", "3/4/2022"),
    "month names": with_dates("15 Jan 2024", "2 Nov 2023", "4 Mar 2022"),
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_files_as_people_save_them(read, how):
    assert_frame_equal(read(SAVED_AS[how]), EXPECTED)


@pytest.mark.parametrize(
    ("suffix", "pack"), [("gz", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress), ("ZIP", zipped)]
)
def test_archives(read, monkeypatch, suffix, pack):
    packed = pack(CLEAN.encode())
    assert_frame_equal(read(packed, f"rows.csv.{suffix}"), EXPECTED)
    with pytest.raises(InputError, match="cut short"):
        read(packed[:-9], f"rows.csv.{suffix}")
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 5_000)
    with pytest.raises(InputError, match="once unpacked"):
        read(pack(CLEAN.encode() * 100), f"rows.csv.{suffix}")


def test_dates_may_stay_text(read):
    assert_frame_equal(read(SAVED_AS["day first"], parse_dates=False), pd.read_csv(io.StringIO(CLEAN)))


@pytest.mark.parametrize(
    ("content", "message", "fix", "value"),
    [
        ("a;b\n1.234;x\n", "line 2, column 'a': '1.234'.*--decimal", {"decimal": ","}, 1234),
        ('a,b\n"1,234",x\n', "'1,234'.*--decimal", {"decimal": ","}, 1.234),
        ("a;b\n1.5;2,5\n", "'1.5' has a decimal point.*'2,5'", {"decimal": "."}, 1.5),
        ("a\n01/02/2024\n", "line 2.*'01/02/2024'.*--dates", {"dates": "day-first"}, pd.Timestamp(2024, 2, 1)),
        ("a\n01/02/2024\n", "--dates", {"text": ["a"]}, "01/02/2024"),
        ("a,b\n1,01/02/2024\n", "column 'b'", {"select": lambda names: ["a"]}, 1),
        ("a\nМосква\n".encode("cp1251"), "line 2.*--encoding", {"encoding": "cp1251"}, "Москва"),  # noqa: RUF001
        ("2023,2024\n5,6\n", "line 1 looks like data.*--header-line", {"header_line": 1}, 5),
    ],
)
def test_a_doubt_stops_the_reading_until_an_option_settles_it(read, content, message, fix, value):
    with pytest.raises(InputError, match=message):
        read(content)
    assert read(content, **fix).iloc[0, 0] == value


def test_other_columns_settle_the_decimal_mark(read):
    assert read("a;b\n1.234;0,5\n").iloc[0].tolist() == [1234, 0.5]
    assert read("a;b\n1.234;0.5\n").iloc[0].tolist() == [1.234, 0.5]


def test_values_can_be_kept_as_written(read):
    assert read("zip,job\n01234, clerk\n", text=["zip"], keep_spaces=True).iloc[0].tolist() == ["01234", " clerk"]


def test_the_index_that_pandas_saved_keeps_its_name(read):
    assert list(read(",0,1\n0,5,6\n")) == ["Unnamed: 0", "0", "1"]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (SAVED_AS["Windows"], "read as cp1252"),
        (SAVED_AS["title"], "names are on line 3"),
        (SAVED_AS["empty rows"], "skipped 1 row"),
        (SAVED_AS["padding"], "--keep-spaces"),
        (SAVED_AS["English thousands"], "'52,000.5' is read as 52000.5"),
        (SAVED_AS["day first"], "is read as 2024-01-15"),
        ("a\n1\nca. 2\n3\n", "line 3, column 'a': 'ca. 2' is no number"),
    ],
)
def test_every_change_is_noted(read, notes, content, note):
    read(CLEAN)
    assert notes == []
    read(content)
    assert note in " ".join(notes)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "rows.csv", "is empty"),
        ("a,b\n\n", "rows.csv", "no rows"),
        ("a,b,a\n1,2,3\n", "rows.csv", "2 columns named 'a'"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "rows.csv", "line 3 has 2"),
        ("a,b,c\n1,2,3\n4,Ann, B,\n6,7,8\n", "rows.csv", "line 3 has 4"),
        ("a,b\n1,2,3\n4,5,6\n", "rows.csv", "line 2"),
        ('a,b\n1,"x\n2,y\n', "rows.csv", "line 2 has a stray quote"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "rows.csv", "line 4.*totals"),
        ("name,b\nx\0,1\n", "rows.csv", "line 2 holds a NUL"),
        (zipped(CLEAN, ["a.csv", "b.csv"]), "rows.zip", "holds 2 files"),
        (CLEAN, "rows.xls", "Save the table as"),
        (CLEAN, "rows.xlsx", "not an xlsx"),
        (CLEAN, "rows.parquet", "not a Parquet"),
        (",".join(f"c{i}" for i in range(5_001)), "rows.csv", "the limit is 5,000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_files_get_one_message(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


@pytest.mark.parametrize("name", ["absent.csv", "absent.xlsx", "absent.parquet", "*.parquet"])
def test_a_missing_file(tmp_path, name):
    EXPECTED.to_parquet(tmp_path / "rows.parquet")
    with pytest.raises(InputError, match="Cannot read"):
        read_table(tmp_path / name)


def test_too_many_rows(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    for content, name in [(CLEAN, "rows.csv"), (EXPECTED.to_parquet(), "rows.parquet")]:
        with pytest.raises(InputError, match="the limit is 2"):
            read(content, name)


def test_a_workbook_reads_as_in_pandas(read):
    rows = [
        ["id", "tiny", "joined", "as text", "paid", "job"],
        [1, 1.23456789012e-12, datetime.datetime(2024, 1, 2), "2024-01-02", True, "NA"],
        [2, "#DIV/0!", datetime.datetime(2024, 1, 3, 4, 5), "2024-01-03", False],
        [3, 1.234, None, "2024-01-04", True, "?"],
    ]
    expected = pd.read_excel(io.BytesIO(workbook(rows=rows)))
    content = workbook(notes=[["x"], ["y"]], rows=[["Members"], [], *rows[:2], [], *rows[2:]])
    assert_frame_equal(read(content, "rows.xlsx", parse_dates=False, sheet="rows"), expected, rtol=1e-14, atol=0)
    with pytest.raises(InputError, match=r"\['notes', 'rows'\]"):
        read(content, "rows.xlsx", sheet="other")


def test_parquet_reads_as_in_pandas(tmp_path):
    frame = EXPECTED.assign(
        ID=pd.array([1, None, 3], dtype="Int32"),
        member=EXPECTED["member"].astype("category"),
        seen=EXPECTED["joined"].dt.tz_localize("Europe/Paris"),
        small=EXPECTED["income"].astype("float32"),
    )
    folder = tmp_path / "year=2024"
    folder.mkdir()
    frame.set_axis([7, 9, 4]).to_parquet(folder / "rows[1].parquet")
    frame.head(1).to_parquet(folder / "rows1.parquet")
    assert_frame_equal(read_table(folder / "rows[1].parquet"), pd.read_parquet(io.BytesIO(frame.to_parquet())))


def test_neither_pyarrow_nor_polars_is_needed(tmp_path):
    EXPECTED.to_parquet(tmp_path / "rows.parquet")
    EXPECTED.to_excel(tmp_path / "rows.xlsx", index=False)
    EXPECTED.to_csv(tmp_path / "rows.csv", index=False)
    code = (
        "import sys; sys.modules.update(pyarrow=None, polars=None)\n"
        "from leadline._tables.files import read_table\n"
        "for file in sys.argv[1:]: print(read_table(file).to_csv(index=False), end='')"
    )
    command = [sys.executable, "-X", "utf8", "-c", code, *tmp_path.iterdir()]
    assert subprocess.check_output(command, encoding="utf-8") == CLEAN.replace("NA", "") * 3
